package sim

import (
	"math/bits"
	"slices"
	"unsafe"
)

// agenda puts the events of a window in order: cell by cell, so that the entities' state
// is read in the order in which it lies in memory, and within a cell by time and key.
// Each thread has one. It numbers the events of a page from chunkEvents, so that 0 is none.
type agenda struct {
	heads    []uint32 // by cell: its last event on the page
	previous []uint32 // by event: the one before it in its cell
	cells    []uint64 // a bit for each cell that has one
	words    []uint64 // a bit for each word of cells that is not 0
	chunks   []*chunk
	order    []item
	_        [64]byte // keeps two threads' agendas off one cache line
}

// item is an event on the agenda.
type item struct {
	number uint32
	cell   Cell
}

func (a *agenda) event(it item) *event {
	return &a.chunks[it.number/chunkEvents].events[it.number%chunkEvents]
}

func newAgenda(cells int) *agenda {
	words := (cells + 63) / 64
	return &agenda{heads: make([]uint32, 64*words), cells: make([]uint64, words), words: make([]uint64, (words+63)/64)}
}

// arrange puts the events of a page of a lane in order. Cold says that they have left the cache.
func (a *agenda) arrange(p page, lane int, cold bool) {
	a.order = slices.Grow(a.order[:0], int(p.used))[:p.used]
	a.chunks = append(a.chunks[:0], nil)
	if p.used == 1 {
		a.chunks, a.order[0] = append(a.chunks, p.first), item{chunkEvents, p.first.cells[0]}
		return
	}
	a.previous = slices.Grow(a.previous[:0], int(chunkEvents+p.used))[:chunkEvents+p.used]
	for c, n := range p.chunks {
		if cold {
			prefetch(unsafe.Pointer(&c.events), uintptr(n)*unsafe.Sizeof(event{}))
		}
		a.chain(c.cells[:n], uint32(len(a.chunks)*chunkEvents))
		a.chunks = append(a.chunks, c)
	}
	filled := 0
	for i, words := range a.words {
		for ; words != 0; words &= words - 1 {
			filled = a.gather(filled, i*64+bits.TrailingZeros64(words), lane)
		}
		a.words[i] = 0
	}
}

// chain links each event to the last one of its cell. They are numbered from first.
func (a *agenda) chain(cells []Cell, first uint32) {
	heads, previous := a.heads, a.previous[first:][:len(cells)]
	word, marks := uint32(0), uint64(0) // neighbouring events mostly mark the same word
	for i, c := range cells {
		cell := uint32(c) >> laneBits
		previous[i], heads[cell] = heads[cell], first+uint32(i)
		if cell/64 != word {
			a.mark(word, marks)
			word, marks = cell/64, 0
		}
		marks |= 1 << (cell % 64)
	}
	a.mark(word, marks)
}

func (a *agenda) mark(word uint32, marks uint64) {
	a.cells[word] |= marks
	a.words[word/64] |= 1 << (word % 64)
}

// gather adds the events of the 64 cells of one word to the first filled of the order.
func (a *agenda) gather(filled, word, lane int) int {
	heads, base := (*[64]uint32)(a.heads[word*64:]), Cell(word*64<<laneBits|lane)
	for cells := a.cells[word]; cells != 0; cells &= cells - 1 {
		bit := bits.TrailingZeros64(cells) % 64
		last := item{heads[bit], base + Cell(bit<<laneBits)}
		heads[bit], a.order[filled] = 0, last
		filled++
		if a.previous[last.number] != 0 {
			filled = a.gatherRest(filled)
		}
	}
	a.cells[word] = 0
	return filled
}

// gatherRest adds the other events of the last cell in the order.
func (a *agenda) gatherRest(filled int) int {
	first := filled - 1
	for it := a.order[first]; a.previous[it.number] != 0; filled++ {
		it.number = a.previous[it.number]
		a.order[filled] = it
	}
	a.sort(a.order[first:filled])
	return filled
}

// sort sorts events that were mostly scheduled in order, and are listed last first.
func (a *agenda) sort(items []item) {
	slices.Reverse(items)
	budget := 8 * len(items)
	for i := 1; i < len(items); i++ {
		it, j := items[i], i
		for e := a.event(it); j > 0 && e.before(a.event(items[j-1])); j-- {
			items[j] = items[j-1]
		}
		items[j] = it
		budget -= i - j
		if budget < 0 {
			slices.SortFunc(items, func(x, y item) int { return a.event(x).compare(a.event(y)) })
			return
		}
	}
}
