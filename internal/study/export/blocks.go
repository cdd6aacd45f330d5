package export

import (
	"cmp"
	"maps"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

// block is one op's rows for the communicators from least to most ranks. A most of 0 is no bound.
type block struct {
	least, most int
	rows        []row
}

// row is the choice for sizes from one and below another, as the libraries compare them.
// A below of 0 is no bound, and a nil choice is the library's own.
type row struct {
	from, below int64
	*choice
}

func (r row) sameAs(other row) bool {
	return r.from == other.from && r.below == other.below && r.choice == other.choice
}

// reach is the sizes of communicator that a choice serves: from one, and below another or 0.
type reach struct{ from, below int }

// blocks returns an op's blocks. They ascend from 1 rank and have no gaps, as each one's rows do
// from 0 bytes. There are none if the op has no choices.
func (e *exporter) blocks(op schedule.Op) (blocks []block) {
	choices, reaches := e.contenders(op)
	if len(choices) == 0 {
		return nil
	}
	cuts := map[int]bool{1: true}
	for _, c := range choices {
		cuts[reaches[c].from], cuts[max(reaches[c].below, 1)] = true, true
		if c.native.least(c.Ranks) > 0 {
			cuts[c.Ranks+1] = true // above it, the fallback may reach further
		}
	}
	starts := slices.Sorted(maps.Keys(cuts))
	for i, least := range starts {
		b := block{least: least}
		if i+1 < len(starts) {
			b.most = starts[i+1] - 1
		}
		b.rows = rowsOf(slices.DeleteFunc(slices.Clone(choices), func(c *choice) bool {
			return least < reaches[c].from || reaches[c].below > 0 && least >= reaches[c].below
		}), b.most)
		if n := len(blocks); n > 0 && slices.EqualFunc(blocks[n-1].rows, b.rows, row.sameAs) {
			blocks[n-1].most = b.most
		} else {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// contenders returns the choices for an op, by their right to a call: whole rules, the levels
// of the op's own rules, those of other ops', and guards. Each layout reaches the sizes of communicator
// that are nearest to it, as far as [coll.Reach].
func (e *exporter) contenders(op schedule.Op) ([]*choice, map[*choice]reach) {
	var whole, own, others []*choice
	named := slices.ContainsFunc(e.keptFor(op), func(c *choice) bool { return c.Ranks > 0 })
	for _, c := range e.kept() {
		if c.Op == op && named && c.Ranks == 0 {
			c.drop("it is for any layout, and other rules for %s name theirs", op)
			continue
		}
		parts := slices.DeleteFunc(slices.Clone(c.parts), func(p *choice) bool { return p.Op != op || p.native == nil })
		if c.Op != op {
			others = append(others, parts...)
			continue
		}
		own = append(own, parts...)
		if c.Ranks > 0 || len(parts) == 0 {
			whole = append(whole, c)
		}
	}
	guards := slices.DeleteFunc(slices.Clone(e.guards), func(c *choice) bool { return c.Op != op })
	choices := slices.Concat(whole, own, others, guards)
	var layouts []int
	for _, c := range choices {
		if c.Ranks > 0 {
			layouts = append(layouts, c.Ranks)
		}
	}
	slices.Sort(layouts)
	layouts = slices.Compact(layouts)
	reaches := map[*choice]reach{}
	for _, c := range choices {
		reaches[c] = reach{max(c.FromRanks, 1), c.BelowRanks}
		if c.Ranks > 0 {
			reaches[c] = reachAmong(layouts, c.Ranks)
		}
	}
	return choices, reaches
}

func reachAmong(layouts []int, ranks int) reach {
	alone := func(ranks int) reach { return reach{(ranks + coll.Reach - 1) / coll.Reach, ranks*coll.Reach + 1} }
	border := func(low, high int) int { return max(alone(high).from, min((low+high)/2+1, alone(low).below)) }
	r, i := alone(ranks), slices.Index(layouts, ranks)
	if i > 0 {
		r.from = border(layouts[i-1], ranks)
	}
	if i+1 < len(layouts) {
		r.below = min(r.below, border(ranks, layouts[i+1]))
	}
	return r
}

// rowsOf gives each size to the first choice that covers it, on communicators of at most so many ranks.
func rowsOf(choices []*choice, most int) (rows []row) {
	spans := make([]row, len(choices))
	cuts := map[int64]bool{0: true}
	for i, c := range choices {
		spans[i] = row{c.compared(c.From), c.compared(c.Below), c}
		cuts[spans[i].from] = true
		cuts[spans[i].below] = true
		cuts[c.leastOn(most)] = true
	}
	for _, from := range slices.Sorted(maps.Keys(cuts)) {
		next, n := row{from: from}, len(rows)
		for _, s := range spans {
			switch {
			case from < s.from || s.below > 0 && from >= s.below:
			case next.choice == nil:
				next.choice = s.choice
			case !s.choice.sameAs(next.choice) && s.whole != nil && s.Ranks > 0:
				s.whole.note("gives its %s on %d ranks to another rule at some sizes", s.Op, s.Ranks)
			}
		}
		if c := next.choice; c != nil && from < c.leastOn(most) {
			if from < c.leastOn(c.Ranks) {
				cmp.Or(c.whole, c).change("%s falls back to another algorithm below %s, so the rule starts there", c.native.algorithm, param.FormatSize(c.leastOn(c.Ranks)))
			}
			next.choice = nil
			if n > 0 {
				next.choice = rows[n-1].choice
			}
		}
		if n > 0 && rows[n-1].choice == next.choice {
			continue
		}
		if n > 0 {
			rows[n-1].below = from
		}
		rows = append(rows, next)
	}
	return rows
}

// leastOn returns the size from which a choice that was tuned on a layout is no fallback on so many ranks.
func (c *choice) leastOn(ranks int) int64 {
	if c.Ranks == 0 {
		return 0
	}
	return c.native.least(ranks)
}

// compared returns a bound as the libraries compare it.
func (c *choice) compared(bytes int64) int64 {
	ranks := int64(max(c.Ranks, 1))
	switch {
	case c.inAll == c.AllBlocks:
		return bytes
	case c.AllBlocks:
		return (bytes + ranks - 1) / ranks
	}
	return min(bytes, (1<<62)/ranks) * ranks
}
