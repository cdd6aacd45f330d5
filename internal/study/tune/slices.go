package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
)

// sliced reports whether a setting has a leader for each slice. Then all ranks work between nodes, and no sample stands for them.
func (s setting) sliced() bool {
	for i, shape := range s.shapes {
		if t := &s.tiers[i]; !t.top && t.option(shape).slices {
			return true
		}
	}
	return false
}

// guessSlices tries a leader for each slice on a job that is too large to search them: with radices that follow the node,
// and between nodes with narrower ones and in segments for as long as that gains.
func (s *search) guessSlices(structures []*structure) {
	for _, shape := range structures {
		node := &shape.tiers[0]
		i := slices.IndexFunc(node.options, func(o option) bool { return o.slices })
		if !s.vast() || len(shape.tiers) != 2 || i < 0 || node.fanOuts == nil {
			continue
		}
		o := node.options[i]
		best := point{setting{structure: shape, shapes: []coll.Shape{
			{Algorithm: o.name, Radix: node.followingTheNode(o)}, {Algorithm: o.name, Radix: []int{usualRadix}},
		}}, never}
		gains := func(at setting) bool {
			c := s.considerWithin(at.method(), min(best.time, worthClimbing*s.best.time, never))
			if c == nil || c.estimate >= best.time {
				return false
			}
			best = point{at, c.estimate}
			s.best = better(s.best, best)
			return true
		}
		// Without shared memory it may be the flat algorithm, which has had its turn.
		if plan := s.admit(best.method()); plan == nil || likeFlat(plan) || !gains(best.setting) {
			continue
		}
		gains(best.with(1, coll.Shape{Algorithm: o.name, Radix: []int{2}}))
		for _, size := range s.segments()[1:] {
			if best.time/worthRetrying > s.best.time || !gains(best.cut(size)) {
				break
			}
		}
	}
}

// likeFlat reports whether a plan sends messages in groups of consecutive ranks, each of which leads a slice.
func likeFlat(plan *coll.Plan) bool {
	for part := range plan.Parts {
		members := part.Group.Members
		run := int(members[len(members)-1]-members[0]) + 1
		if part.Shared || part.Group.Up != nil && (run != len(members) || run != plan.Slices()) {
			return false
		}
	}
	return true
}
