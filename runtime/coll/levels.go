package coll

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// levelPlan is what a group runs on the way up and on the way down. Either may be absent.
type levelPlan [2]choice

const (
	up = iota
	down
)

func (p *Plan) planLayers() error {
	r := &p.request
	if why := r.unsuitedHierarchy(); why != "" {
		return refuse("algorithm", "a hierarchical %s %s; choose another, or auto", r.Op, why)
	}
	if len(r.Radix) > 0 && slices.Min(r.Radix) < 2 {
		return refuse("radix", "a radix of %d makes no tree; give 2 or more", slices.Min(r.Radix))
	}
	build := p.group.trees[0]
	if p.rule != nil {
		build = p.group.trees[p.rule.hierarchy]
	}
	t, err := build()
	if err != nil {
		return err
	}
	p.layers = &layers{tree: t}
	groups := t.Groups()
	if len(groups) == 0 {
		return nil
	}
	sub, index := t.Lowest(r.Root)
	p.rootAt = sub.Starts[index]
	switch {
	case r.Op == schedule.Alltoall:
		if err := p.planParcels(t.top()); err != nil {
			return err
		}
	case r.Op.Blockwise() && !throughLeaders(r.Op):
		p.reorder = choice{algorithm: reorder(r.Op, t, r.Root)}
	}
	var planned [levels]bool
	for _, sub := range groups[:len(groups)-1] {
		if planned[sub.Level] {
			continue
		}
		p.byLevel[sub.Level] = p.planLevel(sub.Level, false)
		planned[sub.Level] = true
		if p.cuts(sub.Level) {
			p.planSlices(sub.Level)
		}
	}
	p.top = p.planLevel(t.top().Level, true)
	return nil
}

// planLevel picks the algorithms of the top group, or of the others at a level.
func (p *Plan) planLevel(level subgroup.Level, top bool) levelPlan {
	s, op := p.group.settings, p.request.Op
	name := s.levels[level].algorithm
	if p.rule != nil {
		name = cmp.Or(p.rule.shapes[level].Algorithm, name)
	}
	if name == OpenMPI {
		groups := p.tree.Groups()
		return p.openMPILevel(len(groups[slices.IndexFunc(groups, func(g *subgroup.Group) bool { return g.Level == level })].Members))
	}
	because := ""
	if name == InSwitch {
		because = p.switchesRefuse(level, top)
		if layout, ok := p.group.layout.(Aggregating); ok && because == "" {
			p.switches = layout.Switches()
			return levelPlan{up: choice{algorithm: inSwitch[op]}}
		}
		because = ": " + because
	} else if name != "" {
		if plan, ok := p.named(name, level, top); ok {
			return plan
		}
	}
	if a := s.catalog.find(op, name); a != nil && top && p.parcels != nil {
		because = ": it needs groups of one size"
	}
	usual := p.usual(level, top)
	if name != "" && !p.fromTable() {
		p.notes = append(p.notes, fmt.Sprintf("%s cannot run a hierarchical %s at the %s level, so %s ran there%s", name, op, level, usual, because))
	}
	plan, _ := p.named(usual, level, top)
	return plan
}

// usual returns the name of a level's algorithm when none is set.
func (p *Plan) usual(level subgroup.Level, top bool) string {
	op := p.request.Op
	bulk := top && level > subgroup.Node && p.segment >= p.group.settings.largeMessage
	switch {
	case op == schedule.Bcast && bulk:
		return scatterAllgather
	case (op == schedule.Allreduce || op == schedule.Reduce) && bulk:
		return rabenseifner
	case top && p.slicing != nil:
		return rabenseifner // the trees of all slices would meet on one node
	case op == schedule.Alltoall && top:
		if len(p.request.Radix) > 0 && p.parcels == nil {
			return "bruck"
		}
		return "pairwise"
	case op == schedule.Alltoall && len(p.request.Radix) == 0:
		return "linear" // rows are long, and a tree would copy them at each depth
	case (op == schedule.Allgather || op == schedule.ReduceScatter) && top:
		// A ring takes a round for each member, which pays only if each has much to send.
		share := p.row() / int64(len(p.tree.top().Members))
		for _, name := range [...]string{"exchange", "bruck"} {
			if _, ok := p.named(name, level, top); ok && share < p.group.settings.largeMessage {
				return name
			}
		}
		return "ring"
	case op == schedule.Bcast, op == schedule.Gather, op == schedule.Allgather, op == schedule.Alltoall:
		return "knomial"
	}
	return "kary"
}

