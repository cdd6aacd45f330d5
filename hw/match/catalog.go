package match

import (
	"slices"

	"github.com/simrun/simrun/hw/host"
)

// catalog files a queue's entries by all the bits that decide a match. It costs maps, so a
// queue has one only while wildcards, or one source's tags out of order, defeat its bins.
type catalog[T any] struct {
	serials map[*Entry[T]]int // of the entries in the queue, in the order they came
	added   int
	masks   []host.Tag // those that entries have had
	drawers []drawer[T]
}

// drawer serves the searches with one mask. A card stays in it until a search finds it stale.
type drawer[T any] struct {
	mask  host.Tag
	cards map[heading][]card[T]
}

// heading is an entry's mask, and what that and a search's mask leave of its tag.
type heading struct{ mask, tag host.Tag }

type card[T any] struct {
	entry  *Entry[T]
	serial int
}

func newCatalog[T any](q *Queue[T]) *catalog[T] {
	c := &catalog[T]{serials: map[*Entry[T]]int{}}
	for e := range q.All() {
		c.add(e)
	}
	return c
}

func (c *catalog[T]) add(e *Entry[T]) {
	c.added++
	c.serials[e] = c.added
	if !slices.Contains(c.masks, e.Mask) {
		c.masks = append(c.masks, e.Mask)
	}
	for _, d := range c.drawers {
		d.add(e, c.added)
	}
}

// remove reports whether most of the catalog is stale by now.
func (c *catalog[T]) remove(e *Entry[T]) (worn bool) {
	delete(c.serials, e)
	return c.added > 4*len(c.serials)
}

func (c *catalog[T]) find(q *Queue[T], tag, mask host.Tag) *Entry[T] {
	d, oldest := c.drawer(q, mask), card[T]{}
	for _, own := range c.masks {
		h := d.heading(tag, own)
		cards := d.cards[h]
		for len(cards) > 0 && c.serials[cards[0].entry] != cards[0].serial {
			cards = cards[1:]
			d.cards[h] = cards
		}
		if len(cards) > 0 && (oldest.entry == nil || cards[0].serial < oldest.serial) {
			oldest = cards[0]
		}
	}
	return oldest.entry
}

func (c *catalog[T]) drawer(q *Queue[T], mask host.Tag) drawer[T] {
	for _, d := range c.drawers {
		if d.mask == mask {
			return d
		}
	}
	d := drawer[T]{mask: mask, cards: map[heading][]card[T]{}}
	for e := range q.All() {
		d.add(e, c.serials[e])
	}
	c.drawers = append(c.drawers, d)
	return d
}

func (d drawer[T]) add(e *Entry[T], serial int) {
	h := d.heading(e.Tag, e.Mask)
	d.cards[h] = append(d.cards[h], card[T]{e, serial})
}

func (d drawer[T]) heading(tag, own host.Tag) heading {
	return heading{own, both(tag, both(own, d.mask))}
}
