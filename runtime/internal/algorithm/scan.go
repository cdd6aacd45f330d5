package algorithm

import "github.com/simrun/simrun/runtime/schedule"

// scans returns the prefix reductions. An exclusive one leaves rank 0's Out alone.
func scans(exclusive bool) []*schedule.Algorithm {
	linear := linearScan
	if exclusive {
		linear = linearExscan
	}
	return []*schedule.Algorithm{
		{
			Name: "linear", Summary: "the running sum passes from rank to rank",
			Round: linear, Scratch: oneBuffer, Messages: treeEdges, KeepsOrder: true,
		},
		{
			Name: "recursive_doubling", Summary: "pairs swap their blocks' sums at doubling distances",
			Round:   func(c *call, i int, r *round) bool { return doublingScan(c, exclusive, i, r) },
			Scratch: twoBuffers, Messages: bruckMessages, KeepsOrder: true,
		},
	}
}

func linearScan(c *call, i int, r *round) bool {
	at := cursor(i)
	if i == 0 {
		move(r, c.Out(), input(c))
	}
	if c.Rank > 0 && at.here() {
		r.Recv(c.Rank-1, c.Scratch(0))
		return true
	}
	if !at.here() {
		return false
	}
	if c.Rank > 0 {
		combine(r, c.Out(), c.Scratch(0), c.Out())
	}
	if c.Rank < c.Size-1 {
		r.Send(c.Rank+1, c.Out())
	}
	return true
}

func linearExscan(c *call, i int, r *round) bool {
	switch passesOn := c.Rank < c.Size-1; {
	case i == 0 && c.Rank > 0:
		if passesOn {
			move(r, c.Scratch(0), c.In())
		}
		r.Recv(c.Rank-1, c.Out())
	case i == 0 && passesOn:
		r.Send(1, c.In())
	case i == 1 && passesOn && c.Rank > 0:
		combine(r, c.Scratch(0), c.Out(), c.Scratch(0))
		r.Send(c.Rank+1, c.Scratch(0))
	default:
		return false
	}
	return true
}

// doublingScan keeps the sum of the rank's aligned block beside its prefix. A block
// that the last rank cuts short has a wrong sum, but no rank above it to need one.
func doublingScan(c *call, exclusive bool, i int, r *round) bool {
	blockSum, landing, at := c.Scratch(0), c.Scratch(1), cursor(i)
	if i == 0 {
		move(r, blockSum, c.In())
		if !exclusive {
			move(r, c.Out(), input(c))
		}
	}
	for distance := 1; distance < c.Size; distance *= 2 {
		partner := c.Rank ^ distance
		if partner >= c.Size {
			continue
		}
		if at.here() {
			swap(r, partner, blockSum, landing)
			return true
		}
		if at > 0 {
			continue
		}
		if partner > c.Rank {
			combine(r, blockSum, blockSum, landing)
			continue
		}
		combine(r, blockSum, landing, blockSum)
		if first := c.Rank&(distance-1) == 0; exclusive && first {
			move(r, c.Out(), landing)
		} else {
			combine(r, c.Out(), landing, c.Out())
		}
	}
	return at.here()
}
