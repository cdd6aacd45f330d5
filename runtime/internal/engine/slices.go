package engine

import (
	"math/bits"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/schedule"
)

// A phase takes at most this part of a bank, so that barriers stay rare, and no more buffers than [Ring.phase] can count.
const phasesPerBank, widestPhase = 4, 256

// SliceRoom returns the largest vector whose slices go through the ring's own memory. Unless users'
// buffers serve, a phase may take several buffers in a row.
func (c *RingLayout) SliceRoom() int64 {
	b := c.Banks
	if c.UserBuffers || int64(c.Index) >= b.PayloadRings {
		return b.Capacity(int(c.Index))
	}
	return b.Fragment * min(max(b.Buffers/phasesPerBank, 1), widestPhase)
}

// width returns the tickets of each phase: a power of two, so that its buffers lie in one bank.
func (g *Ring) width(s *Subcollective, total int64, singleCopy bool) int {
	if !s.Algorithm.Slices || singleCopy || total <= g.Banks.Capacity(int(g.Index)) {
		return 1
	}
	return 1 << bits.Len64(uint64((total-1)/g.Banks.Fragment))
}

// advanceSlices is advance for an algorithm with [schedule.Algorithm.Slices], which is never cut into
// fragments. A vector within [RingLayout.SliceRoom] has each slice copied to its own place there. A larger one is
// read where it lies, and stays lent until the rank's last round, so that no phase waits for its readers.
func (g *Ring) advanceSlices(r *Rank, t *Task, s *Subcollective) (done bool, err error) {
	vector := s.Algorithm.Vector(&s.Call)
	singleCopy := vector > g.SliceRoom()
	width := g.width(s, vector, singleCopy)
	t.ring = g
	if g.part != reclaiming {
		if t.round == 0 {
			r.fitScratch(t, s)
			g.release(r, (g.ticket+uint64(width-1))&^uint64(width-1))
		}
		done, err = g.rounds(r, t, s, vector, singleCopy)
		if !done {
			return false, err
		}
		g.enter(r, (s.Algorithm.Phases(&s.Call)-1)*width)
		if singleCopy {
			g.finishReading(r)
		}
	}
	if singleCopy && !g.reclaim(r) {
		return false, nil
	}
	g.phase = 0
	g.release(r, g.ticket+uint64(width))
	return true, nil
}

// publishSlices publishes all that a round sends, behind one flag.
func (g *Ring) publishSlices(r *Rank, t *Task, s *Subcollective, steps []schedule.Step, vector int64, singleCopy bool) {
	first := &steps[0]
	if singleCopy {
		g.announce(r, s, int(g.Ranks[first.Peer]), g.lendSlices(r, t, s, steps))
		return
	}
	var written int64
	var last schedule.Region
	for i := range steps {
		if step := &steps[i]; isSend(*step) && step.Data != last && step.Data.Len > 0 {
			r.Memory.Write(g.data(g.me, vector).Plus(step.At), t.buffer(s, &step.Data))
			written, last = written+step.Data.Len, step.Data
		}
	}
	r.Memory.Fence()
	g.raise(r, s, int(g.Ranks[first.Peer]), written)
}

// lendSlices exposes the stretch that holds all of a round's slices, and returns where the vector
// would start.
func (g *Ring) lendSlices(r *Rank, t *Task, s *Subcollective, steps []schedule.Step) shm.Remote {
	long, first := g.extend(), &steps[0]
	from, to := first.At, first.At
	for i := range steps {
		if step := &steps[i]; isSend(*step) {
			from, to = min(from, step.At), max(to, step.At+step.Data.Len)
			long.readers = append(long.readers, uint16(step.Peer))
		}
	}
	lent := first.Data.Slice(from-first.At, to-from)
	return g.lend(r, t.buffer(s, &lent)) - shm.Remote(from)
}

// finishReading tells all lenders at once that the rank has done with their buffers.
func (g *Ring) finishReading(r *Rank) {
	g.owing = true
	g.acknowledge(r)
	long := g.extend()
	slices.Sort(long.readers)
	g.part = reclaiming
	long.readers = slices.Compact(long.readers)
}

// reclaim waits until all of the rank's readers have said so.
func (g *Ring) reclaim(r *Rank) bool {
	long := g.long
	for last := len(long.readers) - 1; last >= 0; last-- {
		reader := long.readers[last]
		g.missing = 1
		if !g.arrived(r, forReader, int(reader)) {
			return false
		}
		g.wait, long.readers = forNothing, long.readers[:last]
		r.Host.Charge(host.Collect, int(g.Ranks[reader]), 0)
	}
	g.withdrawLoans(r)
	g.part = sending
	return true
}
