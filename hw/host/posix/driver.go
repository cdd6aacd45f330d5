package posix

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/host"
)

// ErrStopped is the result of a program that [Driver.Stop] has cut short.
var ErrStopped = errors.New("the rank was stopped")

// Sleeper blocks until shared memory has something new for the rank.
type Sleeper interface {
	// Watch starts to note what the rank waits for.
	Watch()
	// Sleep ends the Watch, and blocks until one of those things happens, or for limit.
	Sleep(limit time.Duration)
}

// Driver runs programs on a host. While a program waits, it spins and then sleeps.
type Driver struct {
	Host    *Host
	Sleeper Sleeper
	// Crowded says that ranks share cores, so that spinning only delays the awaited one.
	Crowded bool
	// Polled says that the rank also waits for devices, which cannot end a sleep.
	Polled bool
	// Idle is, once Run has returned [ErrStopped], how long the program had only waited.
	Idle time.Duration

	slept time.Duration
}

const (
	// spinTime covers a peer's copy of a few MiB, and a peer's waking from its own sleep.
	spinTime = 500 * host.Microsecond
	// polledSpinTime is longer, as nothing wakes a rank when a device has finished.
	polledSpinTime = 50 * host.Millisecond
	// spinsPerLook keeps the reading of the clock out of short waits.
	spinsPerLook = 64
	// Each sleep doubles the wait so far, within bounds: those of a rank that will be woken,
	// and those of one that must poll a device.
	shortestSleep, longestSleep = 10 * time.Millisecond, 100 * time.Millisecond
	shortestPause, longestPause = 50 * time.Microsecond, 2 * time.Millisecond
)

// Stop makes Run return [ErrStopped] when its program next waits or computes. Any goroutine may call it.
func (d *Driver) Stop() { d.Host.stopped.Store(true) }

// Run calls p until it is done.
func (d *Driver) Run(p host.Program) error {
	d.Idle = 0
	err := d.run(p)
	if err == nil && d.Host.stopped.Load() {
		return ErrStopped // its computing may have been cut short
	}
	return err
}

func (d *Driver) run(p host.Program) error {
	h := d.Host
	spins, spinFor := spinsPerLook, spinTime
	if d.Crowded {
		spins, spinFor = 1, 0
	} else if d.Polled {
		spinFor = polledSpinTime
	}
	work, idleSince := h.work, h.Now()
	for {
		for range spins {
			if done, err := p.Progress(); done || err != nil {
				return err
			}
		}
		now := h.Now()
		if due, _ := slices.BinarySearch(h.alarms, now+1); due > 0 || h.work != work {
			h.alarms = slices.Delete(h.alarms, 0, due)
			work, idleSince = h.work, now
			h.pulse.Add(1)
		}
		if h.stopped.Load() {
			if len(h.alarms) == 0 {
				d.Idle = duration(now - idleSince)
			}
			return ErrStopped
		}
		if now-idleSince < spinFor {
			continue
		}
		if len(h.alarms) > 0 {
			h.pulse.Add(1)
		}
		d.Sleeper.Watch()
		if done, err := p.Progress(); done || err != nil {
			d.Sleeper.Sleep(0)
			return err
		}
		asleep := time.Now()
		d.Sleeper.Sleep(d.sleepLimit(duration(now - idleSince)))
		d.slept += time.Since(asleep)
	}
}

// Lost is a clock that runs while the process neither computes nor sleeps in Run: while
// another process, a CPU quota or the hypervisor keeps it from its CPU.
func (d *Driver) Lost() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // every Linux has this clock
	return Monotonic() - time.Duration(used.Nano()) - d.slept
}

func (d *Driver) sleepLimit(idle time.Duration) time.Duration {
	limit := min(max(idle, shortestSleep), longestSleep)
	if d.Polled {
		limit = min(max(idle, shortestPause), longestPause)
	}
	if h := d.Host; len(h.alarms) > 0 {
		// A sleep overruns, so the last stretch before an alarm is spun.
		limit = min(limit, duration(h.alarms[0]-h.Now()-spinTime))
	}
	return limit
}

func duration(t host.Time) time.Duration { return time.Duration(t / host.Nanosecond) }
