package sim

import "unsafe"

// Warmer is a handler that can tell what memory it will touch. At a million ranks, each
// pointer that it follows is otherwise a wait for main memory.
type Warmer interface {
	// Warm calls [Prefetch] on what its own memory, which has been fetched, points to. It
	// returns the Warmer that goes on from there, or nil. It changes nothing.
	Warm() Warmer
}

// Prefetch starts loading the size bytes at p into the cache. Any address is safe.
func Prefetch(p unsafe.Pointer, size uintptr) { prefetch(p, size) }

// PrefetchVia is Prefetch on what the pointer at p points to. Another thread may be setting that pointer.
func PrefetchVia[T any](p **T, size uintptr) { prefetchVia(unsafe.Pointer(p), size) }

// PrefetchBehind is Prefetch on what the interface value at i points to.
func PrefetchBehind[Interface any](i *Interface, size uintptr) {
	prefetch((*[2]unsafe.Pointer)(unsafe.Pointer(i))[1], size)
}

const (
	// warmBatch is how many events are fetched side by side.
	warmBatch = 8
	// warmDepth is how many pointers are followed from a handler.
	warmDepth = 3
	// coldWindow is the number of events in a window from which their state has outgrown the cache.
	coldWindow = 1 << 14
	// turnsPerCheck is how often a long window looks at the run's context.
	turnsPerCheck = 4
)

// warmers are those of one batch that have more to fetch.
type warmers struct {
	list  [warmBatch]Warmer
	count int
}

// batch returns the i-th batch of some items, which is empty beyond their ends.
func batch(items []item, i int) []item {
	n := len(items)
	return items[min(max(i*warmBatch, 0), n):min(max((i+1)*warmBatch, 0), n)]
}

// fireWarm fires some of the agenda, and fetches each batch's handlers while the one before runs.
func (p *Partition) fireWarm(a *agenda, rest []item) {
	const stride = 2 * warmBatch
	for turn := 0; len(rest) > stride; turn, rest = turn+1, rest[stride:] {
		if turn%turnsPerCheck == 0 && p.kernel.abandons() {
			return
		}
		prefetchHandlers(rest[stride:min(2*stride, len(rest))], a.chunks)
		p.fire(a, rest[:stride])
	}
	p.fire(a, rest)
}

// fireCold is fireWarm for state that lies in main memory. Each batch's is fetched one
// pointer further in each of the turns before its own.
func (p *Partition) fireCold(a *agenda, items []item) {
	const lead = warmDepth + 1
	var ring [lead]warmers
	for i := range (len(items)+warmBatch-1)/warmBatch + lead {
		if i%(2*turnsPerCheck) == 0 && p.kernel.abandons() {
			return
		}
		prefetchHandlers(batch(items, i), a.chunks)
		ring[i%lead].begin(a, batch(items, i-1))
		for back := range warmDepth {
			if w := &ring[(i+lead-back)%lead]; w.count > 0 {
				w.advance()
			}
		}
		p.fire(a, batch(items, i-lead))
	}
}

func (w *warmers) begin(a *agenda, items []item) {
	w.count = 0
	for _, it := range items {
		if warmer, ok := a.event(it).handler.(Warmer); ok {
			w.list[w.count] = warmer
			w.count++
		}
	}
}

func (w *warmers) advance() {
	list := w.list[:w.count]
	w.count = 0
	for _, warmer := range list {
		if next := warmer.Warm(); next != nil {
			w.list[w.count] = next
			w.count++
		}
	}
}
