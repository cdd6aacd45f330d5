package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

func allgathers() []*schedule.Algorithm {
	return []*schedule.Algorithm{
		{
			Name: "bruck", Summary: "round i fetches all that the rank 2^i ahead has",
			Round: bruckAllgather, Messages: bruckMessages, AdjacentBlocks: true,
			Scratch: func(c *call) int64 { return scratchNeeded(outRow(c).rotated(c.Rank, c.Size, true)) },
		},
		{
			Name: "recursive_doubling", Summary: "pairs swap all they have at doubling distances",
			Round:    func(c *call, i int, r *round) bool { return exchangeAllgather(c, pattern.Binary(), i, r) },
			Messages: doublingMessages, AdjacentBlocks: true,
			Fallback: func(c *call) (name, why string) {
				if c.Size&(c.Size-1) != 0 {
					return "bruck", "the number of ranks is no power of two"
				}
				return "", ""
			},
		},
		{
			Name: "ring", Summary: "each block goes round a ring",
			Round: ringAllgather, Messages: allPairs, UnequalBlocks: true, AdjacentBlocks: true,
		},
		{
			Name: "neighbor", Summary: "ranks swap two blocks with their left and right neighbours in turn",
			Round: neighborAllgather, AdjacentBlocks: true,
			Messages: func(c *call) int64 { return int64(c.Size) * int64(c.Size/2) },
			Fallback: func(c *call) (name, why string) {
				if c.Size%2 != 0 {
					return "ring", "the number of ranks is odd"
				}
				return "", ""
			},
		},
		{
			Name: "exchange", Summary: "circles of k ranks share all they have, digit by digit",
			Round: func(c *call, i int, r *round) bool { return exchangeAllgather(c, c.Radix, i, r) },
			Radix: schedule.PerRound, Messages: radixExchangeMessages, AdjacentBlocks: true,
			Phases: radixExchangePhases, Slices: true,
		},
	}
}

func bruckAllgather(c *call, i int, r *round) bool {
	w := outRow(c)
	have := w.rotated(c.Rank, c.Size, true)
	if i == 0 {
		move(r, have.Slice(0, c.Bytes), c.In())
	}
	rounds := pattern.Depth(c.Size, pattern.Binary())
	switch {
	case i < rounds:
		distance := 1 << i
		from, count := ahead(c, distance), min(distance, c.Size-distance)
		r.Recv(from, have.Slice(w.run(c.Rank, distance), w.run(from, count)))
		r.Send(ahead(c, -distance), have.Slice(0, w.run(c.Rank, count)))
	case i == rounds && c.Rank != 0:
		w.unrotate(c.Rank, r)
	default:
		return i == 0
	}
	return true
}

func ringAllgather(c *call, i int, r *round) bool {
	if i == 0 {
		move(r, c.OutBlock(c.Rank), c.In())
	}
	if i >= c.Size-1 {
		return i == 0
	}
	r.Recv(ahead(c, -1), c.OutBlock(ahead(c, -i-1)))
	r.Send(ahead(c, 1), c.OutBlock(ahead(c, -i)))
	return true
}

func neighborAllgather(c *call, i int, r *round) bool {
	if i >= c.Size/2 {
		return false
	}
	if i == 0 {
		move(r, c.OutBlock(c.Rank), c.In())
		swap(r, c.Rank^1, c.OutBlock(c.Rank), c.OutBlock(c.Rank^1))
		return true
	}
	// Each round brings the next pair of blocks from the side that it faces.
	side := 1 - 2*((c.Rank+i)%2)
	in := pattern.Wrap(c.Rank&^1+side*2*((i+1)/2), c.Size)
	out := pattern.Wrap(c.Rank&^1-side*2*(i/2), c.Size)
	w := outRow(c)
	swap(r, ahead(c, side), w.span(out, out+2), w.span(in, in+2))
	return true
}

func exchangeAllgather(c *call, radices []int, i int, r *round) bool {
	x, w, at := pattern.NewExchange(c.Size, radices), outRow(c), cursor(i)
	vrank, mate := x.VRank(c.Rank)
	if mate >= 0 && mate < c.Rank {
		if i > 0 {
			return delegate(x, mate, region{}, w.all(), i, r)
		}
		r.SendSlice(mate, c.In(), w.start(c.Rank))
		return true
	}
	if i == 0 {
		move(r, c.OutBlock(c.Rank), c.In())
	}
	if mate >= 0 && at.here() {
		r.RecvSlice(mate, c.OutBlock(mate), w.start(mate))
		return true
	}
	step, meeting := at.within(x.Rounds)
	r.Phase = phaseOf(x, step)
	switch {
	case meeting:
		peers := x.Peers(vrank, step)
		offset := vrank % peers.Stride
		known := func(member int) region {
			first := peers.Member(member) - offset
			return w.span(x.First(first), x.First(first+peers.Stride))
		}
		for d := 1; d < peers.Size; d++ {
			member := peers.After(-d)
			theirs := known(member)
			r.RecvSlice(x.First(peers.Member(member)), theirs, theirs.Off)
		}
		sendRound(x, peers, known(peers.Own), known(peers.Own).Off, r)
	case mate >= 0 && at.here():
		r.Send(mate, w.all())
	default:
		return i == 0
	}
	return true
}
