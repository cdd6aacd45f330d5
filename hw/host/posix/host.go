// Package posix is the real side of package host: a rank that is a Linux process.
package posix

import (
	"io/fs"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/ladder"
)

// Host is this process's [host.Host].
type Host struct {
	epoch    time.Time
	work     uint64 // counts what the rank has done, by which a driver tells work from waiting
	pulse    atomic.Uint64
	stopped  atomic.Bool
	alarms   []host.Time
	position ladder.Position
}

var _ host.Host = (*Host)(nil)

// New returns the host as the process sees it, with its present binding. The clock starts now.
func New() *Host {
	h := &Host{epoch: time.Now(), position: ladder.Unbound()}
	if cpus, err := Allowed(); err == nil {
		h.position = common(cpus)
	}
	return h
}

// Monotonic reads the clock that all processes of the host share.
func Monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Linux has this clock
	return time.Duration(now.Nano())
}

// SetEpoch makes Now count from a reading of [Monotonic].
func (h *Host) SetEpoch(epoch time.Duration) {
	// Go keeps its reading of that clock to itself, so take the tightest of some brackets.
	tightest := time.Hour
	for range 16 {
		before := time.Now()
		reading := Monotonic()
		if width := time.Since(before); width < tightest {
			tightest = width
			h.epoch = before.Add(width/2 + epoch - reading)
		}
	}
}

// Now implements [host.Host].
func (h *Host) Now() host.Time { return host.Time(time.Since(h.epoch)) * host.Nanosecond }

// Compute implements [host.Host].
func (h *Host) Compute(d host.Time) {
	for end := h.Now() + d; h.Now() < end && !h.stopped.Load(); {
		h.pulse.Add(1)
	}
	h.work++
}

// Charge implements [host.Host].
func (h *Host) Charge(host.Work, int, int64) {
	h.work++
	if h.work%1024 == 0 {
		h.pulse.Add(1)
	}
}

// Pulse returns a number that keeps changing unless the rank only waits for others.
// Any goroutine may call it.
func (h *Host) Pulse() uint64 { return h.pulse.Load() }

// Alarm implements [host.Host].
func (h *Host) Alarm(t host.Time) {
	if i, set := slices.BinarySearch(h.alarms, t); !set {
		h.alarms = slices.Insert(h.alarms, i, t)
	}
}

// Name implements [host.Host].
func (h *Host) Name() string {
	name, err := os.Hostname()
	if err != nil {
		return "localhost"
	}
	return name
}

// Socket implements [host.Host].
func (h *Host) Socket() int { return h.position.Socket }

// Position implements [host.Host].
func (h *Host) Position() ladder.Position { return h.position }

// Files implements [host.Host].
func (h *Host) Files() fs.FS { return os.DirFS("/") }

// LookupEnv implements [host.Host].
func (h *Host) LookupEnv(name string) (string, bool) { return os.LookupEnv(name) }

// Setenv implements [host.Host]. C libraries see the change too.
func (h *Host) Setenv(name, value string) error { return os.Setenv(name, value) }

// Unsetenv implements [host.Host].
func (h *Host) Unsetenv(name string) error { return os.Unsetenv(name) }
