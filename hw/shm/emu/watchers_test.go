package emu

import (
	"slices"
	"testing"

	hostemu "github.com/simrun/simrun/hw/host/emu"
)

// Waking others too would make a collective's work grow with the square of a node's ranks.
func TestAStoreWakesOnlyTheRanksThatWatchIt(t *testing.T) {
	n := &node{}
	for range 1000 {
		n.ranks = append(n.ranks, new(hostemu.Host))
	}
	var f flag
	for _, watching := range [][]uint16{{3}, {700, 5, 64, 5, 999, 65, 700}, {}, {128, 0}} {
		for _, local := range watching {
			n.watch(&f, local)
		}
		var woken []uint16
		n.takeWatchers(&f, func(h *hostemu.Host) { woken = append(woken, uint16(slices.Index(n.ranks, h))) })
		slices.Sort(woken)
		if want := slices.Compact(slices.Sorted(slices.Values(watching))); !slices.Equal(woken, want) {
			t.Errorf("woke %v, want %v", woken, want)
		}
	}
}
