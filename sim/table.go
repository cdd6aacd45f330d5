package sim

import (
	"sync"
	"unsafe"
)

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

// Fill calls set for each entry of a [Table], on the kernel's threads if it is large: first
// touching a big job's state is a third of a short run. The kernel must not be running.
func Fill[T any](k *Kernel, table []T, set func(i int, entry *T)) {
	const leastShare = 1 << 12
	fill := func(from, to int) {
		for i := from; i < to; i++ {
			set(i, &table[i])
		}
	}
	var others sync.WaitGroup
	parts := max(min(len(k.agendas), len(table)/leastShare), 1)
	for part := 1; part < parts; part++ {
		others.Go(func() { fill(len(table)*part/parts, len(table)*(part+1)/parts) })
	}
	fill(0, len(table)/parts)
	others.Wait()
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
