package emu

import "slices"

// ring is a queue that grows on demand, so that a large one costs nothing until it fills.
type ring[T any] struct {
	items        []T // a power of two of them
	first, count int
}

func (r *ring[T]) len() int { return r.count }

// at returns the i-th oldest item.
func (r *ring[T]) at(i int) *T { return &r.items[(r.first+i)&(len(r.items)-1)] }

// push adds an item, for the caller to fill.
func (r *ring[T]) push() *T {
	if r.count == len(r.items) {
		r.reserve(1)
	}
	r.count++
	return r.at(r.count - 1)
}

// reserve makes room for n more items.
func (r *ring[T]) reserve(n int) {
	size := max(len(r.items), 4)
	for size < r.count+n {
		size *= 2
	}
	if size == len(r.items) {
		return
	}
	grown := make([]T, size)
	for i := range r.count {
		grown[i] = *r.at(i)
	}
	r.items, r.first = grown, 0
}

func (r *ring[T]) pop() T {
	item := *r.at(0)
	r.first, r.count = (r.first+1)&(len(r.items)-1), r.count-1
	return item
}

// remove drops the items that match, and keeps the order of the rest.
func (r *ring[T]) remove(match func(*T) bool) {
	kept := 0
	for i := range r.count {
		if item := r.at(i); !match(item) {
			*r.at(kept) = *item
			kept++
		}
	}
	r.count = kept
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}
