package sim

import (
	"cmp"
	"fmt"
	"slices"
)

// Cell is a set of entities whose events fire in order. While the kernel runs, only a
// cell's own events may touch them.
type Cell int32

const (
	laneBits = 4
	maxLanes = 1 << laneBits
	laneMask = maxLanes - 1
)

// Partition is the cells of one lane, which one thread at a time advances.
type Partition struct {
	now      Time
	key      Key  // of the event in hand
	end      Time // of the window in hand, or the last
	running  bool
	cell     Cell // of the event in hand
	lane     int
	imminent queue   // what the cell in hand has scheduled within the window
	deferred []event // by [Partition.Alone]
	kernel   *Kernel

	calendar calendar
	posted   Time // of the first event in the outboxes, or never

	digest uint64
	fired  int64
	latest Time

	_        [64]byte // other threads read what follows
	outboxes outboxes
	_        [64]byte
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
	c := &p.calendar
	window := int64(t) >> (c.shift & 63)
	page := &c.near.pages[uint(window)%wheelSize]
	if t < p.end || int(to&laneMask) != p.lane || window-c.today >= wheelSize || page.full() {
		p.sendAside(to, t, key, h)
		return
	}
	page.add(to, event{instant{t, key}, h})
}

// sendAside is Send in all cases but the commonest.
func (p *Partition) sendAside(to Cell, t Time, key Key, h Handler) {
	e, lane := event{instant{max(t, p.now), key}, h}, int(to&laneMask)
	switch {
	case p.running && t < p.end:
		if to != p.cell {
			panic(fmt.Sprintf("sim: at %v an event crosses cells in %v, under the lookahead", p.now, t-p.now))
		}
		p.imminent.push(placed{e, to})
	case p.kernel.parallel && lane != p.lane:
		p.post(lane, to, e)
	default:
		p.kernel.partitions[lane].calendar.add(to, e)
	}
}

// Hasten lets the caller do at once what an event of the cell in hand would do at t, which
// spares the calendar that event. The caller vouches that nothing due before t could tell
// the difference, and afterwards gives the result to [Partition.Return].
func (p *Partition) Hasten(t Time, key Key) (now Time) {
	now = p.now
	p.note(max(t, now), key)
	return now
}

// Return sets the clock back to the event in hand.
func (p *Partition) Return(now Time) { p.now = now }

// run fires the events of a window that come before end.
func (p *Partition) run(a *agenda, window int64, end Time) {
	page := p.calendar.open(window, end)
	if page.first == nil {
		return
	}
	p.end, p.running = end, true
	a.arrange(page, p.lane, p.kernel.cold)
	deep := 0
	if p.kernel.cold && page.used > warmBatch {
		deep, _ = slices.BinarySearchFunc(a.order, p.kernel.shallow, func(it item, c Cell) int { return cmp.Compare(it.cell, c) })
		p.fireCold(a, a.order[:deep])
	}
	p.fireWarm(a, a.order[deep:])
	for !p.imminent.empty() {
		p.fireImminent()
	}
	p.running = false
	p.calendar.close(page)
}

func (p *Partition) fire(a *agenda, items []item) {
	for _, it := range items {
		if !p.imminent.empty() {
			p.fireImminentBefore(it.cell, a.event(it))
		}
		e := a.event(it)
		p.cell = it.cell
		p.note(e.at, e.key)
		e.handler.Fire(p)
	}
}

func (p *Partition) fireImminentBefore(cell Cell, e *event) {
	for !p.imminent.empty() && (cell != p.cell || p.imminent.events[0].before(e.instant)) {
		p.fireImminent()
	}
}

func (p *Partition) fireImminent() {
	e := p.imminent.pop()
	p.note(e.at, e.key)
	e.handler.Fire(p)
}

// note moves the clock to an event, and counts it.
func (p *Partition) note(t Time, key Key) {
	p.now, p.key, p.latest = t, key, max(p.latest, t)
	hash := (uint64(t)*golden ^ uint64(key)) * golden
	p.digest += (hash ^ hash>>32) * golden
	p.fired++
}
