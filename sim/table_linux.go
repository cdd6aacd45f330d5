package sim

import "golang.org/x/sys/unix"

// adviseHugePages is only a hint: without it the run is slower, and no different.
func adviseHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
