package sim

// Entry is a value in a [Heap]. The lowest Key comes first, and among equal ones the lowest Order.
type Entry[T any] struct {
	Key, Order int64
	Value      T
}

// Before reports whether e leaves a heap before other.
func (e *Entry[T]) Before(other *Entry[T]) bool {
	return e.Key < other.Key || e.Key == other.Key && e.Order < other.Order
}

// Heap is a binary heap whose first entry is the next to leave. It is written out because
// container/heap allocates for each entry.
type Heap[T any] []Entry[T]

// Push adds an entry.
func (h *Heap[T]) Push(e Entry[T]) {
	*h = append(*h, e)
	h.raise(len(*h)-1, e)
}

// raise puts e at hole, or as far above as it belongs.
func (h *Heap[T]) raise(hole int, e Entry[T]) {
	entries := *h
	for hole > 0 && e.Before(&entries[(hole-1)/2]) {
		entries[hole] = entries[(hole-1)/2]
		hole = (hole - 1) / 2
	}
	entries[hole] = e
}

// Pop removes the first entry of a heap that is not empty.
func (h *Heap[T]) Pop() Entry[T] {
	entries, n := *h, len(*h)-1
	first, hole := entries[0], 0
	// The hole moves down to a leaf before it is filled, as the last entry mostly belongs there.
	for child := 1; child < n; child = 2*hole + 1 {
		if child+1 < n && entries[child+1].Before(&entries[child]) {
			child++
		}
		entries[hole], hole = entries[child], child
	}
	h.raise(hole, entries[n])
	*h = entries[:n]
	return first
}
