package model

import (
	"math"
	"sync/atomic"

	"github.com/simrun/simrun/sim"
)

// Never is later than anything happens.
const Never = 2 * sim.Horizon

// Slowdown makes all the work of some cores take longer for a stretch of time.
type Slowdown struct {
	From, Until sim.Time
	Factor      float64
	// Hits counts the pieces of work that it has slowed.
	Hits atomic.Int64
}

// coreFaults is what faults do to a core. A core runs ahead of the kernel, so it is told
// of them beforehand, and applies them by its own clock.
type coreFaults struct {
	slowdowns []*Slowdown
	haltAt    sim.Time
	watchers  []func(network bool)
}

// faults keeps the core's state aside, so that healthy cores stay small. The core must
// not move afterwards. On a machine that is split, its first fault comes before the run.
func (c *Core) faults() *coreFaults {
	m := c.node.machine
	if m.coreFaults == nil {
		m.coreFaults = map[*Core]*coreFaults{}
	}
	if c.condition != faulted {
		c.condition = faulted
		m.coreFaults[c] = &coreFaults{haltAt: math.MaxInt64}
	}
	return m.coreFaults[c]
}

// Slow subjects the core to s. Slowdowns that overlap multiply.
func (c *Core) Slow(s *Slowdown) {
	a := c.faults()
	a.slowdowns = append(a.slowdowns, s)
}

// Halt says that the core's process dies at t.
func (c *Core) Halt(t sim.Time) {
	a := c.faults()
	a.haltAt = min(a.haltAt, t)
}

// Halted reports whether the core has run past its death. Nothing it does may then be seen.
func (c *Core) Halted() bool { return c.condition == faulted && c.Now >= c.faults().haltAt }

// WatchSends has watch called just before each request that the core hands to an adapter,
// and each message that it puts in shared memory.
func (c *Core) WatchSends(watch func(network bool)) {
	a := c.faults()
	a.watchers = append(a.watchers, watch)
}

func (c *Core) announceSend(network bool) {
	if !c.Halted() {
		for _, watch := range c.faults().watchers {
			watch(network)
		}
	}
}

// stretch returns how long work takes that starts at a time.
func (a *coreFaults) stretch(start, work sim.Time) sim.Time {
	at := start
	for work > 0 && at <= sim.Horizon {
		factor, change := 1.0, Never
		for _, s := range a.slowdowns {
			if at < s.From {
				change = min(change, s.From)
			} else if at < s.Until {
				factor, change = factor*s.Factor, min(change, s.Until)
				s.Hits.Add(1)
			}
		}
		if need := PerByte(factor).Of(int64(work)); need <= change-at {
			return at + need - start
		}
		work -= sim.Time(float64(change-at) / factor)
		at = change
	}
	return at - start
}
