package verbscall

import (
	"context"
	"time"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// clock paces virtual time by the wall clock. It never gains, and it loses what time the
// emulator is late: a burst of overdue timers would find peers dead whose requests are
// only waiting to be read.
type clock struct {
	machine *model.Machine
	now     sim.Time
	read    time.Time // when now was right; zero until the clock starts
}

// overrun is how far one step may go past the first event that is due.
const overrun = 200 * sim.Microsecond

func (c *clock) start(wall time.Time) {
	if c.read.IsZero() {
		c.read = wall
	}
}

// next returns the time of the next event or fault.
func (c *clock) next() (sim.Time, bool) {
	event, busy := c.machine.Kernel.Next()
	if fault, ok := c.machine.Kernel.NextBackground(); ok && (!busy || fault < event) {
		return fault, true
	}
	return event, busy
}

// step fires what has come due.
func (c *clock) step(wall time.Time) error {
	if c.read.IsZero() {
		return nil
	}
	elapsed := min(sim.Time(wall.Sub(c.read)), sim.Horizon/sim.Nanosecond) * sim.Nanosecond
	if next, ok := c.next(); ok {
		elapsed = min(elapsed, max(next-c.now, 0)+overrun)
	}
	c.now += elapsed
	c.read = wall
	if c.now >= sim.Horizon {
		return sim.ErrHorizon
	}
	// The kernel's time is that of its latest event, and faults fire only ahead of one.
	c.machine.Node(0).At(c.now, sim.HandlerFunc(func(*sim.Partition) {}))
	return c.machine.Kernel.RunUntil(context.Background(), c.now)
}

// settle spins through the events of the next few microseconds, in which a small message
// arrives and is acknowledged.
func (c *clock) settle() error {
	const reach = 10 * sim.Microsecond
	for end := c.now + reach; !c.read.IsZero(); {
		if next, ok := c.next(); !ok || next > end {
			break
		}
		if err := c.step(time.Now()); err != nil {
			return err
		}
	}
	return nil
}

// rest returns how long nothing is due, or false if nothing ever is.
func (c *clock) rest(wall time.Time) (time.Duration, bool) {
	next, ok := c.next()
	return time.Duration((next-c.now)/sim.Nanosecond) - wall.Sub(c.read), ok && !c.read.IsZero()
}
