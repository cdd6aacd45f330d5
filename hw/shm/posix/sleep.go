package posix

import (
	"math"
	"time"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// watch is a flag that had not reached its value.
type watch struct {
	word   *uint64
	seen   uint64
	header *header
}

// The operations of futex(2), and the flag and limit of futex_waitv(2).
const (
	futexWait   = 0
	futexWake   = 1
	futexSize32 = 2
	maxWaiters  = 128
)

// blindSleep bounds a sleep that some of the watched flags cannot end.
const blindSleep = 50 * time.Microsecond

// quietSleep is the longest sleep that Go's scheduler is not told of. Telling it wakes
// two more threads, which on a crowded host take the CPU from the awaited rank.
const quietSleep = 20 * time.Millisecond

// waiter is struct futex_waitv.
type waiter struct {
	value, address uint64
	flags, _       uint32
}

// Watch starts to note the flags that Await finds too low, for Sleep. A driver
// calls Watch, lets its rank make progress, and calls Sleep.
func (m *Memory) Watch() { m.watching, m.watched = true, m.watched[:0] }

// Sleep ends a Watch, and blocks until a noted flag changes or for about limit. A
// limit of 0 only ends the Watch. Store does not pay for the barrier that would close
// a window of nanoseconds in which its wake-up is missed, so limit should be short.
func (m *Memory) Sleep(limit time.Duration) {
	m.watching = false
	if limit <= 0 {
		return
	}
	watched := m.watched
	if len(watched) > maxWaiters {
		watched, limit = watched[:maxWaiters], min(limit, blindSleep)
	}
	for _, w := range watched {
		w.header.sleepers.Add(1)
	}
	switch {
	case len(watched) == 0:
		timeout := unix.NsecToTimespec(int64(limit))
		_ = unix.Nanosleep(&timeout, nil)
	case len(watched) == 1:
		waitOne(watched[0], limit)
	case m.singleWait || !waitAny(watched, limit):
		m.singleWait = true
		waitOne(watched[len(watched)-1], min(limit, blindSleep))
	}
	for _, w := range watched {
		w.header.sleepers.Add(-1)
	}
}

// lowHalf returns the 32 bits of a flag that change as it grows.
func lowHalf(word *uint64) uintptr {
	if cpu.IsBigEndian {
		return uintptr(unsafe.Pointer(word)) + 4
	}
	return uintptr(unsafe.Pointer(word))
}

func wake(word *uint64) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, lowHalf(word), futexWake, math.MaxInt32)
}

func waitOne(w watch, limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(limit))
	word, seen := lowHalf(w.word), uintptr(uint32(w.seen))
	if limit <= quietSleep {
		_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, word, futexWait, seen, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	} else {
		_, _, _ = unix.Syscall6(unix.SYS_FUTEX, word, futexWait, seen, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	}
}

// waitAny reports false if the kernel, being older than 5.16, has no futex_waitv.
func waitAny(watched []watch, limit time.Duration) bool {
	var waiters [maxWaiters]waiter
	for i, w := range watched {
		waiters[i] = waiter{value: uint64(uint32(w.seen)), address: uint64(lowHalf(w.word)), flags: futexSize32}
	}
	var now unix.Timespec
	if unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) != nil {
		return false
	}
	deadline := unix.NsecToTimespec(now.Nano() + int64(limit))
	count := uintptr(len(watched))
	var errno unix.Errno
	if limit <= quietSleep {
		_, _, errno = unix.RawSyscall6(unix.SYS_FUTEX_WAITV, uintptr(unsafe.Pointer(&waiters)), count, 0, uintptr(unsafe.Pointer(&deadline)), unix.CLOCK_MONOTONIC, 0)
	} else {
		_, _, errno = unix.Syscall6(unix.SYS_FUTEX_WAITV, uintptr(unsafe.Pointer(&waiters)), count, 0, uintptr(unsafe.Pointer(&deadline)), unix.CLOCK_MONOTONIC, 0)
	}
	return errno == 0 || errno == unix.EAGAIN || errno == unix.ETIMEDOUT || errno == unix.EINTR
}
