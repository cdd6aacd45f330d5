//go:build !amd64

package posix

import (
	"sync/atomic"
	"unsafe"
)

func storeRelease(word *uint64, value uint64) { atomic.StoreUint64(word, value) }

func prefetchToWrite(unsafe.Pointer) {}
