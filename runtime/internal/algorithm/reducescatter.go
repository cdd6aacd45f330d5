package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

// The blocks of a reduce-scatter always lie end to end.
func reduceScatters() []*schedule.Algorithm {
	return []*schedule.Algorithm{
		{
			Name: "recursive_halving", Summary: "pairs swap half of what is left, at halving distances",
			Round: halvingReduceScatter, Messages: doublingMessages, UnequalBlocks: true, AdjacentBlocks: true,
			Scratch: func(c *call) int64 { return 2 * inRow(c).start(c.Size) },
		},
		{
			Name: "ring", Summary: "each block's sum goes round a ring",
			Round: ringReduceScatter, Messages: allPairs, UnequalBlocks: true, AdjacentBlocks: true,
			Scratch: func(c *call) int64 {
				if c.InBlocks != nil {
					return 2 * inRow(c).start(c.Size)
				}
				return int64(c.Size+2) * c.Bytes
			},
		},
		{
			Name: "pairwise", Summary: "round i sends its block to the rank i ahead",
			Round: pairwiseReduceScatter, Scratch: twoBuffers, Messages: allPairs,
			KeepsOrder: true, UnequalBlocks: true, AdjacentBlocks: true,
		},
		{
			Name: "exchange", Summary: "circles of k ranks divide what is left among them, digit by digit",
			Round: exchangeReduceScatter, Radix: schedule.PerRound, Slices: true,
			KeepsOrder: true, UnequalBlocks: true, AdjacentBlocks: true,
			Scratch: func(c *call) int64 {
				s := sliceBlocks(c)
				return s.scratch(c)
			},
			Phases: func(c *call) int {
				s := newSlicing(c)
				return s.phases() + 1
			},
			Messages: func(c *call) int64 { return radixExchangeMessages(c) + treeEdges(c) },
		},
	}
}

// sumsRow is a copy of the input at the start of Scratch, in which sums build up.
func sumsRow(c *call) row {
	w := inRow(c)
	w.space = schedule.Scratch
	return w
}

// behind is the place of some blocks in a second such row.
func (w row) behind(blocks region) region { return blocks.Slice(w.start(w.n), blocks.Len) }

// halvingReduceScatter lets the higher of two mates go on, and sends nothing empty.
func halvingReduceScatter(c *call, i int, r *round) bool {
	x := pattern.NewExchange(c.Size, pattern.Binary())
	w := sumsRow(c)
	at := cursor(i)
	vrank, mate := x.VRank(c.Rank)
	if w.all().Len == 0 {
		return false
	}
	if i == 0 {
		move(r, w.all(), inRow(c).all())
	}
	if mate > c.Rank {
		return (i == 0 || c.Bytes > 0) && delegate(x, mate, w.all(), c.Out(), i, r)
	}
	if mate >= 0 && at.here() {
		r.Recv(mate, w.behind(w.all()))
		return true
	}
	step := int(at)
	if step > x.Rounds {
		return false
	}
	// part is the blocks of the aligned run of virtual ranks that holds the given one.
	part := func(vrank, width int) region {
		first := vrank &^ (width - 1)
		return w.span(x.First(first), x.First(first+width))
	}
	width := x.VRanks >> step
	if kept := part(vrank, width); i > 0 {
		combine(r, kept, w.behind(kept), kept)
	}
	width /= 2
	if width > 0 {
		partner := x.Last(vrank ^ width)
		recvAny(r, partner, w.behind(part(vrank, width)))
		sendAny(r, partner, part(vrank^width, width))
		return true
	}
	move(r, c.Out(), w.span(c.Rank, c.Rank+1))
	if mate >= 0 {
		sendAny(r, mate, w.span(mate, mate+1))
	}
	return true
}

func ringReduceScatter(c *call, i int, r *round) bool {
	if i >= c.Size {
		return false
	}
	w := sumsRow(c)
	landing := func(step int) region {
		if c.InBlocks == nil {
			return c.Scratch(c.Size + step%2)
		}
		block := ahead(c, -step-2)
		return w.behind(w.span(block, block+1))
	}
	block, last := ahead(c, -i-1), i == c.Size-1
	sum := w.span(block, block+1)
	if i == 0 {
		move(r, w.all(), inRow(c).all())
	}
	if !last {
		r.Recv(ahead(c, -1), landing(i))
	}
	if i > 0 {
		combine(r, sum, landing(i-1), sum)
	}
	if last {
		move(r, c.Out(), sum)
	} else {
		r.Send(ahead(c, 1), sum)
	}
	return true
}

// pairwiseReduceScatter hears from the lower ranks downwards, and then from the
// higher ones downwards. So it builds two sums from the right, and joins them.
func pairwiseReduceScatter(c *call, i int, r *round) bool {
	if i >= c.Size {
		return false
	}
	low := c.Out()
	high := c.Scratch(1)
	landing := c.Scratch(0)
	last := c.Size - 1
	switch from := ahead(c, -i); {
	case i == 0:
		move(r, low, c.InBlock(c.Rank))
	case from < c.Rank:
		combine(r, low, landing, low)
	case from < last:
		combine(r, high, landing, high)
	}
	if i < last {
		from, to := ahead(c, -i-1), ahead(c, i+1)
		if from == last {
			landing = high
		}
		r.Recv(from, landing)
		r.Send(to, c.InBlock(to))
	} else if c.Rank < last {
		combine(r, low, low, high)
	}
	return true
}

// sliceBlocks builds the sums in Scratch, which has room for just those that the rank folds.
func sliceBlocks(c *call) slicing {
	s := newSlicing(c)
	s.blocks = inRow(c)
	folded := s.whole(c)
	if s.mate < 0 && s.Rounds > 0 {
		first := s.circle(0)
		folded = s.part(c, &first, first.Own)
	}
	s.sums, s.landings = scratch(-folded.off, 0), scratch(folded.len, 0)
	return s
}

// exchangeReduceScatter ends with a round that takes each block from its holder to its owner.
func exchangeReduceScatter(c *call, i int, r *round) bool {
	s, at := sliceBlocks(c), cursor(i)
	if s.reduceScatter(c, &at, r) {
		return true
	}
	if !at.here() {
		return false
	}
	r.Phase = s.phases()
	block := func(rank int) stretch {
		b := s.blocks.span(rank, rank+1)
		return stretch{b.Off, b.Len}
	}
	sums := s.held(c, s.Rounds)
	if holder := s.holder(s.vrank); holder == c.Rank {
		move(r, c.Out(), block(c.Rank).of(sums))
	} else {
		recvSlice(r, holder, c.Out(), block(c.Rank))
	}
	if s.surplus(c) {
		return true
	}
	piece := s.piece()
	for owner := s.First(piece); owner <= s.Last(piece); owner++ {
		if owner != c.Rank {
			sendSlice(r, owner, sums, block(owner))
		}
	}
	return true
}
