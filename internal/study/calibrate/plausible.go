package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/sim"
)

// physicalBound is what no machine's figure goes beyond, and so no fit's.
type physicalBound struct {
	key         string   // or its start
	least, most sim.Time // 0 is no bound
	// remote says that messages between nodes show the figure, not those within one.
	remote bool
}

const cableKey = "cluster.link.tier_latency."

// physicalBounds are assumed, well outside the presets. A message crosses a PCI bus at each
// adapter, which is slower than the first, and shared memory is a few cache misses, which are
// faster than the next four. The last is 100 m of fibre, the longest that is sold for these fabrics.
var physicalBounds = []physicalBound{
	{key: adapterKey + "latency", least: 100 * sim.Nanosecond, remote: true},
	{key: "cluster.costs.socket.latency", most: 500 * sim.Nanosecond},
	{key: "cluster.costs.socket.send", most: 600 * sim.Nanosecond},
	{key: "cluster.costs.socket.receive", most: 600 * sim.Nanosecond},
	{key: "cluster.costs.cross.latency", most: sim.Microsecond},
	{key: cableKey, most: 500 * sim.Nanosecond, remote: true},
}

// bound returns the figure's physical bound, if it has one. A scenario that starts beyond it knows better.
func (f *figure) bound() *physicalBound {
	for i := range physicalBounds {
		b := &physicalBounds[i]
		named := f.key == b.key || b.key == cableKey && strings.HasPrefix(f.key, cableKey)
		if named && f.start >= float64(b.least) && (b.most == 0 || f.start <= float64(b.most)) {
			return b
		}
	}
	return nil
}

// farthest bounds how far the logarithm of any figure moves.
const farthest = 7.0

// limits returns the values that the fit may give the figure.
func (f *figure) limits() (least, most float64) {
	least = f.start * math.Exp(-farthest)
	most = f.start * math.Exp(farthest)
	if b := f.bound(); b != nil {
		least = max(least, float64(b.least))
		most = cmp.Or(float64(b.most), most)
	}
	return least, most
}

// atBound is a figure that the data pushes against its bound.
type atBound struct {
	key, text string
	bound     *physicalBound
}

func (f *fit) strains() (strains []atBound) {
	const near = 1.02
	for _, index := range f.free {
		g, value := &f.figures[index], f.values[index]
		least, most := g.limits()
		if b := g.bound(); b != nil && (value < least*near || value > most/near) {
			strains = append(strains, atBound{g.key, g.format(significant(value)), b})
		}
	}
	return strains
}

// implausible tells of each figure that the fit has stopped at its bound, and of the likely cause.
func (r *Result) implausible() (findings []string) {
	for _, s := range r.strained {
		text := fmt.Sprintf("%s was stopped at %s, beyond which it is not physically plausible.", s.key, s.text)
		if s.bound.key == cableKey {
			text += " The way between these nodes may have more switches than cluster.topology says."
		} else if row := s.bound.likeliestCause(r.Before.Rows); row != nil {
			assumed, likely := "within a node", "nodes=2"
			if s.bound.remote {
				assumed, likely = "between nodes", "nodes=1"
			}
			text += fmt.Sprintf(" The likely cause is %s, whose %.3g us on line %d were taken as a time %s; if they are not, say so, as in --layout %s:%s.",
				row.File, row.Micros, row.Line, assumed, row.File, likely)
		}
		findings = append(findings, text)
	}
	return findings
}

// likeliestCause returns the row that pulls hardest across the bound.
func (b *physicalBound) likeliestCause(rows []compare.Row) (cause *compare.Row) {
	const latencyBound = 1 << 10 // bytes up to which a time is mostly latency
	hardest := 0.0
	for i := range rows {
		row := &rows[i]
		if !row.Ran() || row.Nodes > 1 != b.remote || row.Bytes > latencyBound {
			continue
		}
		pull := math.Log1p(row.Deviation())
		if b.most > 0 {
			pull = -pull
		}
		if pull > hardest {
			hardest, cause = pull, row
		}
	}
	return cause
}
