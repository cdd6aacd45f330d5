package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

func reduces() []*schedule.Algorithm {
	return []*schedule.Algorithm{
		{
			Name: "linear", Summary: "everyone sends to the root", KeepsOrder: true,
			Round: func(c *call, i int, r *round) bool {
				at := cursor(i)
				return linearReduce(c, c.Root, linearBatch(c), &at, r)
			},
			Scratch: func(c *call) int64 { return linearScratch(c, c.Root) },
			Phases:  onePhase, Messages: treeEdges,
		},
		treeReduce("chain", "up several chains of consecutive ranks", pattern.Chains, schedule.Chains),
		treeReduce("pipeline", "up one chain", pattern.Line, schedule.NoRadix),
		treeReduce("binary_tree", "up a binary tree", pattern.Dealt, schedule.NoRadix),
		treeReduce("binomial", "up a binomial tree", pattern.LowBinomial, schedule.NoRadix),
		{
			Name: "in_order_binary", Summary: "up a binary tree in rank order to the last rank, then to the root",
			Round: inOrderReduce, KeepsOrder: true, Phases: twoPhases,
			Scratch: func(c *call) int64 {
				f := inOrderFanIn(c)
				return f.scratch(c)
			},
			Messages: func(c *call) int64 { return treeEdges(c) + int64(min(1, c.Size-1-c.Root)) },
		},
		{
			Name: "rabenseifner", Summary: "a recursive-halving reduce-scatter, then a binomial gather",
			Round: rabenseifnerReduce, Fallback: fewerElementsThanVRanks,
			Scratch: func(c *call) int64 {
				if c.Rank == c.Root {
					return oneBuffer(c)
				}
				return twoBuffers(c)
			},
			Messages: func(c *call) int64 { return doublingMessages(c) + treeEdges(c) },
		},
		treeReduce("kary", "up a k-ary heap", pattern.Heap, schedule.PerRound),
		treeReduce("knomial", "up a k-nomial tree", pattern.Knomial, schedule.PerRound),
	}
}

func treeReduce(name, summary string, tree pattern.Tree, radix schedule.RadixUse) *schedule.Algorithm {
	return &schedule.Algorithm{
		Name: name, Summary: summary, Radix: radix, Phases: onePhase, Messages: treeEdges,
		Round: func(c *call, i int, r *round) bool {
			if c.Size == 1 {
				return alone(c, i, r)
			}
			f := newFanIn(c, tree(relative(c), c.Size, c.Radix), c.Root, c.Rank == c.Root)
			at := cursor(i)
			return f.round(c, &at, r) || f.Parent < 0 && at.here()
		},
		Scratch: func(c *call) int64 {
			f := newFanIn(c, tree(relative(c), c.Size, c.Radix), c.Root, c.Rank == c.Root)
			return f.scratch(c)
		},
	}
}

func inOrderFanIn(c *call) fanIn {
	f := newFanIn(c, pattern.InOrder(c.Rank, c.Size, nil), 0, c.Rank == c.Root)
	f.descending = true
	return f
}

func inOrderReduce(c *call, i int, r *round) bool {
	if c.Size == 1 {
		return alone(c, i, r)
	}
	f, at, last := inOrderFanIn(c), cursor(i), c.Size-1
	if f.round(c, &at, r) {
		return true
	}
	r.Phase = 1
	switch {
	case !at.here(), c.Rank != last && c.Rank != c.Root:
		return false
	case c.Rank != last:
		r.Recv(last, c.Out())
	case c.Rank != c.Root:
		r.Send(c.Root, f.sum)
	}
	return true
}

// linearSum is where the root of a linear reduce builds the result, and the first
// stretch of scratch that this leaves free.
func linearSum(c *call) (sum region, free int) {
	if c.InPlace {
		return c.Scratch(0), 1
	}
	return c.Out(), 0
}

func linearScratch(c *call, root int) int64 {
	if c.Rank != root {
		return 0
	}
	_, buffers := linearSum(c)
	if c.Bytes > schedule.MaxPhaseBytes {
		return int64(buffers+1) * c.Bytes
	}
	return int64(buffers+c.Size-1) * c.Bytes
}

// linearBatch takes large data from one rank at a time, and small data from all at once.
func linearBatch(c *call) int {
	if c.Bytes > schedule.MaxPhaseBytes {
		return 1
	}
	return c.Size
}

// linearReduce folds from the last rank down to the first. A batch, which is one rank or all, is received in each round.
func linearReduce(c *call, root, batch int, at *cursor, r *round) bool {
	if c.Rank != root {
		ok := at.here()
		if ok {
			r.Send(root, c.In())
		}
		return ok
	}
	i, ok := at.within(c.Size/batch + 1)
	if !ok {
		return false
	}
	last := c.Size - 1
	sum, free := linearSum(c)
	operand := func(rank int) region {
		switch rank {
		case root:
			return c.In()
		case last:
			return sum
		default:
			return c.Scratch(free + min(rank, batch-1))
		}
	}
	next := last - i*batch
	for rank := min(next+batch, last); rank > next; rank-- {
		if rank == last {
			move(r, sum, operand(rank))
		} else {
			combine(r, sum, operand(rank), sum)
		}
	}
	for rank := next; rank > next-batch && rank >= 0; rank-- {
		if rank != root {
			r.Recv(rank, operand(rank))
		}
	}
	if next < 0 {
		move(r, c.Out(), sum)
	}
	return true
}
