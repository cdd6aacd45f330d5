//go:build !amd64

package sim

import "unsafe"

func prefetchHandlers([]*event) {}

func prefetch(unsafe.Pointer, uintptr) {}
