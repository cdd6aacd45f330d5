package coll

import (
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// autoClass is a row of the table behind [Auto]. It covers one band of sizes, and an op's
// bands ascend. The first row of each band that fits a group serves it.
type autoClass struct {
	// most bounds each trait. A bound of 0 is none.
	most  Traits
	sizes []autoSize
}

// autoSize is how a class runs the calls up to a size, which is 0 for the last of all.
type autoSize struct {
	most   int64
	method *rule
}

// flat and layered make the methods of the table, which all use the usual groupers.
func flat(s Shape, segment int64) *rule {
	r := &rule{Rule: Rule{Method: Method{Shape: s, Segment: segment}}}
	r.shapes[subgroup.Network] = s
	return r
}

func layered(socket, node, network Shape, segment int64) *rule {
	r := flat(Shape{Algorithm: Hierarchical}, segment)
	r.shapes[subgroup.Socket] = socket
	r.shapes[subgroup.Node] = node
	r.shapes[subgroup.Network] = network
	for _, level := range [...]subgroup.Level{subgroup.Socket, subgroup.Node, subgroup.Network} {
		r.Levels = append(r.Levels, Level{Grouper: level.String(), Shape: r.shapes[level]})
	}
	return r
}

// autoSizes are a group's rows of the table, by op.
type autoSizes [schedule.Exscan + 1][]autoSize

func (g *Group) lookUpAuto() *autoSizes {
	var found autoSizes
	traits := g.Traits()
	for op, classes := range autoTable {
		served := int64(-1) // the end of the last band that was found
		for _, c := range classes {
			if end := c.sizes[len(c.sizes)-1].most; end != served && traits.Within(c.most) {
				found[op] = joinSizes(found[op], c.sizes)
				served = end
			}
		}
	}
	if g.size > mostTabledRanks {
		found[schedule.Allreduce] = withShortPipelines(found[schedule.Allreduce])
	}
	return &found
}

// The table has seen no group of more ranks than these. Beyond, a long pipeline's messages between nodes
// grow with its segments times the rounds of all ranks, and one pass by slices mostly does better.
const mostTabledRanks, shortPipeline = 1000, 4

var slicedAllreduce = layered(Shape{Algorithm: "rabenseifner", Radix: []int{4}}, Shape{}, Shape{Algorithm: "rabenseifner", Radix: []int{4}}, 0)

// withShortPipelines gives an allreduce that would have more than shortPipeline segments to slicedAllreduce.
func withShortPipelines(sizes []autoSize) (short []autoSize) {
	var from int64
	for _, s := range sizes {
		if most := shortPipeline * s.method.Segment; most > 0 && (s.most == 0 || s.most > most) {
			if most > from {
				short = joinSizes(short, []autoSize{{most, s.method}})
			}
			s.method = slicedAllreduce
		}
		short, from = joinSizes(short, []autoSize{s}), s.most
	}
	return short
}

// joinSizes appends a band to those below it. A method on both sides of the edge gets one range.
func joinSizes(below, band []autoSize) []autoSize {
	if last := len(below) - 1; last >= 0 && below[last].method == band[0].method {
		below = below[:last]
	}
	return append(below, band...)
}

// AutoRules returns what [Auto] runs on the group, unless a radix or a hierarchy is set.
func (g *Group) AutoRules() (rules []Rule) {
	for op, sizes := range g.auto() {
		var from int64
		for _, size := range sizes {
			r := Rule{Op: schedule.Op(op), From: from, Method: size.method.Method}
			if size.most > 0 {
				r.Below = size.most + 1
			}
			rules, from = append(rules, r), r.Below
		}
	}
	return rules
}

// general names the algorithms for the calls that the table knows nothing of: those with
// unequal blocks, or an operator that does not commute. The first that can serve is taken.
var general = [schedule.Exscan + 1][]string{
	schedule.Barrier:       {"recursive_doubling"},
	schedule.Bcast:         {"binomial"},
	schedule.Reduce:        {"binomial", "in_order_binary"},
	schedule.Allreduce:     {"recursive_doubling"},
	schedule.Allgather:     {"ring"},
	schedule.Alltoall:      {"pairwise"},
	schedule.Gather:        {"linear"},
	schedule.Scatter:       {"linear"},
	schedule.ReduceScatter: {"ring", "pairwise"},
	schedule.Scan:          {"recursive_doubling"},
	schedule.Exscan:        {"recursive_doubling"},
}

// Larger blocks than these cost a hierarchy more in copies than any radix can save.
var largestLayeredBlock = map[schedule.Op]int64{schedule.Allgather: 8 << 10, schedule.Gather: 8 << 10, schedule.Scatter: 64 << 10}

// The table is for root 0. Any other root of a tree copies the whole buffer to rotate it, which for
// blocks above these takes longer than a rendezvous with each rank in turn.
var largestRotatedBlock = map[schedule.Op]int64{schedule.Gather: 48 << 10, schedule.Scatter: 96 << 10}

// The table has seen no alltoall of more ranks than these. Beyond, a message for each peer costs a short block
// more than the rounds of bruck do.
const mostTabledPeers, shortBlock = 144, 64

// auto returns the name of the algorithm for a plan's request, or "" if none can serve it.
// It gives the plan the table's radices and segment, unless the user has shaped the trees.
func (p *Plan) auto() string {
	g, r := p.group, &p.request
	shaped := g.settings.tuned || len(r.Radix) > 0
	if shaped && HasHierarchy(r.Op) && !throughLeaders(r.Op) && r.unsuitedHierarchy() == "" && (!r.Op.Blockwise() || r.Bytes <= largestLayeredBlock[r.Op]) {
		return Hierarchical
	}
	if largest, rotates := largestRotatedBlock[r.Op]; rotates && !shaped && r.Root != 0 && r.Bytes > largest {
		return "linear"
	}
	if m := p.tabled(); m != nil {
		if r.Op == schedule.Alltoall && m.Algorithm == "linear" && g.size > mostTabledPeers && r.Bytes <= shortBlock {
			return "bruck"
		}
		if !shaped {
			p.rule = m
		}
		if !shaped && r.Segment == 0 {
			p.divide(p.tabledSegment(m))
		}
		return m.Algorithm
	}
	for _, name := range general[r.Op] {
		if p.serves(g.settings.catalog.find(r.Op, name)) {
			return name
		}
	}
	return ""
}

// LargestTabled is the largest size that the table was derived on.
const LargestTabled = 4 << 20

// tabledSegment returns the segment of a method of the table. Beyond the table's sizes, segments
// grow with the message, as more of them would gain nothing.
func (p *Plan) tabledSegment(m *rule) int64 {
	return p.fitSegment(m, m.Segment*max(p.request.Bytes/LargestTabled, 1))
}

// tabled returns the table's method for the request, or nil.
func (p *Plan) tabled() *rule {
	r := &p.request
	// Each rank of a call with unequal blocks has its own size, so they could disagree.
	if r.Unequal {
		return nil
	}
	sizes := p.group.auto()[r.Op]
	i := slices.IndexFunc(sizes, func(s autoSize) bool { return s.most == 0 || r.Bytes <= s.most })
	// A message of too few elements to be scattered goes as a smaller one would.
	for ; i >= 0; i-- {
		m := sizes[i].method
		a := p.group.settings.catalog.find(r.Op, m.Algorithm)
		switch {
		case a == nil && r.unsuitedHierarchy() != "", a != nil && r.unsuited(a) != "":
			return nil
		case r.Op.Blockwise() || (a == nil || p.serves(a)) && !p.tooShort(m, p.lastPiece()):
			return m
		}
	}
	return nil
}

func (p *Plan) serves(a *schedule.Algorithm) bool {
	if a == nil || p.request.unsuited(p.variant(a, subgroup.Network)) != "" {
		return false
	}
	call := p.flatCall(0, p.request.Bytes)
	c := p.choose(a, subgroup.Network)
	return p.applyFallbacks(&c, &call) == ""
}

// fromTable reports whether the table chose the levels' algorithms, so that the user has asked for none.
func (p *Plan) fromTable() bool { return p.automatic && p.rule != nil }

// Method returns what a rule must say for a call to run as this plan does.
func (p *Plan) Method() Method {
	if p.rule == nil {
		return Method{Shape: Shape{Algorithm: p.Algorithm()}}
	}
	m := p.rule.Method
	if p.automatic {
		m.Segment = p.tabledSegment(p.rule)
	}
	return m
}
