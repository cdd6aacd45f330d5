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
	t := &hashTable[T]{serials: map[*Entry[T]]int{}}
	for e := range q.All() {
		t.add(e)
	}
	return t
}

func (t *hashTable[T]) add(e *Entry[T]) {
	t.added++
	t.serials[e] = t.added
	if !slices.Contains(t.masks, e.Mask) {
		t.masks = append(t.masks, e.Mask)
	}
	for _, index := range t.indexes {
		index.add(e, t.added)
	}
}

// remove reports whether most of the table is stale by now.
func (t *hashTable[T]) remove(e *Entry[T]) (stale bool) {
	delete(t.serials, e)
	return t.added > 4*len(t.serials)
}

func (t *hashTable[T]) find(q *Queue[T], tag, mask host.Tag) *Entry[T] {
	index, oldest := t.maskIndex(q, mask), record[T]{}
	for _, own := range t.masks {
		key := index.hashKey(tag, own)
		records := index.records[key]
		for len(records) > 0 && t.serials[records[0].entry] != records[0].serial {
			records = records[1:]
			index.records[key] = records
		}
		if len(records) > 0 && (oldest.entry == nil || records[0].serial < oldest.serial) {
			oldest = records[0]
		}
	}
	return oldest.entry
}

func (t *hashTable[T]) maskIndex(q *Queue[T], mask host.Tag) maskIndex[T] {
	for _, index := range t.indexes {
		if index.mask == mask {
			return index
		}
	}
	index := maskIndex[T]{mask: mask, records: map[hashKey][]record[T]{}}
	for e := range q.All() {
		index.add(e, t.serials[e])
	}
	t.indexes = append(t.indexes, index)
	return index
}

func (index maskIndex[T]) add(e *Entry[T], serial int) {
	key := index.hashKey(e.Tag, e.Mask)
	index.records[key] = append(index.records[key], record[T]{e, serial})
}

func (index maskIndex[T]) hashKey(tag, own host.Tag) hashKey {
	return hashKey{own, both(tag, both(own, index.mask))}
}
