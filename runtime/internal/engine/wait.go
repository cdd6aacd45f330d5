package engine

import (
	"iter"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/schedule"
)

// wait is what stops a ring.
type wait uint8

const (
	forNothing wait = iota
	forBank         // to be recycled
	forDrain        // of all banks, between fragments that are not pipelined
	forData
	forReader
	forTime
	seen // the awaited flag is up, and its value is held
)

// concerns reports whether a step has a flag to wait for.
func (w wait) concerns(step *schedule.Step) bool {
	return w == forData && step.Kind == schedule.RecvStep || w == forReader && isSend(*step)
}

// ready reports whether what the ring waited for may have come.
func (g *Ring) ready(r *Rank) bool {
	switch g.wait {
	case forBank:
		return g.bank() < g.recycled+uint64(g.Banks.Count)
	case forDrain:
		return g.bank() == g.recycled
	case forTime:
		return r.Host.Now() >= host.Time(g.held)
	case forData, forReader:
		return g.missing > 1 || g.look(r, g.Banks.Probes)
	default:
		return true
	}
}

// look reports whether the flag of the awaited peer is up.
func (g *Ring) look(r *Rank, probes int) bool {
	flag := g.published(g.peer)
	if g.wait == forReader {
		flag = g.consumed(g.peer)
	}
	value, up := r.Memory.Await(flag, g.stamp(g.ticket+1), probes)
	if up {
		g.wait, g.held = seen, value
	}
	return up
}

// await reports whether the banks are as free as w asks, and otherwise leaves the ring waiting.
func (g *Ring) await(r *Rank, w wait) bool {
	g.wait = w
	if !g.ready(r) {
		return false
	}
	g.wait = forNothing
	return true
}

// expect starts to wait for the flags of a round.
func (g *Ring) expect(steps []schedule.Step, w wait) {
	g.missing = 0
	for i := range steps {
		if w.concerns(&steps[i]) {
			g.missing++
		}
	}
	g.taken = 0
	if words := (len(steps) - 1) / 64; words > 0 {
		long := g.extend()
		long.taken = append(long.taken[:0], make([]uint64, words)...)
	}
}

// takenWord returns the word that has the bit of the i-th step.
func (g *Ring) takenWord(i int) *uint64 {
	if i < 64 {
		return &g.taken
	}
	return &g.long.taken[i/64-1]
}

// arrivals yields the expected steps whose flags have come up since the last call, so that a
// late peer holds up no other. It glances at each of several flags, and spins only on the last.
// If some are still missing, it leaves the ring waiting for one of them.
func (g *Ring) arrivals(r *Rank, steps []schedule.Step, w wait) iter.Seq[*schedule.Step] {
	return func(yield func(*schedule.Step) bool) {
		late := -1
		for i := range steps {
			step, taken, bit := &steps[i], g.takenWord(i), uint64(1)<<(i%64)
			if !w.concerns(step) || *taken&bit != 0 {
				continue
			}
			if !g.arrived(r, w, step.Peer) {
				late = step.Peer
				continue
			}
			g.wait = forNothing
			g.missing--
			*taken |= bit
			if !yield(step) {
				return
			}
		}
		if late >= 0 {
			g.wait, g.peer = w, uint16(late)
		}
	}
}

func (g *Ring) arrived(r *Rank, w wait, peer int) bool {
	if g.wait == seen {
		return true
	}
	g.wait, g.peer = w, uint16(peer)
	if g.missing > 1 {
		return g.look(r, 0)
	}
	return g.look(r, g.Banks.Probes)
}

// Waits says what the task waits for in shared memory, if anything.
func (t *Task) Waits() []host.Wait {
	g := t.ring
	switch {
	case g == nil:
		return nil
	case g.wait == forData:
		return []host.Wait{{Peer: int(g.Ranks[g.peer]), What: "a flag in shared memory"}}
	case g.wait == forReader:
		return []host.Wait{{Peer: int(g.Ranks[g.peer]), What: "the release of its buffer"}}
	case g.wait == forBank || g.wait == forDrain:
		return []host.Wait{{Peer: int(g.Ranks[g.barrierPeer()]), What: "the release of a bank of buffers"}}
	}
	return nil
}
