package calibrate

import (
	"fmt"
	"math"

	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/sim"
)

// physicalBound is what no machine's figure goes beyond.
type physicalBound struct {
	key         string
	least, most sim.Time // 0 is no bound
	// remote says that messages between nodes show the figure, not those within one.
	remote bool
}

// physicalBounds are assumed, well outside the presets. A message crosses a PCI bus at each
// adapter, which is slower than the first, and shared memory is a few cache misses, which are faster than the rest.
var physicalBounds = []physicalBound{
	{key: adapterKey + "latency", least: 100 * sim.Nanosecond, remote: true},
	{key: "cluster.costs.socket.latency", most: 500 * sim.Nanosecond},
	{key: "cluster.costs.socket.send", most: 600 * sim.Nanosecond},
	{key: "cluster.costs.socket.receive", most: 600 * sim.Nanosecond},
	{key: "cluster.costs.cross.latency", most: sim.Microsecond},
}

// implausible tells of each figure that the fit has moved beyond its bound, and of the likely cause.
func (r *Result) implausible() (findings []string) {
	for _, f := range r.Figures {
		for _, b := range physicalBounds {
			if f.Key != b.key || f.Status < Loose || sim.Time(f.Value) >= b.least && (b.most == 0 || sim.Time(f.Value) <= b.most) {
				continue
			}
			text := fmt.Sprintf("%s came out as %s, which is not physically plausible.", f.Key, f.Text)
			if row := b.likeliestCause(r.Before.Rows); row != nil {
				assumed, likely := "within a node", "nodes=2"
				if b.remote {
					assumed, likely = "between nodes", "nodes=1"
				}
				text += fmt.Sprintf(" The likely cause is %s, whose %.3g us on line %d were taken as a time %s; if they are not, say so, as in --layout %s:%s.",
					row.File, row.Micros, row.Line, assumed, row.File, likely)
			}
			findings = append(findings, text)
		}
	}
	return findings
}

// likeliestCause returns the row that pulls hardest across the bound.
func (b physicalBound) likeliestCause(rows []compare.Row) (cause *compare.Row) {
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
