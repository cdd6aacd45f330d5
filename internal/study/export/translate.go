package export

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// choice is a rule as a library will follow it.
type choice struct {
	coll.Rule

	native  *native // nil leaves the calls to the library
	radix   int
	segment int64
	// widened says that it serves every size.
	widened bool
	reasons []string
}

func (c *choice) change(format string, args ...any) {
	c.reasons = append(c.reasons, fmt.Sprintf(format, args...))
}

func (c *choice) drop(format string, args ...any) {
	c.native = nil
	c.change(format, args...)
}

func (c *choice) outcome() string {
	if c.native == nil {
		return "is left to the library's own choice"
	}
	m := coll.Method{Shape: coll.Shape{Algorithm: c.native.algorithm}, Segment: c.segment}
	if c.native.radix {
		m.Radix = []int{c.radix}
	}
	if c.widened {
		return "becomes " + m.String() + " at all sizes"
	}
	return "becomes " + m.String()
}

func (c *choice) caveat() string {
	if c.native.nearly == nil {
		return ""
	}
	return c.native.nearly(c)
}

// power returns the greatest power of the radix within the ranks.
func (c *choice) power() int {
	power, k := 1, max(c.radix, 2)
	for power*k <= c.Ranks {
		power *= k
	}
	return power
}

// foldsExtrasOtherwise is the caveat of an algorithm whose rounds need a multiple of a power of its radix.
func foldsExtrasOtherwise(c *choice) string {
	if c.Ranks > 0 && c.Ranks%c.power() == 0 {
		return ""
	}
	return "joins the ranks that do not fit its rounds in another way, so its time may differ"
}

// relatives returns the algorithms that are most like one, the nearest first.
func relatives(algorithm string) []string {
	for _, family := range [][]string{
		{"knomial", "kary", "binomial", "tree", "binary_tree", "in_order_binary", "split_binary_tree"},
		{"exchange", "recursive_doubling"},
		{"dissemination", "bruck", "exchange"},
		{"scatter_allgather", "scatter_allgather_ring", "scatter_allgather_kary"},
	} {
		if slices.Contains(family, algorithm) {
			return family
		}
	}
	return nil
}

// usualRadix stands in where a rule leaves its radix to simrun's parameters.
const usualRadix = 4

// mostSegment keeps a size within the 32 bits that the libraries have for it.
const mostSegment = 1<<31 - 1

// translate finds the library's nearest choice, and notes each difference.
func (t *Target) translate(r coll.Rule) *choice {
	c := &choice{Rule: r, segment: r.Segment}
	if r.Algorithm == coll.Hierarchical {
		// What suits one rank of each node could be far worse than the library's choice for all of them.
		c.drop("%s takes no algorithm or radix for each level; tune --for %[1]s searches what it can run", t.name)
		return c
	}
	if c.native = t.find(r.Op, r.Algorithm); c.native == nil {
		for _, name := range relatives(r.Algorithm) {
			if c.native = t.find(r.Op, name); c.native != nil {
				break
			}
		}
		if c.change("%s has no %s %s", t.name, r.Algorithm, r.Op); c.native == nil {
			return c
		}
	}
	t.fitRadix(c)
	if c.segment > 0 && (!c.native.segments || c.segment > mostSegment) {
		c.segment = 0
		c.change("%s cannot cut %s into these segments", t.name, c.native.algorithm)
	}
	return c
}

func (t *Target) fitRadix(c *choice) {
	n, same := c.native, c.native.algorithm == c.Algorithm
	switch {
	case !n.radix:
		if c.radix = n.fixed; same && slices.ContainsFunc(c.Radix, func(k int) bool { return k != 2 }) {
			c.change("the radix of %s is 2 in %s", n.algorithm, t.name)
		}
	case len(c.Radix) == 0 && !same:
		c.radix = 2
	case len(c.Radix) == 0:
		c.radix = usualRadix
		c.change("the rule leaves its radix to simrun's parameters")
	default:
		if c.radix = c.Radix[0]; slices.ContainsFunc(slices.Concat(c.Radix, c.RadixOut), func(k int) bool { return k != c.radix }) {
			c.change("%s has one radix for all rounds and both ways", t.name)
		}
	}
	if n.algorithm == "chain" && c.radix > t.mostChains {
		c.radix = t.mostChains
		c.change("%s has at most %d chains", t.name, t.mostChains)
	}
	if n.powers && c.Ranks != c.power() {
		c.change("%s pairs the ranks beyond a power of %d in another way", t.name, max(c.radix, 2))
	}
}

// total returns the bytes of all ranks' blocks, which is the size that the libraries compare for some ops.
func (c *choice) total(bytes int64) int64 {
	return min(bytes, (1<<62)/int64(max(c.Ranks, 1))) * int64(max(c.Ranks, 1))
}

// needRanks drops the rules whose sizes cannot be turned into totals.
func (e *exporter) needRanks(ops ...schedule.Op) {
	for _, c := range e.kept() {
		if slices.Contains(ops, c.Op) && c.Ranks == 0 && (c.From > 0 || c.Below > 0) {
			c.drop("the library compares the size of all blocks, so the rule needs its ranks")
		}
	}
}
