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
