package sim

import "unsafe"

// Table returns n zero values for the state of n entities. A large table asks for huge
// pages, as a big run otherwise spends much of its time on page faults and TLB misses.
func Table[T any](n int) []T {
	const hugePage = 2 << 20
	table := make([]T, n)
	var zero T
	if size := n * int(unsafe.Sizeof(zero)); size >= hugePage {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), size))
	}
	return table
}

// slab hands out values from tables that grow with the demand.
type slab[T any] struct {
	fresh []T
	made  int
}

// take returns between 1 and most zero values.
func (s *slab[T]) take(most int) []T {
	const largest = 8 << 20 // bytes
	if len(s.fresh) == 0 {
		var zero T
		s.fresh = Table[T](min(s.made/2+1, largest/int(unsafe.Sizeof(zero))))
		s.made += len(s.fresh)
	}
	taken := s.fresh[:min(most, len(s.fresh))]
	s.fresh = s.fresh[len(taken):]
	return taken
}
