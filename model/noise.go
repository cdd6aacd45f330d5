package model

import "github.com/simrun/simrun/sim"

// Each purpose has its own streams, so that two settings run with one seed meet the
// same skew and the same interrupts however much work each does.
const (
	jitterStream uint8 = iota
	interruptStream
	skewStream
	lossStream
)

func (c *Core) stream(purpose uint8) sim.Stream {
	return sim.NewStream(c.node.machine.seed+uint64(c.arrivals)<<32, purpose, int(c.node.index)<<16|int(c.index))
}

// Arrive makes the core late for its next collective, by the cluster's skew.
func (c *Core) Arrive() {
	if skew := c.node.machine.cluster.Noise.Skew; skew > 0 {
		c.arrivals++
		random := c.stream(skewStream)
		c.Now += sim.Time(random.Float64() * float64(skew))
	}
}

func (c *Core) spendNoisily(d sim.Time) {
	m := c.node.machine
	noise := &m.cluster.Noise
	if noise.Jitter > 0 {
		d += sim.Time(float64(d) * float64(noise.Jitter) * float64(2*(c.random.Float64()-0.5)))
	}
	if c.condition == faulted {
		d = c.faults().stretch(c.Now, d)
	}
	period, detour := noise.Interrupts.Every, noise.Interrupts.Duration
	if detour <= 0 || detour >= period {
		c.Now += d
		return
	}
	// Count in the time that the core has had for itself, then map back.
	random := sim.NewStream(m.seed, interruptStream, int(c.node.index)<<16|int(c.index))
	phase, free := sim.Time(random.Uint64()%uint64(period)), period-detour
	t := c.Now + phase
	had := t/period*free + max(t%period-detour, 0) + d
	until := had/free*period + detour + had%free - phase
	if m.recorder != nil {
		m.recorder.paused += until - c.Now - d
	}
	c.Now = until
}
