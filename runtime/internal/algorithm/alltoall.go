package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

func alltoalls() []*schedule.Algorithm {
	return []*schedule.Algorithm{
		{
			Name: "linear", Summary: "all receives and sends are posted at once",
			Round: linearAlltoall, Messages: allPairs, UnequalBlocks: true, AdjacentBlocks: true,
		},
		{
			Name: "pairwise", Summary: "round i sends to the rank i ahead",
			Round: pairwiseAlltoall, Messages: allPairs, UnequalBlocks: true, AdjacentBlocks: true,
		},
		{
			Name: "bruck", Summary: "blocks travel together, one digit of their distance in each round",
			Round: bruckAlltoall, Radix: schedule.PerRound, Messages: radixBruckMessages,
			Scratch: func(c *call) int64 { return 2 * inRow(c).all().Len },
		},
	}
}

func linearAlltoall(c *call, i int, r *round) bool {
	if i > 0 {
		return false
	}
	move(r, c.OutBlock(c.Rank), c.InBlock(c.Rank))
	for d := 1; d < c.Size; d++ {
		from := ahead(c, d)
		r.Recv(from, c.OutBlock(from))
	}
	for d := 1; d < c.Size; d++ {
		to := ahead(c, -d)
		r.Send(to, c.InBlock(to))
	}
	return true
}

func pairwiseAlltoall(c *call, i int, r *round) bool {
	if d := i + 1; d < c.Size {
		from, to := ahead(c, -d), ahead(c, d)
		r.Recv(from, c.OutBlock(from))
		r.Send(to, c.InBlock(to))
	} else if d == c.Size {
		move(r, c.OutBlock(c.Rank), c.InBlock(c.Rank))
	}
	return i < c.Size
}

// bruckAlltoall keeps at place d of Scratch the block whose whole journey is d ranks
// long. Parcels are packed behind those places, and arrive in Out.
func bruckAlltoall(c *call, i int, r *round) bool {
	rounds := pattern.Depth(c.Size, c.Radix)
	switch {
	case i > rounds:
		return false
	case i == 0:
		inRow(c).rotate(c.Rank, r)
	default:
		unpackParcels(c, i-1, r)
	}
	if i < rounds {
		sendParcels(c, i, r)
		return true
	}
	for d := range c.Size {
		move(r, c.OutBlock(ahead(c, -d)), c.Scratch(d))
	}
	return true
}

// placesFrom returns the run of at most stride places that starts at d.
func placesFrom(c *call, d, stride int) region {
	return scratch(int64(d)*c.Bytes, int64(min(stride, c.Size-d))*c.Bytes)
}

func sendParcels(c *call, step int, r *round) {
	stride, k := pattern.Stride(c.Size, c.Radix, step)
	packing, packed := scratch(int64(c.Size)*c.Bytes, 0), int64(0)
	for digit := 1; digit < k; digit++ {
		start := packed
		for d := digit * stride; d < c.Size; d += k * stride {
			run := placesFrom(c, d, stride)
			move(r, packing.Slice(packed, run.Len), run)
			packed += run.Len
		}
		r.Recv(ahead(c, -digit*stride), c.Out().Slice(start, packed-start))
		r.Send(ahead(c, digit*stride), packing.Slice(start, packed-start))
	}
}

func unpackParcels(c *call, step int, r *round) {
	stride, k := pattern.Stride(c.Size, c.Radix, step)
	var unpacked int64
	for digit := 1; digit < k; digit++ {
		for d := digit * stride; d < c.Size; d += k * stride {
			run := placesFrom(c, d, stride)
			move(r, run, c.Out().Slice(unpacked, run.Len))
			unpacked += run.Len
		}
	}
}
