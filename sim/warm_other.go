//go:build !amd64

package sim

import "unsafe"

func prefetchHandlers([]item, []*chunk) {}

func prefetch(unsafe.Pointer, uintptr) {}

func prefetchVia(unsafe.Pointer, uintptr) {}
