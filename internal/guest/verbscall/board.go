package verbscall

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// board is a page shared with a process, so that its empty polls need no request. The
// process can write anything there, so no value on it decides more than a wake-up.
type board struct {
	news, asleep atomic.Uint32
	completions  [1022]atomic.Uint32
}

const boardSize = int(unsafe.Sizeof(board{}))

// newBoard returns a board and its file, which is sealed so that the page cannot vanish.
func newBoard() (*board, int, error) {
	fd, err := unix.MemfdCreate("simrun-verbs", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, -1, err
	}
	var page unsafe.Pointer
	if err = unix.Ftruncate(fd, int64(boardSize)); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err == nil {
		page, err = unix.MmapPtr(fd, 0, nil, uintptr(boardSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		closeAll(fd)
		return nil, -1, err
	}
	return (*board)(page), fd, nil
}

func (b *board) count(queue handle) *atomic.Uint32 {
	return &b.completions[queue%handle(len(b.completions))]
}

// wake ends the naps of the process's polling threads.
func (b *board) wake() {
	const futexWake, everyone = 1, 1<<31 - 1
	if b.news.Add(1); b.asleep.Swap(0) != 0 {
		_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&b.news)), futexWake, everyone) // a nap ends by itself
	}
}

func (b *board) close() { _ = unix.MunmapPtr(unsafe.Pointer(b), uintptr(boardSize)) }

// bell is a descriptor of the process's that is readable while an event waits. We hold
// both ends, and the process only peeks.
type bell struct {
	ours, theirs int
	rung         bool
}

func newBell() (*bell, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &bell{ours: ends[0], theirs: ends[1]}, nil
}

// set swaps the old byte for a new one, so that an edge-triggered poll sees each event.
// It never blocks; a process that reads or closes the descriptor only spoils its own events.
func (b *bell) set(ready bool) {
	var token [1]byte
	if ready {
		_ = unix.Send(b.ours, token[:], unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	}
	if b.rung {
		_, _, _ = unix.Recvfrom(b.theirs, token[:], unix.MSG_DONTWAIT)
	}
	b.rung = ready
}

// closeAll closes descriptors through which nothing is left to write, and skips -1.
func closeAll(fds ...int) {
	for _, fd := range fds {
		if fd >= 0 {
			_ = unix.Close(fd)
		}
	}
}
