// Package match is the queue behind tag matching, for posted receives and for
// unexpected messages alike. It allocates nothing for an entry, and finds one from
// a given source in constant time however long it grows.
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

func (e *Entry[T]) matches(tag, mask host.Tag) bool {
	return e.Tag.Matches(tag, host.Tag{User: mask.User & e.Mask.User, Source: mask.Source & e.Mask.Source, Context: mask.Context & e.Mask.Context})
}

// Queue holds entries in the order they came. The zero Queue is empty.
type Queue[T any] struct {
	first       *Entry[T]
	bins        *[]bin[T] // by source, once the queue has been long
	count, wild int32
}

type bin[T any] struct{ first, last *Entry[T] }

// longQueue is the length from which scanning costs more than keeping bins.
const longQueue = 12

// Len returns the number of entries.
func (q *Queue[T]) Len() int { return int(q.count) }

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
	q.count++
	if e.wild() {
		q.wild++
	}
	switch {
	case q.bins != nil && int(q.count) <= len(*q.bins):
		q.file(e)
	case q.count >= longQueue:
		q.grow()
	}
}

// Find returns the oldest entry that agrees with tag in the bits that both its own
// mask and this one have set, or nil.
func (q *Queue[T]) Find(tag, mask host.Tag) *Entry[T] {
	if q.bins != nil && q.wild == 0 && mask.Source == ^uint32(0) {
		e := q.bin(tag.Source).first
		for e != nil && !e.matches(tag, mask) {
			e = e.chain
		}
		return e
	}
	e := q.first
	for range q.count {
		if e.matches(tag, mask) {
			return e
		}
		e = e.next
	}
	return nil
}

// Take is Find, and removes what it finds.
func (q *Queue[T]) Take(tag, mask host.Tag) *Entry[T] {
	e := q.Find(tag, mask)
	if e != nil {
		q.Remove(e)
	}
	return e
}

// Remove takes out an entry that is in the queue.
func (q *Queue[T]) Remove(e *Entry[T]) {
	if q.count--; q.count == 0 {
		q.first = nil
	} else {
		e.prev.next, e.next.prev = e.next, e.prev
		if q.first == e {
			q.first = e.next
		}
	}
	if e.wild() {
		q.wild--
	}
	if q.bins != nil {
		q.unfile(e)
	}
}

// All yields the entries, oldest first. The queue must not change meanwhile.
func (q *Queue[T]) All() iter.Seq[*Entry[T]] {
	return func(yield func(*Entry[T]) bool) {
		e := q.first
		for range q.count {
			if !yield(e) {
				return
			}
			e = e.next
		}
	}
}

func (q *Queue[T]) bin(source uint32) *bin[T] {
	bins := *q.bins
	return &bins[uint64(source*0x9e3779b9)*uint64(len(bins))>>32]
}

func (q *Queue[T]) grow() {
	q.bins = new(make([]bin[T], 2*q.count))
	for e := range q.All() {
		q.file(e)
	}
}

func (q *Queue[T]) file(e *Entry[T]) {
	b := q.bin(e.Tag.Source)
	if b.first == nil {
		b.first = e
	} else {
		b.last.chain = e
	}
	b.last, e.chain = e, nil
}

func (q *Queue[T]) unfile(e *Entry[T]) {
	b := q.bin(e.Tag.Source)
	if b.first == e {
		b.first = e.chain
		return
	}
	before := b.first
	for before.chain != e {
		before = before.chain
	}
	if before.chain = e.chain; b.last == e {
		b.last = before
	}
}
