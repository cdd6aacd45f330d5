package engine

import "github.com/simrun/simrun/hw/host"

// A long message that has only a size is bounded in events: once the ring's pipeline is steady,
// some laps are timed, and the rank sleeps through the other whole laps at their pace. Cores that
// share a socket's memory make one lap differ from the next by up to a fifth, and it takes this
// many to bring the time within about 1% of that of running them all.
const (
	openingLaps = 4
	timedLaps   = 12
)

// lap returns the fragments of a lap. A short ring goes round several times in one.
func (b *Banks) lap() int64 { return max(b.ring(), 16) }

// Fragments returns about how many fragments of a message are run.
func (c *RingLayout) Fragments(bytes int64, skipLaps bool) int64 {
	count := max(bytes/c.Banks.Capacity(int(c.Index)), 1)
	switch {
	case c.UserBuffers:
		return 1
	case skipLaps:
		return min(count, (openingLaps+timedLaps)*c.Banks.lap())
	}
	return count
}

// skipLaps is called after each fragment, with the number of those left. It reports whether
// the rank is to sleep through them. The opening takes what is no whole lap, so that the rank
// ends at the point of a lap at which it fell asleep, as far ahead of its peers as it was then.
func (g *Ring) skipLaps(r *Rank, left int64) bool {
	lap := g.Banks.lap()
	if left%lap != 0 {
		return false
	}
	switch run, toGo := g.long.fragment/lap, left/lap; {
	case run == openingLaps && toGo > timedLaps:
		g.long.lapsBegan = r.Host.Now()
		r.Host.Charge(host.Lap, host.NoPeer, 0)
	case run == openingLaps+timedLaps:
		const longest = 1 << 61
		now := r.Host.Now()
		end := now + host.Time(min(float64(now-g.long.lapsBegan)*float64(toGo)/timedLaps, longest))
		g.wait, g.held = forTime, uint64(end)
		r.Host.Alarm(end)
		return true
	}
	return false
}
