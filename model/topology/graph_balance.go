package topology

import "slices"

// balancer gives each destination in turn the least loaded link on a shortest path,
// as OpenSM's min-hop engine does. Only routes that some host's traffic takes count
// as load, which keeps the upper levels of a fat tree even too.
type balancer struct {
	*graph
	plugsOn     [][]int32 // by switch
	load        []int32   // destinations, by link
	to          []int32   // by link: its switch, which is quicker to read here than in the links
	minimalOnly bool      // replace the tables' detours

	// Of the destination leaf in hand:
	distance []uint16 // by switch
	reached  []bool   // by switch, then by the leaf's plug: some traffic for it comes this way
	closer   []int32  // the links of the switch in hand that lead towards the leaf
}

// balance fills the entries that the table lacks.
func (g *graph) balance(leaves []int32, plugsOn [][]int32, minimalOnly bool) {
	if g.table == nil {
		g.clearTable()
	}
	g.hops = make([][]uint16, len(g.names))
	b := balancer{graph: g, plugsOn: plugsOn, load: make([]int32, len(g.links)), minimalOnly: minimalOnly}
	for _, l := range g.links {
		b.to = append(b.to, l.To)
	}
	for _, leaf := range leaves {
		var order []int32
		b.distance, order = g.search(leaf)
		g.hops[leaf] = b.distance
		b.reached = append(b.reached[:0], make([]bool, len(g.names)*len(plugsOn[leaf]))...)
		for _, sw := range slices.Backward(order[1:]) {
			b.routeFrom(sw, plugsOn[leaf])
		}
	}
}

func (b *balancer) routeFrom(sw int32, plugs []int32) {
	closer, load := b.closer[:0], b.load
	least := int32(len(b.plugs))
	for _, bundle := range b.bundles[sw] {
		if b.distance[bundle.to] < b.distance[sw] {
			for id := bundle.first; id < bundle.end; id++ {
				closer, least = append(closer, id), min(least, load[id])
			}
		}
	}
	b.closer = closer
	// No link has less load than least, and none before next has as little. Loads only
	// rise, so the search for the first of the least loaded goes on where it stopped.
	next := 0
	first, row, isLeaf := b.first[sw], b.table[int(sw)*len(b.plugs):], b.plugsOn[sw] != nil
	for i, plug := range plugs {
		id := first + int32(row[plug])
		given := row[plug] != unset
		detour := given && b.distance[b.to[id]] >= b.distance[sw]
		if !given || detour && b.minimalOnly {
			for load[closer[next]] != least {
				next++
				if next == len(closer) {
					next, least = 0, least+1
				}
			}
			id = closer[next]
			row[plug] = uint16(id - first)
		} else if detour {
			b.detours = true
		}
		if isLeaf || b.reached[int(sw)*len(plugs)+i] {
			load[id]++
			b.reached[int(b.to[id])*len(plugs)+i] = true
		}
	}
}
