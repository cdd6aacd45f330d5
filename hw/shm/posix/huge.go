package posix

import (
	"bytes"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Half of a single copy's time goes into pinning the other process's pages, one by one. So memory
// that a rank keeps using for single copies is moved onto huge pages.
const (
	hugePage = 2 << 20
	// Once so much has been copied from or to a stretch, the move would have paid for itself.
	collapseAfter = 4 * hugePage
	// It is tried again much later, as the runtime may have split the page, or the kernel had none.
	collapseAgainAfter = 512 * hugePage
)

// hugePagesAllowed respects a host that has switched them off, which MADV_COLLAPSE would not.
var hugePagesAllowed = sync.OnceValue(func() bool {
	mode, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	return err == nil && !bytes.Contains(mode, []byte("[never]")) && unix.Getpagesize() == 4<<10
})

// copiedBytes counts them for each aligned stretch of a huge page's size.
type copiedBytes map[uintptr]int64

// add counts a single copy from or to buf, and calls collapse for each stretch that is due.
func (c copiedBytes) add(buf []byte, collapse func(stretch uintptr)) {
	at := uintptr(unsafe.Pointer(unsafe.SliceData(buf)))
	for end := at + uintptr(len(buf)); at < end; {
		stretch := at &^ (hugePage - 1)
		next := min(stretch+hugePage, end)
		c[stretch] += int64(next - at)
		if c[stretch] >= collapseAfter {
			c[stretch] = -collapseAgainAfter
			collapse(stretch)
		}
		at = next
	}
}

// collapse changes no content. It fails before Linux 6.1, and then the pages stay as they are.
func collapse(stretch uintptr) {
	if hugePagesAllowed() {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, stretch, hugePage, unix.MADV_COLLAPSE)
	}
}
