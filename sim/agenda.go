package sim

import (
	"math/bits"
	"slices"
)

// agenda puts the events of a window in order: cell by cell, so that the entities' state
// is read in the order in which it lies in memory, and within a cell by time and key.
type agenda struct {
	heads  []int32  // by cell: 1 + the place of its last event on the page
	cells  []uint64 // a bit for each cell that has one
	words  []uint64 // a bit for each word of cells that is not 0
	chunks []*chunk
	order  []*event
}

func newAgenda(cells int) agenda {
	words := (cells + 63) / 64
	return agenda{heads: make([]int32, cells), cells: make([]uint64, words), words: make([]uint64, (words+63)/64)}
}

// arrange returns the events of a page that come before end, and gives the rest back to c.
func (a *agenda) arrange(p page, end Time, c *calendar) []*event {
	a.chunks, a.order = a.chunks[:0], a.order[:0]
	if e := &p.first.events[0]; p.used == 1 && e.at < end {
		a.order = append(a.order, e)
		return a.order
	}
	place := int32(0)
	for ch := p.first; ch != nil; ch = ch.next {
		a.chunks = append(a.chunks, ch)
		events := ch.events[:min(chunkEvents, p.used-uint(place))]
		for i := range events {
			e := &events[i]
			if place++; e.at >= end {
				c.add(e.at, e.key, e.handler, e.cell)
				continue
			}
			cell := uint32(e.cell)
			e.previous, a.heads[cell] = a.heads[cell], place
			a.cells[cell/64] |= 1 << (cell % 64)
			a.words[cell/4096] |= 1 << (cell / 64 % 64)
		}
	}
	for i, words := range a.words {
		for ; words != 0; words &= words - 1 {
			word := i*64 + bits.TrailingZeros64(words)
			for cells := a.cells[word]; cells != 0; cells &= cells - 1 {
				a.gather(word*64 + bits.TrailingZeros64(cells))
			}
			a.cells[word] = 0
		}
		a.words[i] = 0
	}
	return a.order
}

func (a *agenda) gather(cell int) {
	order, first := a.order, len(a.order)
	for place := uint32(a.heads[cell]); place != 0; {
		e := &a.chunks[(place-1)/chunkEvents].events[(place-1)%chunkEvents]
		order, place = append(order, e), uint32(e.previous)
	}
	if a.order, a.heads[cell] = order, 0; len(order)-first > 1 {
		sortEvents(order[first:])
	}
}

// sortEvents sorts events that were mostly scheduled in order, and are listed last first.
func sortEvents(events []*event) {
	slices.Reverse(events)
	budget := 8 * len(events)
	for i := 1; i < len(events); i++ {
		e, j := events[i], i
		for ; j > 0 && e.before(events[j-1]); j-- {
			events[j] = events[j-1]
		}
		events[j] = e
		if budget -= i - j; budget < 0 {
			slices.SortFunc(events, (*event).compare)
			return
		}
	}
}
