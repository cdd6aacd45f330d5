package backend

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// sample is what one run of a plan holds besides its messages. In each group, the rank
// furthest from the root stands for all.
type sample struct {
	// widest is the sends of the round that has most.
	widest float64
	// copies is the steps that copy or reduce.
	copies float64
	// connections is the pairs of a sender and a receiver.
	connections float64
}

// A rank's schedule is followed no further than it takes to tell that it is too long.
const (
	sampledRounds = 1 << 13
	sampledSteps  = 1 << 20
)

func samplePlan(world *coll.Group, plan *coll.Plan, op schedule.Op) (s sample) {
	var round schedule.Round
	for part := range plan.Parts {
		if !part.Shared {
			s.add(part.Algorithm, part.Call, &round)
		}
	}
	if op == schedule.Allgather && plan.Algorithm() == coll.Hierarchical {
		s.copies += float64(world.Size()) * float64(breaksInOrder(world))
	}
	return s
}

func (s *sample) add(a *schedule.Algorithm, call schedule.Call, round *schedule.Round) {
	call.Rank = (call.Root + call.Size - 1) % call.Size
	var peers []int
	widest, copies := 0, 0
	for i, steps := 0, 0; i < sampledRounds && steps < sampledSteps; i++ {
		if round.Reset(); !a.Round(&call, i, round) {
			break
		}
		before := len(peers)
		for _, step := range round.Steps {
			if step.Kind == schedule.SendStep {
				peers = append(peers, step.Peer)
			} else if step.Kind >= schedule.CopyStep {
				copies++
			}
		}
		widest, steps = max(widest, len(peers)-before), steps+len(round.Steps)
	}
	slices.Sort(peers)
	ranks := float64(call.Size)
	s.widest += ranks * float64(widest)
	s.copies += ranks * float64(copies)
	s.connections += ranks * float64(len(slices.Compact(peers)))
}

// breaksInOrder returns how often the hierarchy's order departs from that of the ranks. After
// an allgather, every rank makes a copy for each.
func breaksInOrder(world *coll.Group) (breaks int) {
	h, err := world.Hierarchy()
	if err != nil {
		return 0 // the plan follows a rule with groupers of its own
	}
	for i := 1; i < len(h.Order); i++ {
		if h.Order[i] != h.Order[i-1]+1 {
			breaks++
		}
	}
	return breaks
}
