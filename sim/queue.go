package sim

// queue is a 4-ary heap, for the few events that the calendar does not hold.
type queue struct{ events []placed }

func (q *queue) empty() bool { return len(q.events) == 0 }

// earliest returns the time of the first event, or never.
func (q *queue) earliest() Time {
	if len(q.events) == 0 {
		return never
	}
	return q.events[0].at
}

func (q *queue) push(e placed) {
	q.events = append(q.events, e)
	events := q.events
	i := len(events) - 1
	for i > 0 {
		parent := (i - 1) / 4
		if !e.before(events[parent].instant) {
			break
		}
		events[i] = events[parent]
		i = parent
	}
	events[i] = e
}

func (q *queue) pop() placed {
	events := q.events
	first, n := events[0], len(events)-1
	moved := events[n]
	events = events[:n]
	q.events = events
	if n == 0 {
		return first
	}
	i := 0
	for child := 1; child < n; child = 4*i + 1 {
		least := child
		for c := child + 1; c < min(child+4, n); c++ {
			if events[c].before(events[least].instant) {
				least = c
			}
		}
		if !events[least].before(moved.instant) {
			break
		}
		events[i] = events[least]
		i = least
	}
	events[i] = moved
	return first
}
