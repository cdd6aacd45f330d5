package sim

import "fmt"

// Cell is a set of entities whose events fire in order. While the kernel runs, only a
// cell's own events may touch them.
type Cell int32

const (
	laneBits = 4
	laneMask = 1<<laneBits - 1
)

// Partition is the cells that one thread advances.
type Partition struct {
	now      Time
	end      Time // of the window in hand, or the last
	running  bool
	cell     Cell // of the event in hand
	lane     int
	imminent queue // what the cell in hand has scheduled within the window
	kernel   *Kernel

	calendar calendar
	agenda   agenda
	outboxes [1 << laneBits]page // by lane, filled while partitions run side by side

	digest   uint64
	fired    int64
	latest   Time
	panicked any
	_        [64]byte // keeps two partitions off one cache line
}

// Now returns the time of the event in hand.
func (p *Partition) Now() Time { return p.now }

// Lane returns the partition's number, below [Kernel.Lanes]. State kept per lane needs
// no lock, but no result may depend on how it is split.
func (p *Partition) Lane() int { return p.lane }

// Cell returns the cell of the event in hand.
func (p *Partition) Cell() Cell { return p.cell }

// At schedules h in the cell of the event in hand, at t or now if that is later.
func (p *Partition) At(t Time, key Key, h Handler) { p.Send(p.cell, t, key, h) }

// Send schedules h in a cell, at t or now if that is later. From an event of another
// cell, t must be at least the kernel's lookahead from now.
func (p *Partition) Send(to Cell, t Time, key Key, h Handler) {
	if t >= p.end && int(to&laneMask) == p.lane {
		p.calendar.add(t, key, h, to)
	} else {
		p.sendAside(to, t, key, h)
	}
}

// sendAside is Send into the window in hand, or to another lane.
func (p *Partition) sendAside(to Cell, t Time, key Key, h Handler) {
	e, lane := event{at: max(t, p.now), key: key, handler: h, cell: to}, to&laneMask
	switch {
	case p.running && t < p.end:
		if to != p.cell {
			panic(fmt.Sprintf("sim: at %v an event crosses cells in %v, under the lookahead", p.now, t-p.now))
		}
		p.imminent.push(e)
	case p.kernel.parallel:
		box := &p.outboxes[lane]
		if box.used%chunkEvents == 0 {
			p.calendar.extend(box)
		}
		box.add(t, key, h, to)
	default:
		p.kernel.partitions[lane].calendar.add(e.at, key, h, to)
	}
}

// Hasten fires h in the cell in hand at once, as if it were t, which spares the calendar
// an event. The caller vouches that nothing due before t could tell the difference.
func (p *Partition) Hasten(t Time, key Key, h Handler) {
	now := p.now
	p.note(max(t, now), key)
	h.Fire(p)
	p.now = now
}

// run fires the events of a window that come before end.
func (p *Partition) run(window int64, end Time) {
	page := p.calendar.open(window)
	if page.first == nil {
		return
	}
	p.end, p.running = end, true
	order := p.agenda.arrange(page, end, &p.calendar)
	for i, e := range order {
		if i%warmBatch == 0 {
			warm(order[i:min(i+warmBatch, len(order))], p.kernel.cold)
		}
		for !p.imminent.empty() && (e.cell != p.cell || p.imminent.events[0].before(e)) {
			p.fireImminent()
		}
		p.cell = e.cell
		p.note(e.at, e.key)
		e.handler.Fire(p)
	}
	for !p.imminent.empty() {
		p.fireImminent()
	}
	p.running = false
	p.calendar.close(page)
}

func (p *Partition) fireImminent() {
	e := p.imminent.pop()
	p.note(e.at, e.key)
	e.handler.Fire(p)
}

// note moves the clock to an event, and counts it.
func (p *Partition) note(t Time, key Key) {
	p.now, p.latest = t, max(p.latest, t)
	hash := (uint64(t)*golden ^ uint64(key)) * golden
	p.digest += (hash ^ hash>>32) * golden
	p.fired++
}

// runGuarded is run beside other partitions. It keeps a handler's panic for the thread
// that called Run.
func (p *Partition) runGuarded(window int64, end Time) {
	for lane := range p.kernel.partitions {
		p.calendar.close(p.outboxes[lane])
		p.outboxes[lane] = page{}
	}
	defer func() { p.panicked = recover() }()
	p.run(window, end)
}

// collect takes in what the other partitions have sent.
func (p *Partition) collect() {
	for _, from := range p.kernel.partitions {
		for events := range from.outboxes[p.lane].chunks {
			for i := range events {
				p.calendar.add(events[i].at, events[i].key, events[i].handler, events[i].cell)
			}
		}
	}
}
