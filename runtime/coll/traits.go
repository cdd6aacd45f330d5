package coll

import (
	"math/bits"

	"github.com/simrun/simrun/runtime/transport"
)

// Traits are all that the table behind [Auto] knows of a group. All its ranks find the
// same, on every backend. Each counts from 1.
type Traits [traitCount]int

// The traits.
const (
	// TraitRanks is the size of the group.
	TraitRanks = iota
	// TraitNodes counts the sets of ranks that share memory, and TraitPerNode the ranks of the largest.
	TraitNodes
	TraitPerNode
	// TraitSockets is 2 if the ranks of some set are on several sockets.
	TraitSockets
	// TraitDealt is 2 if ranks are dealt round the sockets of a node, and 3 if round the nodes.
	TraitDealt
	// TraitUneven is 1 if the size is a power of two, 2 if it is even, and else 3.
	TraitUneven
	// TraitRate is the Gb/s of the rails between nodes. It is 1 where there are none, as under PSM2.
	TraitRate
	traitCount
)

// Within reports whether no trait is above its bound. A bound of 0 is none.
func (t Traits) Within(most Traits) bool {
	for i, bound := range most {
		if bound > 0 && t[i] > bound {
			return false
		}
	}
	return true
}

// railed is a layout whose ranks have agreed on their transports.
type railed interface {
	Rails(from, to int) []transport.Rail
}

// Traits takes time for each rank.
func (g *Group) Traits() Traits {
	t := Traits{TraitRanks: g.size, TraitPerNode: 1, TraitSockets: 1, TraitDealt: 1, TraitUneven: 1, TraitRate: 1}
	if bits.OnesCount(uint(g.size)) > 1 {
		t[TraitUneven] = 2 + g.size%2
	}
	type node struct {
		ranks  int32
		socket int
	}
	nodes, layout := map[int32]node{}, members{g}
	remote := 0 // the first rank on another node
	for rank := range g.size {
		at := layout.Place(rank)
		if remote == 0 && at.Node != layout.Place(0).Node {
			remote = rank
		}
		if at.Domain < 0 || !g.settings.shared {
			t[TraitNodes]++
			continue
		}
		n, known := nodes[at.Domain]
		if !known {
			n.socket = at.Socket
			t[TraitNodes]++
		}
		if n.socket != at.Socket {
			t[TraitSockets] = 2
		}
		n.ranks++
		nodes[at.Domain] = n
		t[TraitPerNode] = max(t[TraitPerNode], int(n.ranks))
	}
	switch {
	case remote == 1 && t[TraitPerNode] > 1 && t[TraitNodes] > 1:
		t[TraitDealt] = 3
	case t[TraitPerNode] > 2 && layout.Place(0).Socket != layout.Place(1).Socket:
		t[TraitDealt] = 2
	}
	if agreed, ok := g.layout.(railed); ok && remote > 0 {
		var rate int64
		for _, rail := range agreed.Rails(g.WorldRank(0), g.WorldRank(remote)) {
			rate += rail.Rate
		}
		t[TraitRate] = max(int(rate/1000), 1)
	}
	return t
}
