package mpi

import "github.com/simrun/simrun/runtime/schedule"

// Barrier returns once every rank has called it.
func Barrier(c *Comm) error {
	return c.run(&collective{op: schedule.Barrier, in: bufferOf[byte](nil), out: bufferOf[byte](nil)})
}

// Bcast copies the root's buf to every other rank's.
func Bcast[T any](c *Comm, buf []T, root int) error {
	return c.run(&collective{op: schedule.Bcast, in: bufferOf[T](nil), out: bufferOf(buf), root: root})
}

// Reduce combines the ranks' in, element by element, into the root's out. Other
// ranks' out is ignored. In and out may be the same slice.
func Reduce[T any](c *Comm, in, out []T, op Operator, root int) error {
	return c.run(&collective{op: schedule.Reduce, in: bufferOf(in), out: bufferOf(out), operator: op, root: root})
}

// Allreduce is [Reduce] with the result, the same to the bit, on every rank.
func Allreduce[T any](c *Comm, in, out []T, op Operator) error {
	return c.run(&collective{op: schedule.Allreduce, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// Scan gives each rank the reduction over itself and all lower ranks. In and out may
// be the same slice.
func Scan[T any](c *Comm, in, out []T, op Operator) error {
	return c.run(&collective{op: schedule.Scan, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// Exscan is [Scan] over the lower ranks only. It leaves rank 0's out alone.
func Exscan[T any](c *Comm, in, out []T, op Operator) error {
	return c.run(&collective{op: schedule.Exscan, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// Gather lays the ranks' in end to end in the root's out. Other ranks' out is ignored.
func Gather[T any](c *Comm, in, out []T, root int) error {
	return c.run(&collective{op: schedule.Gather, in: bufferOf(in), out: bufferOf(out), root: root})
}

// Gatherv is [Gather] for blocks of any size, which only the root's layout describes.
func Gatherv[T any](c *Comm, in, out []T, layout Layout, root int) error {
	return c.run(&collective{op: schedule.Gather, in: bufferOf(in), out: bufferOf(out), outLayout: &layout, root: root})
}

// Scatter deals the root's in to the ranks in equal blocks. Other ranks' in is ignored.
func Scatter[T any](c *Comm, in, out []T, root int) error {
	return c.run(&collective{op: schedule.Scatter, in: bufferOf(in), out: bufferOf(out), root: root})
}

// Scatterv is [Scatter] for blocks of any size, which only the root's layout describes.
func Scatterv[T any](c *Comm, in []T, layout Layout, out []T, root int) error {
	return c.run(&collective{op: schedule.Scatter, in: bufferOf(in), inLayout: &layout, out: bufferOf(out), root: root})
}

// Allgather is [Gather] with the result on every rank.
func Allgather[T any](c *Comm, in, out []T) error {
	return c.run(&collective{op: schedule.Allgather, in: bufferOf(in), out: bufferOf(out)})
}

// Allgatherv is [Gatherv] with the result on every rank.
func Allgatherv[T any](c *Comm, in, out []T, layout Layout) error {
	return c.run(&collective{op: schedule.Allgather, in: bufferOf(in), out: bufferOf(out), outLayout: &layout})
}

// Alltoall sends block j of rank i's in to block i of rank j's out.
func Alltoall[T any](c *Comm, in, out []T) error {
	return c.run(&collective{op: schedule.Alltoall, in: bufferOf(in), out: bufferOf(out)})
}

// Alltoallv is [Alltoall] for blocks of any size.
func Alltoallv[T any](c *Comm, in []T, inLayout Layout, out []T, outLayout Layout) error {
	return c.run(&collective{
		op: schedule.Alltoall, in: bufferOf(in), inLayout: &inLayout, out: bufferOf(out), outLayout: &outLayout,
	})
}

// ReduceScatter reduces the ranks' in, and deals the result out in equal blocks.
func ReduceScatter[T any](c *Comm, in, out []T, op Operator) error {
	return c.run(&collective{op: schedule.ReduceScatter, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// ReduceScatterv is [ReduceScatter] for blocks of the given counts.
func ReduceScatterv[T any](c *Comm, in []T, counts []int, out []T, op Operator) error {
	return c.run(&collective{
		op: schedule.ReduceScatter, in: bufferOf(in), inLayout: &Layout{Counts: counts}, out: bufferOf(out), operator: op,
	})
}
