package sim

import (
	"math/bits"
	"slices"
)

// agenda puts the events of a window in order: cell by cell, so that the entities' state
// is read in the order in which it lies in memory, and within a cell by time and key.
type agenda struct {
	heads []*event // by cell: its last event on the page
	cells []uint64 // a bit for each cell that has one
	words []uint64 // a bit for each word of cells that is not 0
	order []*event
}

func newAgenda(cells int) agenda {
	words := (cells + 63) / 64
	return agenda{heads: make([]*event, cells), cells: make([]uint64, words), words: make([]uint64, (words+63)/64)}
}

// arrange returns the events of a page that come before end, and gives the rest back to c.
func (a *agenda) arrange(p page, end Time, c *calendar) []*event {
	a.order = slices.Grow(a.order[:0], int(p.used))
	if e := &p.first.events[0]; p.used == 1 && e.at < end {
		return append(a.order, e)
	}
	for events := range p.chunks {
		a.chain(events, end, c)
	}
	order := a.order
	for i, words := range a.words {
		for ; words != 0; words &= words - 1 {
			order = a.gather(order, i*64+bits.TrailingZeros64(words))
		}
		a.words[i] = 0
	}
	return order
}

func (a *agenda) chain(events []event, end Time, c *calendar) {
	heads, cells := a.heads, a.cells
	for i := range events {
		e := &events[i]
		if e.at >= end {
			c.add(e.at, e.key, e.handler, e.cell)
			continue
		}
		cell := uint32(e.cell) >> laneBits
		e.previous, heads[cell] = heads[cell], e
		word := &cells[cell/64]
		if *word == 0 {
			a.words[cell/4096] |= 1 << (cell / 64 % 64)
		}
		*word |= 1 << (cell % 64)
	}
}

// gather appends the events of the 64 cells of one word.
func (a *agenda) gather(order []*event, word int) []*event {
	heads := a.heads[word*64:]
	for cells := a.cells[word]; cells != 0; cells &= cells - 1 {
		head := &heads[bits.TrailingZeros64(cells)]
		e := *head
		*head, order = nil, append(order, e)
		if e.previous != nil {
			first := len(order) - 1
			for e = e.previous; e != nil; e = e.previous {
				order = append(order, e)
			}
			sortEvents(order[first:])
		}
	}
	a.cells[word] = 0
	return order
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
