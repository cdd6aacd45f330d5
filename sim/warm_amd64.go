package sim

import "unsafe"

// prefetchHandlers is prefetch on the first two cache lines behind each event's handler.
//
//go:noescape
func prefetchHandlers(items []item, chunks []*chunk)

//go:noescape
func prefetch(p unsafe.Pointer, size uintptr)

//go:noescape
func prefetchVia(p unsafe.Pointer, size uintptr)
