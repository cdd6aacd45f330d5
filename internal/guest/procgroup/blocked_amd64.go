package procgroup

import "golang.org/x/sys/unix"

// olderWaits are the calls that the C library prefers here, and that newer processors lack.
var olderWaits = map[int]wait{
	unix.SYS_PAUSE: {on: process}, unix.SYS_SELECT: {on: manyFiles, timeout: 5},
	unix.SYS_POLL: {on: manyFiles, timeout: 3, milliseconds: true}, unix.SYS_EPOLL_WAIT: {on: manyFiles, timeout: 4, milliseconds: true},
}
