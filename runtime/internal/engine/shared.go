package engine

import (
	"github.com/simrun/simrun/hw/host"
)

// advance is the shared-memory engine. It cuts the message into fragments, and runs
// the whole algorithm on each in turn; a writer runs ahead as far as the banks allow.
func (g *Ring) advance(r *Rank, t *Task, s *Stage) (done bool, err error) {
	if g.wait == forTime {
		g.wait, g.fragment = forNothing, 0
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
		offset := int64(g.fragment) * size
		s.Call.Bytes = min(size, total-offset)
		s.In, s.Out = Window(in, offset, s.Call.Bytes), Window(out, offset, s.Call.Bytes)
		if t.round == 0 {
			r.fitScratch(t, s)
		}
		if done, err = g.rounds(r, t, s, total, singleCopy); !done {
			return false, err
		}
		g.fragment++
		next := g.ticket - uint64(g.phase) + uint64(s.Algorithm.Phases(&s.Call))
		left := total - offset - s.Call.Bytes
		if left > 0 && !g.Banks.Pipeline {
			next = (next + uint64(g.Banks.Buffers) - 1) &^ uint64(g.Banks.Buffers-1)
			g.wait = forDrain
		}
		t.round, g.phase = 0, 0
		g.release(r, next)
		if left == 0 {
			g.fragment = 0
			return true, nil
		}
		if s.SizesOnly && g.extrapolate(r, size, left) {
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

// Fragments returns about how many fragments of a message are run.
func (c *Circle) Fragments(bytes int64, sizesOnly bool) int64 {
	count := max(bytes/c.Banks.Capacity(int(c.Index)), 1)
	switch {
	case c.UserBuffers:
		return 1
	case sizesOnly:
		return min(count, 3*c.Banks.lap())
	}
	return count
}

func (b *Banks) lap() int64 { return max(b.ring(), 16) }

// extrapolate bounds the events of a long message that has only a size. After two
// laps of the ring the pipeline is steady, so the third gives the time of the rest.
func (g *Ring) extrapolate(r *Rank, size, left int64) bool {
	lap := g.Banks.lap()
	switch int64(g.fragment) {
	case 2 * lap:
		g.mark = uint64(r.Host.Now())
		r.Host.Charge(host.Lap, host.NoPeer, 0)
	case 3 * lap:
		now := r.Host.Now()
		const longest = 1 << 61
		end := now + host.Time(min(float64(now-host.Time(g.mark))*float64(left)/float64(lap*size), longest))
		g.wait, g.held = forTime, uint64(end)
		r.Host.Alarm(end)
		return true
	}
	return false
}
