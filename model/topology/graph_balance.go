package topology

import "slices"

// balancer gives each destination in turn the least loaded link on a shortest path,
// as OpenSM's min-hop engine does. Only routes that some host's traffic takes count
// as load, which keeps the upper levels of a fat tree even too.
type balancer struct {
	*graph
	leaves      []int32   // those that no routes lead to yet
	plugsOn     [][]int32 // by switch
	load        []int32   // destinations, by link
	to          []int32   // by link: its switch, which is quicker to read here than in the links
	minimalOnly bool      // replace the tables' detours

	// Of the destination leaf in hand:
	distance []uint16 // by switch
	reached  []bool   // by switch, then by the leaf's plug: some traffic for it comes this way
	closer   []int32  // the links of the switch in hand that lead towards the leaf
}

// start makes the tables, which take memory only where they are filled.
func (b *balancer) start() {
	b.table = make([]uint16, len(b.names)*len(b.plugs))
	b.hops = make([][]uint16, len(b.names))
	b.load, b.to = make([]int32, len(b.links)), make([]int32, len(b.links))
	for id, l := range b.links {
		b.to[id] = l.To
	}
}

// routeUpTo fills the entries that the tables lack for a plug and for those before it.
// The leaves take their turns in one order, so no route depends on which was asked for first.
func (g *graph) routeUpTo(plug int32) {
	g.routing.Lock()
	defer g.routing.Unlock()
	b := g.balancer
	if g.table == nil {
		b.start()
	}
	for next := g.routed.Load(); next <= plug; next++ {
		for g.hops[g.plugs[next].Switch] == nil {
			b.routeTo(b.leaves[0])
			b.leaves = b.leaves[1:]
		}
		g.routed.Store(next + 1)
	}
}

func (b *balancer) routeTo(leaf int32) {
	var order []int32
	b.distance, order = b.breadthFirst(leaf)
	b.hops[leaf] = b.distance
	b.reached = append(b.reached[:0], make([]bool, len(b.names)*len(b.plugsOn[leaf]))...)
	for _, sw := range slices.Backward(order[1:]) {
		b.routeFrom(sw, b.plugsOn[leaf])
	}
}

func (b *balancer) routeFrom(sw int32, plugs []int32) {
	closer, load := b.closer[:0], b.load
	least := int32(len(b.plugs))
	for _, bundle := range b.bundles[sw] {
		if b.distance[bundle.to] < b.distance[sw] {
			for id := bundle.first; id < bundle.end; id++ {
				closer = append(closer, id)
				least = min(least, load[id])
			}
		}
	}
	b.closer = closer
	// No link has less load than least, and none before next has as little. Loads only
	// rise, so the search for the first of the least loaded goes on where it stopped.
	next := 0
	first, row, isLeaf := b.first[sw], b.table[int(sw)*len(b.plugs):], b.plugsOn[sw] != nil
	for i, plug := range plugs {
		id := first + int32(row[plug]) - 1
		given := row[plug] != 0
		detour := given && b.distance[b.to[id]] >= b.distance[sw]
		if !given || detour && b.minimalOnly {
			for load[closer[next]] != least {
				next++
				if next == len(closer) {
					next, least = 0, least+1
				}
			}
			id = closer[next]
			row[plug] = uint16(id - first + 1)
		} else if detour {
			b.detours = true
		}
		if isLeaf || b.reached[int(sw)*len(plugs)+i] {
			load[id]++
			b.reached[int(b.to[id])*len(plugs)+i] = true
		}
	}
}
