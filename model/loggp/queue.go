package loggp

import "github.com/simrun/simrun/sim"

// Queue hands out work in order of the time at which it can start, and then of its
// pushing. Work may be pushed for a time that has passed, as the rule requires.
//
// LogGOPSim puts every waiter back in its queue each time the line moves on, which
// is quadratic when many wait. Here only a line's earliest waiter goes back; the
// order is the same. The zero Queue is empty.
type Queue[T any] struct {
	heap   sim.Heap[item[T]] // keyed by start
	pushed int64
}

type item[T any] struct {
	line *Line[T]
	work T
}

// Push adds work that is ready at a time. With a nil line it never has to wait.
func (q *Queue[T]) Push(at sim.Time, line *Line[T], work T) {
	q.pushed++
	q.heap.Push(sim.Entry[item[T]]{Key: int64(at), Order: q.pushed, Value: item[T]{line, work}})
}

// Next returns a time before which Pop has nothing, unless the queue is empty.
func (q *Queue[T]) Next() (sim.Time, bool) {
	if len(q.heap) == 0 {
		return 0, false
	}
	return sim.Time(q.heap[0].Key), true
}

// Pop returns the next work and its start, if that is no later than limit.
func (q *Queue[T]) Pop(limit sim.Time) (work T, start sim.Time, ok bool) {
	for len(q.heap) > 0 && sim.Time(q.heap[0].Key) <= limit {
		it := q.heap.Pop()
		line := it.Value.line
		switch {
		case line == nil:
		case line.Free() > sim.Time(it.Key):
			q.wait(it)
			continue
		case line.leader == it.Order:
			line.leader = 0
			if len(line.parked) > 0 {
				q.wait(line.parked.Pop())
			}
		}
		return it.Value.work, sim.Time(it.Key), true
	}
	return work, 0, false
}

func (q *Queue[T]) wait(it sim.Entry[item[T]]) {
	line := it.Value.line
	if line.leader != 0 && line.leader < it.Order {
		it.Key = 0 // the parked go by order alone
		line.parked.Push(it)
		return
	}
	it.Key = int64(line.Free())
	line.leader = it.Order
	q.heap.Push(it)
}
