package emu

import (
	"cmp"
	"math/bits"
	"slices"

	hostemu "github.com/simrun/simrun/hw/host/emu"
)

// watchers are the ranks that wait for a flag, among one block of 64 of a node's.
type watchers struct {
	ranks uint64
	block uint16
	more  bool // the node lists other blocks for the flag
}

// watch has a rank woken by the next store to a flag.
func (n *node) watch(f *flag, local uint16) {
	block, bit := local/64, uint64(1)<<(local%64)
	if w := &f.watchers; w.ranks == 0 || w.block == block {
		w.block, w.ranks = block, w.ranks|bit
		return
	}
	if n.moreWatchers == nil {
		n.moreWatchers = map[*flag][]watchers{}
	}
	others := n.moreWatchers[f]
	i, listed := slices.BinarySearchFunc(others, block, func(w watchers, block uint16) int { return cmp.Compare(w.block, block) })
	if !listed {
		others = slices.Insert(others, i, watchers{block: block})
		n.moreWatchers[f], f.watchers.more = others, true
	}
	others[i].ranks |= bit
}

// takeWatchers calls wake for each rank that watches a flag, and forgets them.
func (n *node) takeWatchers(f *flag, wake func(*hostemu.Host)) {
	each := func(w watchers) {
		for ; w.ranks != 0; w.ranks &= w.ranks - 1 {
			wake(n.ranks[64*int(w.block)+bits.TrailingZeros64(w.ranks)])
		}
	}
	first := f.watchers
	f.watchers = watchers{}
	each(first)
	if first.more {
		others := n.moreWatchers[f]
		for _, w := range others {
			each(w)
		}
		n.moreWatchers[f] = others[:0]
	}
}
