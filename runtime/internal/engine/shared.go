package engine

import (
	"github.com/simrun/simrun/hw/host"
)

// advance is the shared-memory engine. It cuts the message into fragments, and runs
// the whole algorithm on each in turn; a writer runs ahead as far as the banks allow.
func (g *Ring) advance(r *Rank, t *Task, s *Subcollective) (done bool, err error) {
	if s.Algorithm.Slices {
		return g.advanceSlices(r, t, s)
	}
	if g.wait == forTime {
		g.wait, g.long.fragment = forNothing, 0
		return true, nil
	}
	total, in, out := s.Call.Bytes, s.In, s.Out
	size := g.Banks.Capacity(int(g.Index))
	singleCopy := g.UserBuffers && total > size
	if singleCopy || total <= size {
		size = total
	} else {
		size -= size % s.Call.Elem
	}
	t.ring = g
	for {
		if g.wait == forDrain && !g.await(r, forDrain) {
			return false, nil
		}
		offset := g.fragment() * size
		s.Call.Bytes = min(size, total-offset)
		s.In, s.Out = Window(in, offset, s.Call.Bytes), Window(out, offset, s.Call.Bytes)
		if t.round == 0 {
			r.fitScratch(t, s)
		}
		done, err = g.rounds(r, t, s, total, singleCopy)
		if !done {
			return false, err
		}
		next := g.ticket - uint64(g.phase) + uint64(s.Algorithm.Phases(&s.Call))
		left := total - offset - s.Call.Bytes
		if left > 0 && !g.Banks.Pipeline {
			next = (next + uint64(g.Banks.Buffers) - 1) &^ uint64(g.Banks.Buffers-1)
			g.wait = forDrain
		}
		t.round, g.phase = 0, 0
		g.release(r, next)
		if left == 0 {
			if offset > 0 {
				g.long.fragment = 0
			}
			return true, nil
		}
		g.extend().fragment++
		if s.SkipLaps && g.skipLaps(r, (left+size-1)/size) {
			return false, nil
		}
	}
}

// Window returns a part of a buffer that this rank may not have.
func Window(b host.Buffer, offset, n int64) host.Buffer {
	if b.Len() == 0 {
		return b
	}
	return b.Slice(offset, n)
}
