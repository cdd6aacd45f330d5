// Package memory holds what the real and the emulated verbs share about registered memory.
package memory

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
)

// Map returns size bytes of zeros, outside the Go heap and backed on first touch.
func Map(size int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		return nil, &verbs.Error{Op: "mmap", Errno: errno, Cause: fmt.Sprintf("%d bytes asked", size)}
	}
	keepPagesSmall(b)
	return b, nil
}

// Unmap releases what Map returned, or does nothing with nil.
func Unmap(b []byte) {
	if b != nil {
		_ = unix.Munmap(b) // fails only for a slice that Map did not return
	}
}

// Limit words the locked-memory limit for an error.
func Limit(bytes uint64) string {
	return "the locked-memory limit (memlock, ulimit -l) is " + Size(bytes)
}

// Size words a size exactly, in the largest unit that divides it.
func Size(bytes uint64) string {
	unit := "B"
	for _, larger := range [...]string{"KiB", "MiB", "GiB"} {
		if bytes == 0 || bytes%1024 != 0 {
			break
		}
		bytes, unit = bytes/1024, larger
	}
	return fmt.Sprintf("%d %s", bytes, unit)
}
