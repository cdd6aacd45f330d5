package mpi

import "github.com/simrun/simrun/runtime/schedule"

// Ibarrier starts a [Barrier].
func Ibarrier(c *Comm) *Request {
	return c.start(&collective{op: schedule.Barrier, in: bufferOf[byte](nil), out: bufferOf[byte](nil)})
}

// Ibcast starts a [Bcast].
func Ibcast[T any](c *Comm, buf []T, root int) *Request {
	return c.start(&collective{op: schedule.Bcast, in: bufferOf[T](nil), out: bufferOf(buf), root: root})
}

// Ireduce starts a [Reduce].
func Ireduce[T any](c *Comm, in, out []T, op Operator, root int) *Request {
	return c.start(&collective{op: schedule.Reduce, in: bufferOf(in), out: bufferOf(out), operator: op, root: root})
}

// Iallreduce starts an [Allreduce].
func Iallreduce[T any](c *Comm, in, out []T, op Operator) *Request {
	return c.start(&collective{op: schedule.Allreduce, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// Iscan starts a [Scan].
func Iscan[T any](c *Comm, in, out []T, op Operator) *Request {
	return c.start(&collective{op: schedule.Scan, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// Iexscan starts an [Exscan].
func Iexscan[T any](c *Comm, in, out []T, op Operator) *Request {
	return c.start(&collective{op: schedule.Exscan, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// Igather starts a [Gather].
func Igather[T any](c *Comm, in, out []T, root int) *Request {
	return c.start(&collective{op: schedule.Gather, in: bufferOf(in), out: bufferOf(out), root: root})
}

// Igatherv starts a [Gatherv].
func Igatherv[T any](c *Comm, in, out []T, layout Layout, root int) *Request {
	return c.start(&collective{op: schedule.Gather, in: bufferOf(in), out: bufferOf(out), outLayout: &layout, root: root})
}

// Iscatter starts a [Scatter].
func Iscatter[T any](c *Comm, in, out []T, root int) *Request {
	return c.start(&collective{op: schedule.Scatter, in: bufferOf(in), out: bufferOf(out), root: root})
}

// Iscatterv starts a [Scatterv].
func Iscatterv[T any](c *Comm, in []T, layout Layout, out []T, root int) *Request {
	return c.start(&collective{op: schedule.Scatter, in: bufferOf(in), inLayout: &layout, out: bufferOf(out), root: root})
}

// Iallgather starts an [Allgather].
func Iallgather[T any](c *Comm, in, out []T) *Request {
	return c.start(&collective{op: schedule.Allgather, in: bufferOf(in), out: bufferOf(out)})
}

// Iallgatherv starts an [Allgatherv].
func Iallgatherv[T any](c *Comm, in, out []T, layout Layout) *Request {
	return c.start(&collective{op: schedule.Allgather, in: bufferOf(in), out: bufferOf(out), outLayout: &layout})
}

// Ialltoall starts an [Alltoall].
func Ialltoall[T any](c *Comm, in, out []T) *Request {
	return c.start(&collective{op: schedule.Alltoall, in: bufferOf(in), out: bufferOf(out)})
}

// Ialltoallv starts an [Alltoallv].
func Ialltoallv[T any](c *Comm, in []T, inLayout Layout, out []T, outLayout Layout) *Request {
	return c.start(&collective{
		op: schedule.Alltoall, in: bufferOf(in), inLayout: &inLayout, out: bufferOf(out), outLayout: &outLayout,
	})
}

// IreduceScatter starts a [ReduceScatter].
func IreduceScatter[T any](c *Comm, in, out []T, op Operator) *Request {
	return c.start(&collective{op: schedule.ReduceScatter, in: bufferOf(in), out: bufferOf(out), operator: op})
}

// IreduceScatterv starts a [ReduceScatterv].
func IreduceScatterv[T any](c *Comm, in []T, counts []int, out []T, op Operator) *Request {
	return c.start(&collective{
		op: schedule.ReduceScatter, in: bufferOf(in), inLayout: &Layout{Counts: counts}, out: bufferOf(out), operator: op,
	})
}
