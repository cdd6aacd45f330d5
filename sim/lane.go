package sim

// lane is a run of partitions that one thread advances.
type lane struct {
	index      int
	first      int32
	partitions []Partition
	earliest   []Time     // of each partition, together so that a scan is cheap
	outboxes   [][]letter // by lane, filled while lanes run side by side

	digest   uint64
	fired    int64
	latest   Time
	stopped  bool
	panicked any
	_        [64]byte // keeps two lanes off one cache line
}

type letter struct {
	event
	to int32
}

func (l *lane) noteEarliest(p *Partition) { l.earliest[p.index-l.first] = p.queue.earliest() }

func (l *lane) post(lane int, to int32, e event) {
	l.outboxes[lane] = append(l.outboxes[lane], letter{event: e, to: to})
}

// runUntil advances each partition in turn to the end of a window.
func (l *lane) runUntil(end Time) {
	for i := range l.earliest {
		if l.earliest[i] < end {
			l.partitions[i].runUntil(end)
		}
	}
}

// runGuarded is runUntil, but keeps a handler's panic for the thread that called Run.
func (l *lane) runGuarded(end Time) {
	defer func() { l.panicked = recover() }()
	l.runUntil(end)
}

// collect takes in what the other lanes have posted to l.
func (l *lane) collect(lanes []*lane) {
	for _, from := range lanes {
		box := from.outboxes[l.index]
		for i := range box {
			p := &l.partitions[box[i].to-l.first]
			p.queue.push(box[i].event)
			l.noteEarliest(p)
		}
		from.outboxes[l.index] = box[:0]
	}
}
