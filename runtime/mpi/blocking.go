package mpi

// Barrier returns once every rank has called it.
func Barrier(c *Comm) error { return finish(Ibarrier(c)) }

// Bcast copies the root's buf to every other rank's.
func Bcast[T any](c *Comm, buf []T, root int) error { return finish(Ibcast(c, buf, root)) }

// Reduce combines the ranks' in, element by element, into the root's out. Other
// ranks' out is ignored. In and out may be the same slice.
func Reduce[T any](c *Comm, in, out []T, op Operator, root int) error {
	return finish(Ireduce(c, in, out, op, root))
}

// Allreduce is [Reduce] with the result, the same to the bit, on every rank.
func Allreduce[T any](c *Comm, in, out []T, op Operator) error {
	return finish(Iallreduce(c, in, out, op))
}

// Scan gives each rank the reduction over itself and all lower ranks. In and out may
// be the same slice.
func Scan[T any](c *Comm, in, out []T, op Operator) error { return finish(Iscan(c, in, out, op)) }

// Exscan is [Scan] over the lower ranks only. It leaves rank 0's out alone.
func Exscan[T any](c *Comm, in, out []T, op Operator) error { return finish(Iexscan(c, in, out, op)) }

// Gather lays the ranks' in end to end in the root's out. Other ranks' out is ignored.
func Gather[T any](c *Comm, in, out []T, root int) error { return finish(Igather(c, in, out, root)) }

// Gatherv is [Gather] for blocks of any size, which only the root's layout describes.
func Gatherv[T any](c *Comm, in, out []T, layout Layout, root int) error {
	return finish(Igatherv(c, in, out, layout, root))
}

// Scatter deals the root's in to the ranks in equal blocks. Other ranks' in is ignored.
func Scatter[T any](c *Comm, in, out []T, root int) error { return finish(Iscatter(c, in, out, root)) }

// Scatterv is [Scatter] for blocks of any size, which only the root's layout describes.
func Scatterv[T any](c *Comm, in []T, layout Layout, out []T, root int) error {
	return finish(Iscatterv(c, in, layout, out, root))
}

// Allgather is [Gather] with the result on every rank.
func Allgather[T any](c *Comm, in, out []T) error { return finish(Iallgather(c, in, out)) }

// Allgatherv is [Gatherv] with the result on every rank.
func Allgatherv[T any](c *Comm, in, out []T, layout Layout) error {
	return finish(Iallgatherv(c, in, out, layout))
}

// Alltoall sends block j of rank i's in to block i of rank j's out.
func Alltoall[T any](c *Comm, in, out []T) error { return finish(Ialltoall(c, in, out)) }

// Alltoallv is [Alltoall] for blocks of any size.
func Alltoallv[T any](c *Comm, in []T, inLayout Layout, out []T, outLayout Layout) error {
	return finish(Ialltoallv(c, in, inLayout, out, outLayout))
}

// ReduceScatter reduces the ranks' in, and deals the result out in equal blocks.
func ReduceScatter[T any](c *Comm, in, out []T, op Operator) error {
	return finish(IreduceScatter(c, in, out, op))
}

// ReduceScatterv is [ReduceScatter] for blocks of the given counts.
func ReduceScatterv[T any](c *Comm, in []T, counts []int, out []T, op Operator) error {
	return finish(IreduceScatterv(c, in, counts, out, op))
}

// finish waits for a request that the program has not seen.
func finish(r *Request) error {
	_, err := r.Wait()
	if r.operation != nil {
		r.comm.process.requests.spare = r
	}
	return err
}
