package posix

import (
	"slices"
	"testing"
	"unsafe"
)

func TestOnlyMemoryThatIsCopiedOftenMovesToHugePages(t *testing.T) {
	memory := make([]byte, 4*hugePage)
	base := uintptr(unsafe.Pointer(&memory[0]))
	aligned := memory[-base%hugePage:]
	var moved []uintptr
	counts := copiedBytes{}
	note := func(stretch uintptr) { moved = append(moved, (stretch-base)/hugePage) }
	counts.add(aligned[:3*hugePage], note)
	if moved != nil {
		t.Errorf("one copy moved %v", moved)
	}
	for range 100 {
		counts.add(aligned[hugePage-hugePage/4:][:hugePage/2], note)
	}
	if !slices.Equal(moved, []uintptr{0, 1}) {
		t.Errorf("a buffer across the first two stretches moved %v", moved)
	}
}
