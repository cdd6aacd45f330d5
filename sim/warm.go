package sim

import "unsafe"

// Warmer is a handler that can tell what memory it will touch. At a million ranks, each
// pointer that it follows is otherwise a wait for main memory.
type Warmer interface {
	// Warm calls [Prefetch] on what lies depth pointers away, from 1 to 3. What is
	// nearer has been fetched by then. It changes nothing.
	Warm(depth int)
}

// Prefetch starts loading the size bytes at p into the cache. Any address is safe.
func Prefetch(p unsafe.Pointer, size uintptr) { prefetch(p, size) }

// PrefetchBehind is Prefetch on what the interface value at i points to.
func PrefetchBehind[Interface any](i *Interface, size uintptr) {
	prefetch((*[2]unsafe.Pointer)(unsafe.Pointer(i))[1], size)
}

const (
	// warmBatch is how many events are fetched side by side.
	warmBatch = 32
	// coldWindow is the number of events in a window from which their state has outgrown the cache.
	coldWindow = 1 << 14
)

func warm(events []*event, deep bool) {
	prefetchHandlers(events)
	if !deep {
		return
	}
	var room [warmBatch]Warmer
	warmers := room[:0]
	for _, e := range events {
		if w, ok := e.handler.(Warmer); ok {
			warmers = append(warmers, w)
		}
	}
	for depth := 1; depth <= 3; depth++ {
		for _, w := range warmers {
			w.Warm(depth)
		}
	}
}
