package export

import (
	"fmt"
	"slices"
	"strings"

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
	// inAll says that the library compares the size of all blocks.
	inAll    bool
	settings []Setting

	// A choice on two levels has their shapes, and parts: the flat choices for the communicators
	// that the library makes for the levels. It is their whole.
	levels []coll.Level
	parts  []*choice
	whole  *choice

	// reasons say why it is not the rule, and notes how the library's run differs from simrun's even so.
	reasons, notes []string
}

func addOnce(list *[]string, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

func (c *choice) change(format string, args ...any) { addOnce(&c.reasons, format, args...) }

func (c *choice) note(format string, args ...any) { addOnce(&c.notes, format, args...) }

func (c *choice) drop(format string, args ...any) {
	c.native, c.settings = nil, nil
	c.change(format, args...)
}

func (c *choice) sameAs(other *choice) bool {
	return c.native == other.native && c.radix == other.radix && c.segment == other.segment
}

// method returns what the library will run.
func (c *choice) method() coll.Method {
	m := coll.Method{Shape: coll.Shape{Algorithm: c.native.algorithm}, Segment: c.segment, Levels: c.levels}
	if c.native.radix {
		m.Radix = []int{c.radix}
	}
	return m
}

func (c *choice) outcome() string {
	switch {
	case c.native == nil:
		return "is left to the library's own choice"
	case c.widened:
		return "becomes " + c.method().String() + " at all sizes"
	case c.method().String() == c.Method.String():
		return "serves other sizes"
	}
	return "becomes " + c.method().String()
}

func (c *choice) caveat() string {
	notes := slices.Clone(c.notes)
	for _, part := range append(c.parts, c) {
		if part.native.nearly != nil && part.native.nearly(part) != "" {
			addOnce(&notes, "%s", part.native.nearly(part))
		}
	}
	return strings.Join(notes, ", and ")
}

// power returns the greatest power of the radix within the ranks.
func (c *choice) power() int { return greatestPower(max(c.radix, 2), c.Ranks) }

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

// translate finds the library's nearest choice that is safe, and notes each difference.
func (t *Target) translate(r coll.Rule) *choice {
	c := &choice{Rule: r, inAll: r.Op.Blockwise() && !slices.Contains(t.perBlock, r.Op)}
	bounded := r.From > 0 || r.Below > 0
	switch {
	case bounded && t.fears(t.sizeHazards[r.Op]):
		c.drop("%s", t.sizeHazards[r.Op])
	case bounded && t.wholeOps:
		c.drop("%s would run it at all sizes; tune --for %[1]s finds one rule for them all", t.name)
	case bounded && c.inAll != r.AllBlocks && r.Ranks == 0:
		c.drop("the rule needs its ranks, as %s takes the size of one block where it gives that of all, or the other way round", t.name)
	case r.Algorithm == coll.Hierarchical:
		t.translateLevels(c)
	default:
		t.translateFlat(c, func(m *coll.Method, radix []int) { m.Radix = radix })
	}
	if c.native != nil && t.twoLevels.exclusive && slices.Contains(t.twoLevels.ops, r.Op) {
		mode := Setting{Name: "the number of levels of " + r.Op.String(), Value: "one"}
		if c.levels != nil {
			mode.Value, mode.Safest = "two", true
		}
		c.settings = slices.Insert(c.settings, 0, mode)
	}
	return c
}

// translateFlat is given the way to put a radix into the method that the choice is, or is a part of.
func (t *Target) translateFlat(c *choice, put func(m *coll.Method, radix []int)) {
	c.native = t.find(c.Op, c.Algorithm)
	c.segment = c.Segment
	if c.native == nil {
		c.change("%s has no %s %s", t.name, c.Algorithm, c.Op)
		names := relatives(c.Algorithm)
		i := slices.IndexFunc(names, func(name string) bool { return t.find(c.Op, name) != nil })
		if i < 0 {
			return
		}
		c.native = t.find(c.Op, names[i])
	}
	if c.native.leadersOnly && c.whole == nil && (c.Ranks == 0 || c.Ranks != c.Nodes) {
		c.drop("%s runs this %s only between nodes", t.name, c.Op)
		return
	}
	t.fitRadix(c)
	if c.segment > 0 && (!c.native.segments || c.segment > mostSegment) {
		c.segment = 0
		c.change("%s cannot cut %s into these segments", t.name, c.native.algorithm)
		// A tree is fast for a long message only as a pipeline.
		if !c.Op.Blockwise() && slices.Contains(relatives("kary"), c.Algorithm) {
			c.native = nil
			return
		}
	}
	if c.native.jobWide != "" {
		s := radixSetting(c.native.jobWide, c.radix, put)
		if !c.native.radix {
			s.put = nil
		}
		c.settings = append(c.settings, s)
	}
	if t.hazard != nil {
		if h := t.hazard(c.Op, c.native.algorithm, c.segment); t.fears(h) {
			c.drop("%s", h)
		}
	}
}

// cutsByRadices reports whether a shape is simrun's own rabenseifner, which differs from the libraries' even at radix 2.
func cutsByRadices(op schedule.Op, s coll.Shape) bool {
	return op == schedule.Allreduce && s.Algorithm == "rabenseifner" && len(s.Radix) > 0
}

func (t *Target) fitRadix(c *choice) {
	n, same := c.native, c.native.algorithm == c.Algorithm
	switch {
	case !n.radix:
		c.radix = n.fixed
		if same && cutsByRadices(c.Op, c.Shape) {
			c.change("%s has only the fixed shape of %s, which takes no radix", t.name, n.algorithm)
		} else if same && slices.ContainsFunc(c.Radix, func(k int) bool { return k != 2 }) {
			c.change("the radix of %s is 2 in %s", n.algorithm, t.name)
		}
	case len(c.Radix) == 0 && !same:
		c.radix = 2
	case len(c.Radix) == 0:
		c.radix = usualRadix
		c.change("the rule leaves its radix to simrun's parameters")
	default:
		c.radix = c.Radix[0]
		if slices.ContainsFunc(slices.Concat(c.Radix, c.RadixOut), func(k int) bool { return k != c.radix }) {
			c.change("%s has one radix for all rounds and both ways", t.name)
		}
	}
	if n.algorithm == "chain" && c.radix > t.mostChains {
		c.radix = t.mostChains
		c.change("%s has at most %d chains", t.name, t.mostChains)
	}
	if n.widest > 0 {
		c.radix = c.narrowed(c.radix, n.widest)
	}
	if n.powers && c.Ranks != c.power() {
		c.change("%s pairs the ranks beyond a power of %d in another way", t.name, max(c.radix, 2))
	}
}

// narrowed returns a radix within a library's limit.
func (c *choice) narrowed(radix, widest int) int {
	if radix > widest {
		c.change("the library's radix is at most %d", widest)
	}
	return min(radix, widest)
}
