// Package shared holds what the real and the emulated PSM2 library do alike.
package shared

import (
	"slices"
	"strings"
	"sync"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
)

// Devices are the paths that the library may use.
type Devices struct{ Self, Shm, HFI bool }

// ReadDevices reads PSM2_DEVICES. Like the library, it takes shmem and amsh for shm, and ips for hfi.
func ReadDevices(lookupEnv func(string) (string, bool)) Devices {
	value, _ := lookupEnv("PSM2_DEVICES")
	if value == "" {
		return Devices{true, true, true}
	}
	names := strings.Split(strings.ToLower(value), ",")
	has := func(spellings ...string) bool {
		return slices.ContainsFunc(spellings, func(s string) bool { return slices.Contains(names, s) })
	}
	return Devices{Self: has("self"), Shm: has("shm", "shmem", "amsh"), HFI: has("hfi", "ips")}
}

// Guard returns q, behind a lock if the options ask for thread safety.
func Guard(q hfi1.Queue, o hfi1.Options) hfi1.Queue {
	if o.ThreadSafe {
		return &locked{queue: q}
	}
	return q
}

type locked struct {
	mu    sync.Mutex
	queue hfi1.Queue
}

func (l *locked) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.Send(id, to, tag, buf, mode)
}

func (l *locked) Recv(id host.RequestID, tag, mask host.Tag, buf host.Buffer) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.Recv(id, tag, mask, buf)
}

func (l *locked) Probe(tag, mask host.Tag) (host.Envelope, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.Probe(tag, mask)
}

func (l *locked) Cancel(id host.RequestID) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.Cancel(id)
}

func (l *locked) Poll(c *host.Completion) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.Poll(c)
}

func (l *locked) Waits() []host.Wait {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.Waits()
}

func (l *locked) Stats() hfi1.Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.queue.Stats()
}
