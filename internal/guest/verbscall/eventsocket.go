package verbscall

import (
	"golang.org/x/sys/unix"
)

// eventSocket is a descriptor of the process's that is readable while an event waits. We hold
// both ends, and the process only peeks.
type eventSocket struct {
	ours, theirs int
	readable     bool
}

func newEventSocket() (*eventSocket, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &eventSocket{ours: ends[0], theirs: ends[1]}, nil
}

// set swaps the old byte for a new one, so that an edge-triggered poll sees each event.
// It never blocks; a process that reads or closes the descriptor only spoils its own events.
func (b *eventSocket) set(ready bool) {
	var token [1]byte
	if ready {
		_ = unix.Send(b.ours, token[:], unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	}
	if b.readable {
		_, _, _ = unix.Recvfrom(b.theirs, token[:], unix.MSG_DONTWAIT)
	}
	b.readable = ready
}
