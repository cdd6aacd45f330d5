// Package algorithm holds the built-in collective algorithms. Those that bear Open
// MPI's names follow release 4.1 in their messages, order of posting, local copies
// and temporary buffers, so that measurements of it can calibrate the model.
//
// A Fallback for too few elements is Open MPI's choice, not a limit: such an
// algorithm still serves a short last segment, with empty messages.
package algorithm

import (
	"slices"

	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

type (
	call   = schedule.Call
	round  = schedule.Round
	region = schedule.Region
)

// All returns a fresh list of every flat algorithm.
func All() []*schedule.Algorithm {
	return slices.Concat(
		of(schedule.Barrier, barriers()),
		of(schedule.Bcast, bcasts()),
		of(schedule.Reduce, reduces()),
		of(schedule.Allreduce, allreduces()),
		of(schedule.Allgather, allgathers()),
		of(schedule.Alltoall, alltoalls()),
		of(schedule.Gather, gathers()),
		of(schedule.Scatter, scatters()),
		of(schedule.ReduceScatter, reduceScatters()),
		of(schedule.Scan, scans(false)),
		of(schedule.Exscan, scans(true)),
	)
}

func of(op schedule.Op, algorithms []*schedule.Algorithm) []*schedule.Algorithm {
	for _, a := range algorithms {
		a.Op = op
	}
	return algorithms
}

// cursor finds the part of an algorithm that a round belongs to. It starts as the round's number,
// and each part in turn uses up its own rounds.
type cursor int

// within reports whether the round is among the next n, and which of them.
func (at *cursor) within(n int) (int, bool) {
	i := int(*at)
	*at -= cursor(n)
	return i, i < n
}

// here reports whether the round is the next one.
func (at *cursor) here() bool {
	_, ok := at.within(1)
	return ok
}

// ahead returns the rank d places after the caller, going round; |d| is at most Size.
func ahead(c *call, d int) int { return pattern.Wrap(c.Rank+d, c.Size) }

// relative returns the caller's distance from the root.
func relative(c *call) int { return ahead(c, -c.Root) }

// absolute returns the rank at a distance from the root.
func absolute(c *call, v int) int { return pattern.Wrap(v+c.Root, c.Size) }

// radixOut returns the radices of the way down.
func radixOut(c *call) []int {
	if len(c.RadixOut) == 0 {
		return c.Radix
	}
	return c.RadixOut
}

func elements(c *call) int64 { return c.Bytes / c.Elem }

func scratch(off, n int64) region { return region{Space: schedule.Scratch, Off: off, Len: n} }

// swap posts a receive and then a send, as MPI_Sendrecv does.
func swap(r *round, peer int, send, into region) {
	r.Recv(peer, into)
	r.Send(peer, send)
}

// move and combine leave out steps that have nothing to do.
func move(r *round, dst, src region) {
	if dst.Len > 0 && dst != src {
		r.Copy(dst, src)
	}
}

func combine(r *round, dst, left, right region) {
	if dst.Len > 0 {
		r.Reduce(dst, left, right)
	}
}

// input is the caller's contribution, named so that an alias of Out compares equal to it.
func input(c *call) region {
	if c.InPlace {
		return c.Out()
	}
	return c.In()
}

// alone is the whole of a reduction over one rank.
func alone(c *call, i int, r *round) bool {
	if i == 0 {
		move(r, c.Out(), input(c))
	}
	return i == 0
}

func fewerElementsThanRanks(instead string) func(*call) (name, why string) {
	return func(c *call) (name, why string) {
		if elements(c) < int64(c.Size) {
			return instead, "there are fewer elements than ranks"
		}
		return "", ""
	}
}

func onePhase(*call) int  { return 1 }
func twoPhases(*call) int { return 2 }

func oneBuffer(c *call) int64  { return c.Bytes }
func twoBuffers(c *call) int64 { return 2 * c.Bytes }

// Message counts that several algorithms share.
func treeEdges(c *call) int64      { return int64(c.Size - 1) }
func twiceTreeEdges(c *call) int64 { return 2 * treeEdges(c) }
func allPairs(c *call) int64       { return int64(c.Size) * treeEdges(c) }

func doublingMessages(c *call) int64      { return exchangeMessages(c.Size, pattern.Binary()) }
func radixExchangeMessages(c *call) int64 { return exchangeMessages(c.Size, c.Radix) }

func exchangeMessages(n int, radices []int) int64 {
	x := pattern.NewExchange(n, radices)
	total := 2 * int64(x.Surplus)
	for i := range x.Rounds {
		total += int64(x.VRanks) * int64(x.Peers(0, i).Size-1)
	}
	return total
}

func bruckMessages(c *call) int64      { return disseminationMessages(c.Size, pattern.Binary()) }
func radixBruckMessages(c *call) int64 { return disseminationMessages(c.Size, c.Radix) }

func disseminationMessages(n int, radices []int) int64 {
	var total int64
	for i := range pattern.Depth(n, radices) {
		_, k := pattern.Stride(n, radices, i)
		total += int64(n) * int64(k-1)
	}
	return total
}
