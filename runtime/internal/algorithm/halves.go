package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

// radixRabenseifner is allreduce rabenseifner when it is given radices.
func radixRabenseifner() *schedule.Algorithm {
	return &schedule.Algorithm{
		Op: schedule.Allreduce, Name: "rabenseifner", Summary: "a reduce-scatter by the radices, then an allgather by their reverse",
		Radix: schedule.PerRound, KeepsOrder: true, Slices: true,
		Round: func(c *call, i int, r *round) bool {
			if c.Size == 1 {
				return alone(c, i, r)
			}
			s, at := sliceElements(c), cursor(i)
			if s.reduceScatter(c, &at, r) {
				return true
			}
			return s.allgather(c, s.phases(), int(at), r)
		},
		Scratch: func(c *call) int64 {
			s := sliceElements(c)
			return s.scratch(c)
		},
		Phases: func(c *call) int {
			s := sliceElements(c)
			return max(1, 2*s.phases())
		},
		Messages: func(c *call) int64 { return 2 * radixExchangeMessages(c) },
	}
}

// Slices is the number of slices that groups of any size agree to cut a vector into, so that
// one rank of each can work on each.
type Slices int

// MostSlices returns how many a group can hold.
func MostSlices(ranks int, radices []int) Slices {
	return Slices(pattern.NewExchange(ranks, radices).VRanks)
}

// Cut returns where a slice lies in a vector.
func (n Slices) Cut(bytes, elem int64, slice int) (offset, size int64) {
	c := call{Bytes: bytes, Elem: elem}
	offset = sliceStart(&c, slice, int(n))
	return offset, sliceStart(&c, slice+1, int(n)) - offset
}

func (n Slices) of(c *call) slicing {
	s := sliceElements(c)
	s.slices = int(n)
	return s
}

// Holder returns the rank of a group that has a slice's sum between the halves.
func (n Slices) Holder(ranks int, radices []int, slice int) int {
	s := n.of(&call{Size: ranks, Radix: radices})
	return s.holder(slice * s.VRanks / s.slices)
}

// Held returns the slice that a rank has then, if any.
func (n Slices) Held(rank, ranks int, radices []int) (slice int, ok bool) {
	c := call{Rank: rank, Size: ranks, Radix: radices}
	s := n.of(&c)
	piece := s.piece()
	slice = s.firstSlice(piece)
	return slice, !s.surplus(&c) && slice < s.firstSlice(piece+1)
}

// Halves returns the reduce-scatter and the allgather of rabenseifner with radices, for two or more ranks.
// The first leaves each slice's sum in its holder's Out, and the second takes them from there.
func (n Slices) Halves() (scatter, gather *schedule.Algorithm) {
	scatter = radixRabenseifner()
	scatter.Messages = radixExchangeMessages
	scatter.Phases = func(c *call) int {
		s := newSlicing(c)
		return s.phases()
	}
	gather = new(*scatter)
	scatter.Round = func(c *call, i int, r *round) bool {
		s, at := n.of(c), cursor(i)
		return s.reduceScatter(c, &at, r) || at.here()
	}
	scatter.Scratch = func(c *call) int64 {
		s := n.of(c)
		return s.scratch(c)
	}
	gather.Scratch = nil
	gather.Round = func(c *call, i int, r *round) bool {
		s := n.of(c)
		return s.allgather(c, 0, i, r)
	}
	return scatter, gather
}
