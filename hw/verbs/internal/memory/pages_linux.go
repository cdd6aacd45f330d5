package memory

import "golang.org/x/sys/unix"

// keepPagesSmall stops one touched byte from costing a huge page. A kernel that
// refuses the advice has no huge pages.
func keepPagesSmall(b []byte) { _ = unix.Madvise(b, unix.MADV_NOHUGEPAGE) }
