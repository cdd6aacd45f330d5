package sim

import (
	"math/bits"
	"sync"
)

// calendar holds a partition's future events, unsorted, by the window they fall in.
// Adding one is an append; they are put in order only when their window opens.
type calendar struct {
	shift   uint  // a window is 1<<shift picoseconds
	today   int64 // the ring covers so many windows from this one
	ring    [ringSize]page
	filled  [ringSize / 64]uint64
	distant queue // beyond the ring
	spare   *chunk
	mint    *mint
}

const (
	ringSize    = 512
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

// mint makes the chunks of all calendars, in tables.
type mint struct {
	mu sync.Mutex
	slab[chunk]
}

func (m *mint) chunk() *chunk {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &m.take(1)[0]
}

func (c *calendar) add(cell Cell, e event) {
	window := int64(e.at) >> (c.shift & 63)
	if window-c.today >= ringSize {
		c.distant.push(placed{e, cell})
		return
	}
	slot := uint(window) % ringSize
	c.filled[slot/64] |= 1 << (slot % 64)
	c.append(&c.ring[slot], cell, e)
}

// append adds an event to any page.
func (c *calendar) append(p *page, cell Cell, e event) {
	if p.full() {
		c.extend(p)
	}
	p.add(cell, e)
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

// extend adds a chunk to a page.
func (c *calendar) extend(p *page) {
	fresh := c.spare
	if fresh == nil {
		fresh = c.mint.chunk()
	}
	c.spare, fresh.next = fresh.next, nil
	if p.first == nil {
		p.first, p.earliest = fresh, never
	} else {
		p.last.next = fresh
	}
	p.last = fresh
}

// earliest returns the time of the first event, or never.
func (c *calendar) earliest() Time {
	from := uint(c.today) % ringSize
	for i := range uint(len(c.filled) + 1) {
		word := (from/64 + i) % uint(len(c.filled))
		filled := c.filled[word]
		if i == 0 {
			filled &^= 1<<(from%64) - 1
		}
		if filled != 0 {
			return min(c.ring[word*64+uint(bits.TrailingZeros64(filled))].earliest, c.distant.earliest())
		}
	}
	return c.distant.earliest()
}

// open turns to a window, before which there is no event, and takes out those of its
// events that come before end.
func (c *calendar) open(window int64, end Time) page {
	c.today = window
	for int64(c.distant.earliest())>>c.shift == window {
		e := c.distant.pop()
		c.add(e.cell, e.event)
	}
	slot := uint(window) % ringSize
	whole := c.ring[slot]
	c.ring[slot] = page{}
	c.filled[slot/64] &^= 1 << (slot % 64)
	if int64(end)>>c.shift > window {
		return whole
	}
	var part page
	for events, n := range whole.chunks {
		for i, e := range events.events[:n] {
			if e.at < end {
				c.append(&part, events.cells[i], e)
			} else {
				c.add(events.cells[i], e)
			}
		}
	}
	c.close(whole)
	return part
}

// close takes back the memory of a page.
func (c *calendar) close(p page) {
	if p.first != nil {
		p.last.next, c.spare = c.spare, p.first
	}
}
