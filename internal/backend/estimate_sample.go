package backend

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// sample is what one run of a plan holds besides its messages. In each group, the rank
// furthest from the root stands for all.
type sample struct {
	// widest is the messages of the round that has most, and longest the bytes of the largest.
	widest  float64
	longest int64
	// finest is the most pieces that a segment size cuts one message into.
	finest int64
	// scratch is the bytes of temporary buffers, of all ranks.
	scratch float64
	// sharers counts the ranks that use a ring of shared buffers, once for each ring.
	sharers float64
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

func samplePlan(world *coll.Group, plan *coll.Plan) (s sample) {
	var round schedule.Round
	request := plan.Request()
	for part := range plan.Parts {
		if part.Shared {
			s.sharers += float64(part.Call.Size)
		} else {
			s.add(part, plan.Piece(), &round)
		}
		// Fragments take little room, but slices are cut from the whole message.
		if !request.SizesOnly && (!part.Shared || part.Algorithm.Slices) {
			s.addScratch(part)
		}
	}
	if request.Op == schedule.Allgather && plan.Algorithm() == coll.Hierarchical {
		s.copies += float64(world.Size()) * float64(breaksInOrder(world))
	}
	if !request.SizesOnly {
		s.scratch += plan.Staging()
	}
	return s
}

func (s *sample) add(part *coll.Part, piece int64, round *schedule.Round) {
	a, call := part.Algorithm, part.Call
	call.Rank = (call.Root + call.Size - 1) % call.Size
	var peers []int
	widest, copies := int64(0), 0
	for i, steps := 0, 0; i < sampledRounds && steps < sampledSteps; i++ {
		round.Reset()
		if !a.Round(&call, i, round) {
			break
		}
		var sends, receives int64
		for _, step := range round.Steps {
			switch step.Kind {
			case schedule.SendStep, schedule.SyncSendStep:
				peers = append(peers, step.Peer)
				sends += s.pieces(step.Data.Len, piece)
			case schedule.RecvStep:
				receives += s.pieces(step.Data.Len, piece)
			case schedule.CopyStep, schedule.ReduceStep:
				copies++
			}
		}
		widest, steps = max(widest, sends, receives), steps+len(round.Steps)
	}
	slices.Sort(peers)
	ranks := float64(call.Size * part.Slices)
	s.widest += ranks * float64(widest)
	s.copies += ranks * float64(copies)
	s.connections += ranks * float64(len(slices.Compact(peers)))
}

// pieces returns how many messages carry so many bytes.
func (s *sample) pieces(bytes, piece int64) int64 {
	if piece == 0 || bytes <= piece {
		s.longest = max(s.longest, bytes)
		return 1
	}
	count := (bytes + piece - 1) / piece
	s.longest, s.finest = max(s.longest, piece), max(s.finest, count)
	return count
}

// addScratch asks every rank, as those inside a tree take far more than its leaves.
func (s *sample) addScratch(part *coll.Part) {
	a, call := part.Algorithm, part.Call
	for call.Rank = 0; call.Rank < call.Size && a.Scratch != nil; call.Rank++ {
		s.scratch += float64(a.Scratch(&call)) * float64(part.Slices)
	}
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
