package match

import (
	"slices"

	"github.com/simrun/simrun/hw/host"
)

// hashTable files a queue's entries by all the bits that decide a match. It costs maps, so a
// queue has one only while wildcards, or one source's tags out of order, defeat its bins.
type hashTable[T any] struct {
	serials map[*Entry[T]]int // of the entries in the queue, in the order they came
	added   int
	masks   []host.Tag // those that entries have had
	indexes []maskIndex[T]
}

// maskIndex serves the searches with one mask. A record stays in it until a search finds it stale.
type maskIndex[T any] struct {
	mask    host.Tag
	records map[hashKey][]record[T]
}

// hashKey is an entry's mask, and what that and a search's mask leave of its tag.
type hashKey struct{ mask, tag host.Tag }

type record[T any] struct {
	entry  *Entry[T]
	serial int
}

func newHashTable[T any](q *Queue[T]) *hashTable[T] {
	c := &hashTable[T]{serials: map[*Entry[T]]int{}}
	for e := range q.All() {
		c.add(e)
	}
	return c
}

func (c *hashTable[T]) add(e *Entry[T]) {
	c.added++
	c.serials[e] = c.added
	if !slices.Contains(c.masks, e.Mask) {
		c.masks = append(c.masks, e.Mask)
	}
	for _, d := range c.indexes {
		d.add(e, c.added)
	}
}

// remove reports whether most of the table is stale by now.
func (c *hashTable[T]) remove(e *Entry[T]) (worn bool) {
	delete(c.serials, e)
	return c.added > 4*len(c.serials)
}

func (c *hashTable[T]) find(q *Queue[T], tag, mask host.Tag) *Entry[T] {
	d, oldest := c.maskIndex(q, mask), record[T]{}
	for _, own := range c.masks {
		h := d.hashKey(tag, own)
		records := d.records[h]
		for len(records) > 0 && c.serials[records[0].entry] != records[0].serial {
			records = records[1:]
			d.records[h] = records
		}
		if len(records) > 0 && (oldest.entry == nil || records[0].serial < oldest.serial) {
			oldest = records[0]
		}
	}
	return oldest.entry
}

func (c *hashTable[T]) maskIndex(q *Queue[T], mask host.Tag) maskIndex[T] {
	for _, d := range c.indexes {
		if d.mask == mask {
			return d
		}
	}
	d := maskIndex[T]{mask: mask, records: map[hashKey][]record[T]{}}
	for e := range q.All() {
		d.add(e, c.serials[e])
	}
	c.indexes = append(c.indexes, d)
	return d
}

func (d maskIndex[T]) add(e *Entry[T], serial int) {
	h := d.hashKey(e.Tag, e.Mask)
	d.records[h] = append(d.records[h], record[T]{e, serial})
}

func (d maskIndex[T]) hashKey(tag, own host.Tag) hashKey {
	return hashKey{own, both(tag, both(own, d.mask))}
}
