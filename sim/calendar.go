package sim

import "math/bits"

// calendar holds a partition's future events, unsorted, by the window they fall in.
// Adding one is an append; they are put in order only when their window opens.
type calendar struct {
	shift uint  // a window is 1<<shift picoseconds
	today int64 // the window in hand
	near  wheel // a page for each window from today on
	// far has a page for each season of windows. When one begins, its events move to near.
	far       wheel
	firstFar  Time
	distant   queue // beyond the wheels
	spare     *chunk
	allocator *allocator
}

const (
	wheelSize  = 512
	seasonBits = 8
)

// wheel is pages for a stretch of time that moves on.
type wheel struct {
	pages  [wheelSize]page
	filled [wheelSize / 64]uint64
}

// fill returns the page for a window or season, to which the caller adds an event.
func (w *wheel) fill(period int64) *page {
	slot := uint(period) % wheelSize
	w.filled[slot/64] |= 1 << (slot % 64)
	return &w.pages[slot]
}

func (w *wheel) take(period int64) page {
	slot := uint(period) % wheelSize
	p := w.pages[slot]
	w.pages[slot] = page{}
	w.filled[slot/64] &^= 1 << (slot % 64)
	return p
}

// earliest returns the time of the first event, or never, given that none is before a period.
func (w *wheel) earliest(period int64) Time {
	from := uint(period) % wheelSize
	for i := range uint(len(w.filled) + 1) {
		word := (from/64 + i) % uint(len(w.filled))
		filled := w.filled[word]
		if i == 0 {
			filled &^= 1<<(from%64) - 1
		}
		if filled != 0 {
			return w.pages[word*64+uint(bits.TrailingZeros64(filled))].earliest
		}
	}
	return never
}

func (c *calendar) add(cell Cell, e event) {
	switch window := int64(e.at) >> (c.shift & 63); {
	case window-c.today < wheelSize:
		c.append(c.near.fill(window), cell, e)
	case window>>seasonBits-c.today>>seasonBits < wheelSize:
		c.append(c.far.fill(window>>seasonBits), cell, e)
		c.firstFar = min(c.firstFar, e.at)
	default:
		c.distant.push(placed{e, cell})
	}
}

// addAll adds the events of a page.
func (c *calendar) addAll(p page) {
	for events, n := range p.chunks {
		for i, e := range events.events[:n] {
			c.add(events.cells[i], e)
		}
	}
}

// append adds an event to any page.
func (c *calendar) append(p *page, cell Cell, e event) {
	if p.full() {
		c.extend(p)
	}
	p.add(cell, e)
}

// extend adds a chunk to a page.
func (c *calendar) extend(p *page) {
	fresh := c.spare
	if fresh == nil {
		fresh = c.allocator.chunk()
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
	return min(c.near.earliest(c.today), c.firstFar, c.distant.earliest())
}

// open turns to a window, before which there is no event, and takes out those of its
// events that come before end.
func (c *calendar) open(window int64, end Time) page {
	c.today = window
	for int64(c.distant.earliest())>>c.shift == window {
		e := c.distant.pop()
		c.add(e.cell, e.event)
	}
	if season := window >> seasonBits; int64(c.firstFar)>>c.shift>>seasonBits == season {
		begun := c.far.take(season)
		c.addAll(begun)
		c.close(begun)
		c.firstFar = c.far.earliest(season)
	}
	whole := c.near.take(window)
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