// named returns what a level runs under an algorithm's name, if that name can serve there.
func (p *Plan) named(name string, level subgroup.Level, top bool) (plan levelPlan, ok bool) {
	catalog := &p.group.settings.catalog
	pick := func(op schedule.Op, name string) choice {
		a := catalog.find(op, name)
		if op == schedule.Reduce && name == "linear" && p.rule != nil && p.rule.messages[level] {
			a = openMPILinearReduce // such a level stands for han's
		}
		equal := !op.Blockwise() || op == schedule.Alltoall && p.parcels == nil
		if a == nil || !equal && !a.UnequalBlocks && !a.AdjacentBlocks {
			return choice{}
		}
		return p.choose(a, level)
	}
	switch op := p.request.Op; {
	case op == schedule.Bcast || op == schedule.Scatter:
		plan[down] = pick(op, name)
		return plan, plan[down].algorithm != nil
	case (op == schedule.Allgather || throughLeaders(op)) && !top:
		plan = levelPlan{pick(treeWays[op][up], name), pick(treeWays[op][down], name)}
		return plan, plan[up].algorithm != nil && plan[down].algorithm != nil
	case roundTrip(op):
		// A tree is a reduce and a bcast, each with its own radix.
		plan = levelPlan{pick(schedule.Reduce, name), pick(schedule.Bcast, name)}
		if plan[up].algorithm != nil && plan[down].algorithm != nil {
			return plan, true
		}
		// Anything else leaves the result with all members, which is enough only at the top.
		plan = levelPlan{up: pick(op, name)}
		if !top {
			plan[down] = pick(schedule.Bcast, "kary")
		}
	default:
		plan[up] = pick(op, name)
	}
	return plan, plan[up].algorithm != nil
}

func (l *layers) at(sub *subgroup.Group) *levelPlan {
	if sub.Up == nil {
		return &l.top
	}
	return &l.byLevel[sub.Level]
}

// source returns the member of a group through which the root is reached.
func (l *layers) source(sub *subgroup.Group) int {
	if l.rootAt <= sub.Starts[0] || l.rootAt >= sub.Starts[len(sub.Members)] {
		return 0
	}
	i, exact := slices.BinarySearch(sub.Starts, l.rootAt)
	if !exact {
		i--
	}
	return i
}

// blocksOf returns the layout of the blocks that a group's members stand for, or nil
// if they are equal.
func (p *Plan) blocksOf(sub *subgroup.Group) *schedule.Blocks {
	known, ok := p.blocks.Load(sub)
	if !ok {
		known, _ = p.blocks.LoadOrStore(sub, newBlocks(sub.Starts, p.block()))
	}
	blocks, _ := known.(*schedule.Blocks)
	return blocks
}

func newBlocks(starts []int32, block int64) *schedule.Blocks {
	b := &schedule.Blocks{Offsets: make([]int64, len(starts)-1), Sizes: make([]int64, len(starts)-1)}
	for i := range b.Sizes {
		b.Offsets[i] = int64(starts[i]-starts[0]) * block
		b.Sizes[i] = int64(starts[i+1]-starts[i]) * block
	}
	if slices.Min(b.Sizes) == slices.Max(b.Sizes) {
		return nil
	}
	return b
}
