package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

// binomialInTurn takes a child at a time whatever the size, as Open MPI does. That rules out shared memory.
func binomialInTurn(c *call, v, root int, hasOut bool) fanIn {
	f := newFanIn(c, pattern.LowBinomial(v, c.Size, nil), root, hasOut)
	f.inTurn = true
	return f
}

// OpenMPIReduce returns the reduce binomial as Open MPI times it, which folds each child's data before the next is due.
func OpenMPIReduce() *schedule.Algorithm {
	fan := func(c *call) fanIn { return binomialInTurn(c, relative(c), c.Root, c.Rank == c.Root) }
	return &schedule.Algorithm{
		Op: schedule.Reduce, Name: "binomial", Messages: treeEdges,
		Round: func(c *call, i int, r *round) bool {
			if c.Size == 1 {
				return alone(c, i, r)
			}
			f, at := fan(c), cursor(i)
			return f.round(c, &at, r) || f.Parent < 0 && at.here()
		},
		Scratch: func(c *call) int64 {
			f := fan(c)
			return f.scratch(c)
		},
	}
}

// OpenMPILinearReduce returns the reduce linear as Open MPI times it, which waits for one rank at a time at any size.
func OpenMPILinearReduce() *schedule.Algorithm {
	return &schedule.Algorithm{
		Op: schedule.Reduce, Name: "linear", KeepsOrder: true, Messages: treeEdges,
		Round: func(c *call, i int, r *round) bool {
			at := cursor(i)
			return linearReduce(c, c.Root, 1, &at, r)
		},
		Scratch: func(c *call) int64 { return linearScratch(c, c.Root) },
	}
}

// Nonoverlapping returns Open MPI's allreduce that is [OpenMPIReduce] to rank 0, and then a bcast.
func Nonoverlapping(bcast *schedule.Algorithm) *schedule.Algorithm {
	return &schedule.Algorithm{
		Op: schedule.Allreduce, Name: "nonoverlapping", Radix: bcast.Radix, Messages: twiceTreeEdges,
		Round: func(c *call, i int, r *round) bool {
			if c.Size == 1 {
				return alone(c, i, r)
			}
			f, at := binomialInTurn(c, c.Rank, 0, true), cursor(i)
			return f.round(c, &at, r) || bcast.Round(c, int(at), r)
		},
		Scratch: func(c *call) int64 {
			f := binomialInTurn(c, c.Rank, 0, true)
			return f.scratch(c)
		},
	}
}
