package coll

import (
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// AutoRule is a row of the table behind [Auto]. The first row that fits a call, and
// whose algorithm can serve it, is taken. A bound of 0 is none.
type AutoRule struct {
	Op       schedule.Op
	MaxBytes int64
	MaxRanks int
	// Layered rows are for more than two ranks of which some share a node, and for any
	// job whose radices, levels' algorithms or groupers have been set.
	Layered   bool
	Algorithm string
}

// AutoTable returns the rules of [Auto].
func AutoTable() []AutoRule { return append([]AutoRule(nil), autoTable[:]...) }

var autoTable = [...]AutoRule{
	{Op: schedule.Barrier, Layered: true, Algorithm: Hierarchical},
	{Op: schedule.Barrier, Algorithm: "recursive_doubling"},

	{Op: schedule.Bcast, Layered: true, Algorithm: Hierarchical},
	{Op: schedule.Bcast, MaxRanks: 2, Algorithm: "linear"},
	{Op: schedule.Bcast, MaxBytes: 8 << 10, Algorithm: "knomial"},
	{Op: schedule.Bcast, MaxBytes: 128 << 10, MaxRanks: 16, Algorithm: "knomial"},
	{Op: schedule.Bcast, Algorithm: scatterAllgather},
	{Op: schedule.Bcast, Algorithm: "binomial"},

	{Op: schedule.Reduce, Layered: true, Algorithm: Hierarchical},
	{Op: schedule.Reduce, MaxBytes: 4 << 10, Algorithm: "binomial"},
	{Op: schedule.Reduce, MaxBytes: 64 << 10, MaxRanks: 16, Algorithm: "binomial"},
	{Op: schedule.Reduce, Algorithm: "rabenseifner"},
	{Op: schedule.Reduce, Algorithm: "in_order_binary"},

	{Op: schedule.Allreduce, Layered: true, Algorithm: Hierarchical},
	{Op: schedule.Allreduce, MaxBytes: 4 << 10, Algorithm: "recursive_doubling"},
	{Op: schedule.Allreduce, MaxBytes: 32 << 10, MaxRanks: 16, Algorithm: "recursive_doubling"},
	{Op: schedule.Allreduce, Algorithm: "rabenseifner"},
	{Op: schedule.Allreduce, Algorithm: "recursive_doubling"},

	{Op: schedule.Allgather, Layered: true, MaxBytes: 8 << 10, Algorithm: Hierarchical},
	{Op: schedule.Allgather, MaxBytes: 256 << 10, Algorithm: "recursive_doubling"},
	{Op: schedule.Allgather, MaxBytes: 16 << 10, Algorithm: "bruck"},
	{Op: schedule.Allgather, Algorithm: "ring"},

	{Op: schedule.Alltoall, MaxRanks: 8, Algorithm: "linear"},
	{Op: schedule.Alltoall, MaxBytes: 256, Algorithm: "bruck"},
	{Op: schedule.Alltoall, MaxBytes: 8 << 10, MaxRanks: 512, Algorithm: "linear"},
	{Op: schedule.Alltoall, Algorithm: "pairwise"},

	{Op: schedule.Gather, Layered: true, MaxBytes: 8 << 10, Algorithm: Hierarchical},
	{Op: schedule.Gather, MaxBytes: 8 << 10, Algorithm: "binomial"},
	{Op: schedule.Gather, MaxRanks: 32, Algorithm: "linear"},
	{Op: schedule.Gather, MaxBytes: 64 << 10, Algorithm: "binomial"},
	{Op: schedule.Gather, Algorithm: "linear"},

	{Op: schedule.Scatter, Layered: true, MaxBytes: 64 << 10, Algorithm: Hierarchical},
	{Op: schedule.Scatter, MaxBytes: 64 << 10, Algorithm: "binomial"},
	{Op: schedule.Scatter, Algorithm: "linear"},

	{Op: schedule.ReduceScatter, MaxBytes: 64 << 10, Algorithm: "recursive_halving"},
	{Op: schedule.ReduceScatter, Algorithm: "ring"},

	{Op: schedule.Scan, Algorithm: "recursive_doubling"},
	{Op: schedule.Exscan, Algorithm: "recursive_doubling"},
}

// Method returns what a rule must say for a call to run as this plan does.
func (p *Plan) Method() Method {
	if p.rule != nil {
		return p.rule.Method
	}
	return Method{Shape: Shape{Algorithm: p.Algorithm()}}
}

// auto returns the name of the algorithm for a plan's request, or "" if none can serve it.
func (p *Plan) auto() string {
	g, r := p.group, &p.request
	for i := range autoTable {
		rule := &autoTable[i]
		if rule.Op != r.Op || rule.MaxRanks > 0 && g.size > rule.MaxRanks || rule.MaxBytes > 0 && (r.Unequal || r.Bytes > rule.MaxBytes) {
			continue
		}
		if rule.Layered {
			if r.unsuitedHierarchy() == "" && g.layered(len(r.Radix) > 0) {
				return rule.Algorithm
			}
		} else if p.serves(g.settings.catalog.find(r.Op, rule.Algorithm)) {
			return rule.Algorithm
		}
	}
	for _, a := range g.settings.catalog[r.Op] {
		if p.serves(a) {
			return a.Name
		}
	}
	return ""
}

func (p *Plan) serves(a *schedule.Algorithm) bool {
	if a == nil || p.request.unsuited(a) != "" {
		return false
	}
	call := p.flatCall(0, p.request.Bytes)
	c := p.choose(a, subgroup.Network)
	return p.settle(&c, &call) == ""
}

func (g *Group) layered(hasRadix bool) bool {
	if g.settings.tuned || hasRadix {
		return true
	}
	if g.size <= 2 {
		return false
	}
	t, err := g.tree()
	return err != nil || t.has[subgroup.Socket] || t.has[subgroup.Node] // the error is then reported
}
