package estimate

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Sketch is the steps of a plan, ready to be estimated.
type Sketch struct {
	stages []stage
	// segment is 0 unless there are several segments.
	segment  int64
	segments float64
}

// Sketch outlines a plan whose messages are cut at a size, or whole for 0.
func (e *Estimator) Sketch(plan *coll.Plan, size int64) *Sketch {
	switch r := plan.Request(); {
	case r.Op.Blockwise():
		return &Sketch{stages: e.stagesOf(plan, size), segments: 1}
	case size > 0 && size < r.Bytes:
		return &Sketch{e.stagesOf(plan, 0), size, float64(r.Bytes) / float64(size)}
	}
	return &Sketch{stages: e.stagesOf(plan, 0), segments: 1}
}

// Rough reports whether some part was too large to outline, so that its estimate is a guess.
func (s *Sketch) Rough() bool {
	return slices.ContainsFunc(s.stages, func(s stage) bool { return s.rough > 0 })
}

// partsOf returns a plan's parts in an order that suits all ranks: up the hierarchy and
// then down it, except on the way to a root that leads no group.
func partsOf(plan *coll.Plan) []coll.Part {
	var up, down []coll.Part
	for part := range plan.Parts {
		if op := part.Algorithm.Op; (op == schedule.Bcast || op == schedule.Scatter) == (part.Call.Root == 0) {
			down = append(down, *part)
		} else {
			up = append(up, *part)
		}
	}
	slices.Reverse(down)
	return append(up, down...)
}

func (e *Estimator) stagesOf(plan *coll.Plan, piece int64) []stage {
	parts, request := partsOf(plan), plan.Request()
	if len(parts) == 1 && parts[0].Group == nil {
		return []stage{{outline: e.outlineOf(&parts[0], nil, piece), members: e.everyone}}
	}
	stages, begun, inOrder := make([]stage, len(parts)), make([]bool, len(e.cores)), true
	var aliased []byte
	for i := range parts {
		part, g := &parts[i], parts[i].Group
		aliased = resized(aliased, len(g.Members))
		for member, rank := range g.Members {
			// A reduction goes on from what the level before left, and a leader keeps blocks in one buffer.
			if op := part.Algorithm.Op; op.Reduces() && begun[rank] || op.Blockwise() && member == 0 && g.Starts[1]-g.Starts[0] > 1 {
				aliased[member] = 1
			}
			begun[rank], inOrder = true, inOrder && rank == g.Starts[member]
		}
		if stages[i] = (stage{outline: e.outlineOf(part, aliased, piece), members: g.Members, op: part.Algorithm.Op, shared: part.Shared}); part.Shared {
			stages[i].fragments = float64(part.Call.Bytes) / float64(e.fragment)
			stages[i].tickets = float64(max(part.Algorithm.Phases(&part.Call), 1))
		}
	}
	reorder := e.reordering(&request, inOrder, piece)
	if request.Op == schedule.Scatter {
		slices.Reverse(reorder)
		return slices.Concat(reorder, stages)
	}
	return slices.Concat(stages, reorder)
}

// reordering returns what a hierarchy does with all blocks once it has them: rank 0
// passes them to the root, which puts them in the order of ranks.
func (e *Estimator) reordering(r *coll.Request, inOrder bool, piece int64) (stages []stage) {
	if !r.Op.Blockwise() {
		return nil
	}
	all := schedule.Region{Len: r.Bytes * int64(len(e.cores))}
	add := func(members []int32, steps func(member int, r *schedule.Round)) {
		a := &schedule.Algorithm{Round: func(c *schedule.Call, i int, r *schedule.Round) bool {
			steps(c.Rank, r)
			return i == 0
		}}
		if o := e.newOutline(a, schedule.Call{Size: len(members)}, nil, piece, false); o != nil {
			stages = append(stages, stage{outline: o, members: members})
		}
	}
	if r.Root != 0 {
		add([]int32{0, int32(r.Root)}, func(member int, round *schedule.Round) {
			if (member == 0) == (r.Op == schedule.Gather) {
				round.Send(1-member, all)
			} else {
				round.Recv(1-member, all)
			}
		})
	}
	holders := e.everyone
	if r.Op.Rooted() {
		holders = holders[r.Root : r.Root+1]
	}
	if !inOrder {
		add(holders, func(_ int, round *schedule.Round) { round.Copy(all, all) })
	}
	return stages
}
