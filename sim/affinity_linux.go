package sim

import (
	"iter"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// processor returns the one that the calling thread runs on.
func processor() int32 {
	cpu := int32(noProcessor)
	_, _, _ = unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&cpu)), 0, 0)
	return cpu
}

// moveAvoiding moves the calling thread to another of the processors that it may use, and
// leaves it unbound. It is only a hint: without it the run is slower, and no different.
func moveAvoiding(taken iter.Seq[int32]) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	free := allowed
	for cpu := range taken {
		free.Clear(int(cpu))
	}
	if free.Count() > 0 && unix.SchedSetaffinity(0, &free) == nil {
		_ = unix.SchedSetaffinity(0, &allowed)
	}
}
