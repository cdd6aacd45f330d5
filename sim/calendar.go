package sim

import "math/bits"

// calendar holds a partition's future events, unsorted, by the window they fall in.
// Adding one is an append; they are put in order only when their window opens.
type calendar struct {
	shift   uint  // a window is 1<<shift picoseconds
	today   int64 // the ring covers so many windows from this one
	ring    [ringSize]page
	filled  [ringSize / 64]uint64
	distant queue // beyond the ring
	spare   *chunk
}

const (
	ringSize    = 512
	chunkEvents = 128
)

// page is a list of events, such as those of one window.
type page struct {
	first, last *chunk
	used        uint // of the last chunk
	earliest    Time
}

type chunk struct {
	events [chunkEvents]event
	next   *chunk
}

func (c *calendar) add(t Time, key Key, h Handler, cell Cell) {
	window := int64(t) >> (c.shift & 63)
	if window-c.today >= ringSize {
		c.distant.push(event{at: t, key: key, handler: h, cell: cell})
		return
	}
	slot := uint(window) % ringSize
	p := &c.ring[slot]
	if p.used%chunkEvents == 0 {
		c.extend(p)
		c.filled[slot/64] |= 1 << (slot % 64)
	}
	p.add(t, key, h, cell)
}

// add needs room in the last chunk.
func (p *page) add(t Time, key Key, h Handler, cell Cell) {
	e := &p.last.events[p.used%chunkEvents]
	e.at, e.key, e.handler, e.cell = t, key, h, cell
	p.used++
	p.earliest = min(p.earliest, t)
}

// chunks yields the page's events.
func (p *page) chunks(yield func([]event) bool) {
	for c, left := p.first, p.used; c != nil && yield(c.events[:min(chunkEvents, left)]); c = c.next {
		left -= chunkEvents
	}
}

// extend adds a chunk to a page.
func (c *calendar) extend(p *page) {
	fresh := c.spare
	if fresh == nil {
		fresh = new(chunk)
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

// open turns to a window, before which there is no event, and takes out its page.
func (c *calendar) open(window int64) page {
	c.today = window
	for int64(c.distant.earliest())>>c.shift == window {
		e := c.distant.pop()
		c.add(e.at, e.key, e.handler, e.cell)
	}
	slot := uint(window) % ringSize
	p := c.ring[slot]
	c.ring[slot] = page{}
	c.filled[slot/64] &^= 1 << (slot % 64)
	return p
}

// close takes back the memory of a page.
func (c *calendar) close(p page) {
	if p.first != nil {
		p.last.next, c.spare = c.spare, p.first
	}
}
