package coll

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/schedule"
)

// A hierarchical gather, scatter or allgather keeps blocks in the depth-first order of
// the hierarchy, where those that a leader stands for are side by side whatever the
// placement. Only the ranks that end with all blocks put them in rank order.

// staging returns the buffer in which the rank keeps blocks, and the position of the first.
func (o *Operation) staging(memberships []membership) (staging host.Buffer, first int32) {
	p, r := o.plan, &o.plan.request
	last := memberships[len(memberships)-1]
	first, end := last.Starts[last.index], last.Starts[last.index+1]
	if r.Op == schedule.Allgather || o.comm.index == 0 {
		first, end = 0, int32(p.group.size)
		if p.tree.inOrder && r.Root == 0 {
			if r.Op == schedule.Scatter {
				return o.In, 0
			}
			return o.Out, 0
		}
	}
	return o.sized(0, int64(end-first)*r.Bytes), first
}

// placeBlocks gives the subcollective in one of the rank's groups its buffers.
func (o *Operation) placeBlocks(s *engine.Subcollective, memberships []membership, step int) {
	at := memberships[step]
	if step == 0 && !holdsAll(s, at) && s.Algorithm.Op != schedule.Bcast {
		return // the rank's own block goes straight from or to the caller's buffer
	}
	staging, first := o.staging(memberships)
	if s.Algorithm.Op == schedule.Bcast {
		s.In, s.Out = host.Buffer{}, staging
		return
	}
	o.placeStretches(s, at, step, staging, first)
}

func holdsAll(s *engine.Subcollective, at membership) bool {
	return at.index == 0 || s.Algorithm.Op == schedule.Allgather
}

// placeStretches gives a gather, scatter or allgather its parts of a staging buffer.
func (o *Operation) placeStretches(s *engine.Subcollective, at membership, step int, staging host.Buffer, first int32) {
	block := o.plan.block()
	stretch := func(from, to int) host.Buffer {
		return staging.Slice(int64(at.Starts[from]-first)*block, int64(at.Starts[to]-at.Starts[from])*block)
	}
	own, all := &s.In, &s.Out
	if s.Algorithm.Op == schedule.Scatter {
		own, all = all, own
	}
	*all = (host.Buffer{})
	if holdsAll(s, at) {
		*all = stretch(0, len(at.Members))
	}
	if step > 0 {
		*own, s.Aliased = stretch(at.index, at.index+1), at.index == 0
	}
}

// placeReorder gives the reordering its buffers, and reports whether the rank has a part.
func (o *Operation) placeReorder(s *engine.Subcollective, memberships []membership) bool {
	r, rank := &o.plan.request, int(o.comm.index)
	if o.plan.tree.inOrder && r.Root == 0 {
		return false
	}
	if rank != 0 && r.Op != schedule.Allgather {
		return rank == r.Root
	}
	staging, _ := o.staging(memberships)
	if r.Op == schedule.Scatter {
		s.Out = staging
	} else {
		s.In = staging
	}
	return true
}

// reorderBatch bounds the steps of a round.
const reorderBatch = 1024

// reorder returns the algorithm that turns depth-first order into rank order, or back
// for a scatter, and carries the blocks between rank 0 and a root that is not.
func reorder(op schedule.Op, t *tree, root int) *schedule.Algorithm {
	batches, buffered := (len(t.Order)+reorderBatch-1)/reorderBatch, root != 0 && !t.inOrder
	stagingSpace, callerSpace, carryRound, firstBatch := schedule.In, schedule.Out, 0, 1
	if op == schedule.Scatter {
		stagingSpace = schedule.Out
		callerSpace = schedule.In
		carryRound = batches
		firstBatch = 0
	}
	return &schedule.Algorithm{
		Op: op, Name: "reorder",
		Scratch: func(c *schedule.Call) int64 {
			if buffered && c.Rank == root {
				return c.Bytes * int64(c.Size)
			}
			return 0
		},
		Round: func(c *schedule.Call, i int, r *schedule.Round) bool {
			remote := root != 0 && c.Rank == root
			staging := schedule.Region{Space: stagingSpace, Len: c.Bytes * int64(c.Size)}
			if remote && buffered {
				staging.Space = schedule.Scratch
			} else if remote {
				staging.Space = callerSpace
			}
			switch {
			case i > batches:
				return false
			case i != carryRound:
				if !t.inOrder && (root == 0 || remote) {
					permute(r, t.Order, i-firstBatch, staging, schedule.Region{Space: callerSpace}, c.Bytes)
				}
			case root == 0:
			case remote == (op == schedule.Scatter):
				r.Send(root-c.Rank, staging)
			default:
				r.Recv(root-c.Rank, staging)
			}
			return true
		},
	}
}

// permute copies one batch of blocks between the two orders, a run at a time.
func permute(r *schedule.Round, order []int32, batch int, staging, caller schedule.Region, block int64) {
	end := min((batch+1)*reorderBatch, len(order))
	for at := batch * reorderBatch; at < end; {
		run := 1
		for at+run < end && order[at+run] == order[at]+int32(run) {
			run++
		}
		from := staging.Slice(int64(at)*block, int64(run)*block)
		to := caller.Slice(int64(order[at])*block, int64(run)*block)
		if caller.Space == schedule.In {
			from, to = to, from
		}
		r.Copy(to, from)
		at += run
	}
}
