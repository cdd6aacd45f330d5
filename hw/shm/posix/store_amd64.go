package posix

import "unsafe"

// storeRelease is a plain store, which on x86-64 is a release. The one of sync/atomic
// is an exchange, which would stall the rank until the cache line had arrived. The
// compiler keeps stores to memory in program order.
func storeRelease(word *uint64, value uint64) { *word = value }

// prefetchToWrite starts to take a cache line from the other cores.
//
//go:noescape
func prefetchToWrite(line unsafe.Pointer)
