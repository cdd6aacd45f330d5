package engine

import (
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/schedule"
)

// advanceSlices is advance for an algorithm with [schedule.Algorithm.Slices], which is never cut into
// fragments. A vector that fits a buffer has each slice copied to its own place there. A larger one is
// read where it lies, and stays lent until the rank's last round, so that no phase waits for its readers.
func (g *Ring) advanceSlices(r *Rank, t *Task, s *Subcollective) (done bool, err error) {
	vector := s.Algorithm.Vector(&s.Call)
	singleCopy := vector > g.Banks.Capacity(int(g.Index))
	t.ring = g
	if g.part != reclaiming {
		if t.round == 0 {
			r.fitScratch(t, s)
		}
		done, err = g.rounds(r, t, s, vector, singleCopy)
		if !done {
			return false, err
		}
		g.enter(r, s.Algorithm.Phases(&s.Call)-1)
		if singleCopy {
			g.finishReading(r)
		}
	}
	if singleCopy && !g.reclaim(r) {
		return false, nil
	}
	g.phase = 0
	g.release(r, g.ticket+1)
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
	g.part, long.readers = reclaiming, slices.Compact(long.readers)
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
