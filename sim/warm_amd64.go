package sim

import "unsafe"

// prefetchHandlers is prefetch on the first 128 bytes behind each event's handler.
//
//go:noescape
func prefetchHandlers(events []*event)

//go:noescape
func prefetch(p unsafe.Pointer, size uintptr)
