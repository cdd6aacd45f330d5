// Package match is the queue behind tag matching, for posted receives and for
// unexpected messages alike. It finds an entry in bounded time however long it grows,
// and allocates nothing for one unless the matches come far out of order.
package match

import (
	"iter"

	"github.com/simrun/simrun/hw/host"
)

// Entry is a receive or a message. The caller owns its memory, and leaves Tag and
// Mask alone while it is in a queue.
type Entry[T any] struct {
	next, prev *Entry[T] // a ring, oldest first
	Tag        host.Tag
	// Mask is a receive's mask, or [host.Exact] for a message.
	Mask  host.Tag
	Value T
	chain *Entry[T] // the next in its bin
}

func (e *Entry[T]) wild() bool { return e.Mask.Source != ^uint32(0) }

func (e *Entry[T]) matches(tag, mask host.Tag) bool { return e.Tag.Matches(tag, both(mask, e.Mask)) }

// both returns the bits that are set in a and in b.
func both(a, b host.Tag) host.Tag {
	return host.Tag{User: a.User & b.User, Source: a.Source & b.Source, Context: a.Context & b.Context}
}

// Queue holds entries in the order they came. The zero Queue is empty.
type Queue[T any] struct {
	first *Entry[T]
	index *index[T] // once a search has been long
}

// index files a queue's entries by source, or else in a hash table.
type index[T any] struct {
	bins        []bin[T]
	count, wild int
	hashTable   *hashTable[T]
}

type bin[T any] struct{ first, last *Entry[T] }

// The lengths from which a search costs more than keeping bins, and than keeping a hash table.
const (
	longSearch   = 12
	hashedSearch = 512
)

// Empty reports whether there is no entry.
func (q *Queue[T]) Empty() bool { return q.first == nil }

// First returns the oldest entry, or nil.
func (q *Queue[T]) First() *Entry[T] { return q.first }

// Push adds the newest entry.
func (q *Queue[T]) Push(e *Entry[T]) {
	if first := q.first; first == nil {
		q.first, e.next, e.prev = e, e, e
	} else {
		e.next, e.prev = first, first.prev
		first.prev.next, first.prev = e, e
	}
	if q.index != nil {
		q.file(e)
	}
}

// Find returns the oldest entry that agrees with tag in the bits that both its own
// mask and this one have set, or nil.
func (q *Queue[T]) Find(tag, mask host.Tag) *Entry[T] {
	oneSource := mask.Source == ^uint32(0)
	if x := q.index; x != nil && (x.hashTable != nil || x.wild == 0 && oneSource) {
		return q.lookUp(tag, mask)
	}
	for e, seen := q.first, 0; e != nil; seen++ {
		if e.matches(tag, mask) {
			return e
		}
		e = e.next
		if e == q.first {
			break
		}
		if seen == longSearch && oneSource && q.index == nil {
			q.reindex()
			return q.Find(tag, mask)
		}
		if seen == hashedSearch {
			return q.findByHash(tag, mask)
		}
	}
	return nil
}

// lookUp is Find where the index can tell.
func (q *Queue[T]) lookUp(tag, mask host.Tag) *Entry[T] {
	if x := q.index; x.hashTable == nil {
		e := x.bin(tag.Source).first
		for range hashedSearch {
			if e == nil || e.matches(tag, mask) {
				return e
			}
			e = e.chain
		}
	}
	return q.findByHash(tag, mask)
}

func (q *Queue[T]) findByHash(tag, mask host.Tag) *Entry[T] {
	if q.index == nil || q.index.hashTable == nil {
		q.index = &index[T]{hashTable: newHashTable(q)}
	}
	return q.index.hashTable.find(q, tag, mask)
}

// Take is Find, and removes what it finds.
func (q *Queue[T]) Take(tag, mask host.Tag) *Entry[T] {
	e := q.Find(tag, mask)
	if e != nil {
		q.Remove(e)
	}
	return e
}

// TakeFunc removes the oldest entry whose value is wanted, and returns it or nil.
func (q *Queue[T]) TakeFunc(wanted func(*T) bool) *Entry[T] {
	for e := range q.All() {
		if wanted(&e.Value) {
			q.Remove(e)
			return e
		}
	}
	return nil
}

// Remove takes out an entry that is in the queue.
func (q *Queue[T]) Remove(e *Entry[T]) {
	if e.next == e {
		q.first = nil
	} else {
		e.prev.next, e.next.prev = e.next, e.prev
		if q.first == e {
			q.first = e.next
		}
	}
	if q.index != nil {
		q.unfile(e)
	}
}

// All yields the entries, oldest first. The queue must not change meanwhile.
func (q *Queue[T]) All() iter.Seq[*Entry[T]] {
	return func(yield func(*Entry[T]) bool) {
		for e := q.first; e != nil && yield(e) && e.next != q.first; {
			e = e.next
		}
	}
}

func (q *Queue[T]) file(e *Entry[T]) {
	switch x := q.index; {
	case x.count < len(x.bins):
		x.add(e)
	case x.hashTable != nil:
		x.hashTable.add(e)
	default:
		q.reindex()
	}
}

func (q *Queue[T]) unfile(e *Entry[T]) {
	if x := q.index; x.hashTable == nil {
		x.remove(e)
	} else if stale := x.hashTable.remove(e); stale {
		q.index = nil
	}
}

func (q *Queue[T]) reindex() {
	count := 0
	for range q.All() {
		count++
	}
	q.index = &index[T]{bins: make([]bin[T], 2*count)}
	for e := range q.All() {
		q.index.add(e)
	}
}

func (x *index[T]) bin(source uint32) *bin[T] {
	return &x.bins[uint64(source*0x9e3779b9)*uint64(len(x.bins))>>32]
}

func (x *index[T]) add(e *Entry[T]) {
	x.count++
	if e.wild() {
		x.wild++
	}
	b := x.bin(e.Tag.Source)
	if b.first == nil {
		b.first = e
	} else {
		b.last.chain = e
	}
	b.last, e.chain = e, nil
}

func (x *index[T]) remove(e *Entry[T]) {
	x.count--
	if e.wild() {
		x.wild--
	}
	b := x.bin(e.Tag.Source)
	if b.first == e {
		b.first = e.chain
		return
	}
	before := b.first
	for before.chain != e {
		before = before.chain
	}
	before.chain = e.chain
	if b.last == e {
		b.last = before
	}
}
