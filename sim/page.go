package sim

import "sync"

const (
	chunkBits   = 7
	chunkEvents = 1 << chunkBits
)

// page is a list of events, such as those of one window.
type page struct {
	first, last *chunk
	used        uint
	earliest    Time
}

// chunk keeps the cells apart, as putting a window in order reads little else.
type chunk struct {
	events [chunkEvents]event
	cells  [chunkEvents]Cell
	next   *chunk
}

// full reports whether the page needs another chunk, as an empty one does.
func (p *page) full() bool { return p.used%chunkEvents == 0 }

// add needs a page that is not full.
func (p *page) add(cell Cell, e event) {
	last, i := p.last, p.used%chunkEvents
	p.used++
	p.earliest = min(p.earliest, e.at)
	last.cells[i], last.events[i] = cell, e
}

// chunks yields the page's chunks, each with the number of its events.
func (p *page) chunks(yield func(*chunk, uint) bool) {
	for c, left := p.first, p.used; c != nil && yield(c, min(chunkEvents, left)); c = c.next {
		left -= chunkEvents
	}
}

// allocator makes the chunks of all calendars, in tables.
type allocator struct {
	mu sync.Mutex
	slab[chunk]
}

func (a *allocator) chunk() *chunk {
	a.mu.Lock()
	defer a.mu.Unlock()
	return &a.take(1)[0]
}
