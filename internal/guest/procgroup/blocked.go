package procgroup

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// wait describes a system call in which a thread may stay for good.
type wait struct {
	on source
	// timeout is the place of that argument, counted from 1, or 0 if it has none. No timeout
	// is a null pointer, or a negative number of milliseconds.
	timeout      int
	milliseconds bool
}

// source is what ends a wait.
type source uint8

const (
	process   source = iota + 1 // another thread or process
	oneFile                     // the descriptor that is its first argument
	manyFiles                   // any of a set
)

var waits = map[int]wait{
	unix.SYS_READ: {on: oneFile}, unix.SYS_READV: {on: oneFile}, unix.SYS_RECVFROM: {on: oneFile}, unix.SYS_RECVMSG: {on: oneFile},
	unix.SYS_ACCEPT: {on: oneFile}, unix.SYS_ACCEPT4: {on: oneFile},
	unix.SYS_WAIT4: {on: process}, unix.SYS_WAITID: {on: process}, unix.SYS_RT_SIGSUSPEND: {on: process},
	unix.SYS_FUTEX: {on: process, timeout: 4}, unix.SYS_PPOLL: {on: manyFiles, timeout: 3}, unix.SYS_PSELECT6: {on: manyFiles, timeout: 5},
	unix.SYS_EPOLL_PWAIT: {on: manyFiles, timeout: 4, milliseconds: true},
}

// endless is a timeout in milliseconds that stands for none: libevent, for one, asks for at most 35 minutes.
const endless = 30 * 60 * 1000

// blockedWithoutTimer reports whether the thread is in a call that only another process can end, and not through input.
func (t thread) blockedWithoutTimer(input string) bool {
	var call int
	var args [5]uint64
	_, err := fmt.Sscan(readProc("%d/task/%d/syscall", t.process, t.id), &call, &args[0], &args[1], &args[2], &args[3], &args[4])
	w, known := waits[call]
	if !known {
		w, known = olderWaits[call]
	}
	switch {
	case err != nil || !known:
		return false
	case w.milliseconds && uint32(args[w.timeout-1]) < endless, !w.milliseconds && w.timeout > 0 && args[w.timeout-1] != 0:
		return false
	case w.on == oneFile:
		file := fileOf(t.process, int(args[0]))
		return file != input && (strings.HasPrefix(file, "socket:") || strings.HasPrefix(file, "pipe:") || file == "anon_inode:[eventfd]")
	case w.on == manyFiles:
		return input == "" || fileOf(t.process, 0) != input
	}
	return true
}
