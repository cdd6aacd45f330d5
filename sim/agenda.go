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
	heads  []uint32 // by cell: its first event on the page
	next   []uint32 // by event: the one after it in its cell
	cells  []uint64 // a bit for each cell that has one
	words  []uint64 // a bit for each word of cells that is not 0
	chunks []*chunk
	order  []item
	ranked []ranked // the events of one cell, while they are sorted
	_      [64]byte // keeps two threads' agendas off one cache line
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
		a.chunks = append(a.chunks, p.first)
		a.order[0] = item{chunkEvents, p.first.cells[0]}
		return
	}
	a.next = slices.Grow(a.next[:0], int(chunkEvents+p.used))[:chunkEvents+p.used]
	for c, n := range p.chunks {
		if cold {
			prefetch(unsafe.Pointer(&c.events), uintptr(n)*unsafe.Sizeof(event{}))
		}
		a.chunks = append(a.chunks, c)
	}
	for i, n := len(a.chunks)-1, (p.used-1)%chunkEvents+1; i > 0; i, n = i-1, chunkEvents {
		a.chain(a.chunks[i].cells[:n], uint32(i*chunkEvents))
	}
	filled := 0
	for i, words := range a.words {
		for ; words != 0; words &= words - 1 {
			filled = a.gather(filled, i*64+bits.TrailingZeros64(words), lane)
		}
		a.words[i] = 0
	}
}

// chain puts each event, from the last, before the others of its cell. They are numbered from first.
func (a *agenda) chain(cells []Cell, first uint32) {
	heads, next := a.heads, a.next[first:][:len(cells)]
	word, marks := uint32(0), uint64(0) // neighbouring events mostly mark the same word
	for i := len(cells) - 1; i >= 0; i-- {
		cell := uint32(cells[i]) >> laneBits
		next[i] = heads[cell]
		heads[cell] = first + uint32(i)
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
		first := item{heads[bit], base + Cell(bit<<laneBits)}
		heads[bit], a.order[filled] = 0, first
		filled++
		if a.next[first.number] != 0 {
			filled = a.gatherCell(filled - 1)
		}
	}
	a.cells[word] = 0
	return filled
}

// ranked is an event's place in time, copied so that sorting follows no pointer.
type ranked struct {
	instant
	number uint32
}

// gatherCell replaces the i-th item, the first of its cell, by all of the cell's in order, and returns the
// index after them. It sorts by insertion for as long as they turn out to have been scheduled mostly in order.
func (a *agenda) gatherCell(i int) int {
	it, list, budget := a.order[i], a.ranked[:0], 0
	for ; it.number != 0; it.number = a.next[it.number] {
		r, j := ranked{a.event(it).instant, it.number}, len(list)
		list = append(list, r)
		if j > 0 && budget >= 0 && r.before(list[j-1].instant) {
			for ; j > 0 && r.before(list[j-1].instant); j-- {
				list[j] = list[j-1]
			}
			list[j] = r
			budget -= len(list) - j
		}
		if budget >= 0 {
			budget += 16
		}
	}
	if budget < 0 {
		slices.SortFunc(list, func(x, y ranked) int { return x.compare(y.instant) })
	}
	a.ranked = list
	for j, items := 0, a.order[i:][:len(list)]; j < len(items); j++ {
		items[j] = item{list[j].number, it.cell}
	}
	return i + len(list)
}
