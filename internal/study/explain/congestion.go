package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words/table"
)

// Congestion is a link that cannot carry all that comes to it, with the links that it holds up.
type Congestion struct {
	Root result.Link `json:"root"`
	// Held are the links that waited for credit on its account, by their distance from it:
	// first those that feed its switch, then those that feed theirs.
	Held []HeldLinks `json:"held"`
}

// HeldLinks are those at one distance from the root of a congestion.
type HeldLinks struct {
	Links int `json:"links"`
	// Longest is the longest that one of them waited for credit.
	Longest result.Time `json:"longest_wait_us"`
}

// Links returns how many links are held up.
func (c *Congestion) Links() (count int) {
	for _, held := range c.Held {
		count += held.Links
	}
	return count
}

// leastWait is the share of a row's time for which a link must wait to count as held up.
const leastWait = 0.01

// congestionOf follows each link that is held up to the one that is not, and lists the widest first.
func congestionOf(links []result.Link, elapsed result.Time) (all []Congestion) {
	byPort, index := map[string]*result.Link{}, map[string]int{}
	for i := range links {
		byPort[links[i].From] = &links[i]
	}
	for i := range links {
		// A link that was mostly sending is a bottleneck itself, though it may have waited a little.
		held := func(l *result.Link) bool {
			return ratio(l.CreditWait, elapsed) >= leastWait && l.CreditWait > l.Busy/10
		}
		var walk []*result.Link
		root := &links[i]
		for held(root) && byPort[root.WaitsFor] != nil && !slices.Contains(walk, root) {
			walk = append(walk, root)
			root = byPort[root.WaitsFor]
		}
		if len(walk) == 0 {
			continue
		}
		if _, known := index[root.From]; !known {
			index[root.From] = len(all)
			all = append(all, Congestion{Root: *root})
		}
		c := &all[index[root.From]]
		for len(c.Held) < len(walk) {
			c.Held = append(c.Held, HeldLinks{})
		}
		at := &c.Held[len(walk)-1]
		at.Links, at.Longest = at.Links+1, max(at.Longest, links[i].CreditWait)
	}
	slices.SortStableFunc(all, func(a, b Congestion) int { return cmp.Compare(b.Links(), a.Links()) })
	return all
}

func (s *printer) congestion(r *Row) {
	const most = 3
	if len(r.Congestion) == 0 {
		return
	}
	s.heading(indent, "Congestion", fmt.Sprintf("the widest of %d; a link is held up while it waits for credit", len(r.Congestion)))
	lines := [][]table.Cell{{
		table.Left("starts from", table.Faint), table.Left("to", table.Faint), table.Right("busy", table.Faint),
		table.Right("links held up", table.Faint), table.Right("hops back", table.Faint), table.Right("longest wait", table.Faint),
	}}
	for _, c := range r.Congestion[:min(len(r.Congestion), most)] {
		worst := slices.MaxFunc(c.Held, func(a, b HeldLinks) int { return cmp.Compare(a.Longest, b.Longest) })
		lines = append(lines, []table.Cell{
			table.Left(c.Root.From, table.Plain),
			table.Left(c.Root.To, table.Plain),
			table.Right(fmt.Sprintf("%.1f%%", 100*r.Load(&c.Root)), table.Plain),
			table.Right(fmt.Sprint(c.Links()), table.Bold),
			table.Right(fmt.Sprint(len(c.Held)), table.Plain),
			table.Right(result.Micros(worst.Longest)+" µs", table.Plain),
		})
	}
	s.Table(indent, lines...)
}
