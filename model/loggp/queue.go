package loggp

import "github.com/simrun/simrun/sim"

// Queue hands out work in order of the time at which it can start, and then of its
// pushing. Work may be pushed for a time that has passed, as the rule requires.
//
// LogGOPSim puts every waiter back in its queue each time the line moves on, which
// is quadratic when many wait. Here only a line's earliest waiter goes back; the
// order is the same. The zero Queue is empty.
type Queue[T any] struct {
	heap   heap[T]
	pushed uint64
}

type item[T any] struct {
	at    sim.Time
	order uint64
	line  *Line[T]
	work  T
}

// Push adds work that is ready at a time. With a nil line it never has to wait.
func (q *Queue[T]) Push(at sim.Time, line *Line[T], work T) {
	q.pushed++
	q.heap.push(item[T]{at, q.pushed, line, work})
}

// Next returns a time before which Pop has nothing, unless the queue is empty.
func (q *Queue[T]) Next() (sim.Time, bool) {
	if len(q.heap) == 0 {
		return 0, false
	}
	return q.heap[0].at, true
}

// Pop returns the next work and its start, if that is no later than limit.
func (q *Queue[T]) Pop(limit sim.Time) (work T, start sim.Time, ok bool) {
	for len(q.heap) > 0 && q.heap[0].at <= limit {
		it := q.heap.pop()
		line := it.line
		switch {
		case line == nil:
		case line.Free() > it.at:
			q.wait(it)
			continue
		case line.leader == it.order:
			line.leader = 0
			if len(line.parked) > 0 {
				q.wait(line.parked.pop())
			}
		}
		return it.work, it.at, true
	}
	return work, 0, false
}

func (q *Queue[T]) wait(it item[T]) {
	line := it.line
	if line.leader != 0 && line.leader < it.order {
		it.at = 0 // the parked go by order alone
		line.parked.push(it)
		return
	}
	line.leader, it.at = it.order, line.Free()
	q.heap.push(it)
}

// heap is a binary heap, written out because container/heap allocates for each item.
type heap[T any] []item[T]

func (a *item[T]) before(b *item[T]) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (h *heap[T]) push(it item[T]) {
	*h = append(*h, it)
	h.raise(len(*h)-1, it)
}

// raise puts it at hole, or as far above as it belongs.
func (h heap[T]) raise(hole int, it item[T]) {
	for hole > 0 && it.before(&h[(hole-1)/2]) {
		h[hole], hole = h[(hole-1)/2], (hole-1)/2
	}
	h[hole] = it
}

func (h *heap[T]) pop() item[T] {
	items, n := *h, len(*h)-1
	first, hole := items[0], 0
	for child := 1; child < n; child = 2*hole + 1 {
		if child+1 < n && items[child+1].before(&items[child]) {
			child++
		}
		items[hole], hole = items[child], child
	}
	items.raise(hole, items[n])
	*h = items[:n]
	return first
}
