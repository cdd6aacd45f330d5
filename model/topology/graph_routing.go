package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// unset marks a table entry or a distance that is not known yet.
const unset = 1<<16 - 1

// route fills the tables: from the Spec's, and then by shortest paths.
func (c *cabling) route(s *Spec) error {
	plugsOn := make([][]int32, len(c.names))
	for _, p := range c.plugs {
		plugsOn[p.Switch] = append(plugsOn[p.Switch], p.Address)
	}
	var leaves []int32
	for sw, plugs := range plugsOn {
		if plugs != nil {
			leaves = append(leaves, int32(sw))
		}
	}
	hops, _ := c.search(leaves[0])
	if sw := slices.Index(hops, unset); sw >= 0 {
		return fault("cables", "no cables lead from switch %s to %s; add some, or remove one of them", c.names[leaves[0]], c.names[sw])
	}
	heights, _ := c.search(leaves...)
	for i, l := range c.links {
		c.links[i].Tier = 1 + int32(min(heights[l.From], heights[l.To]))
	}

	c.table = slices.Repeat([]uint16{unset}, len(c.names)*len(c.plugs))
	if err := c.loadTables(s.Routes); err != nil {
		return err
	}
	c.hops = make([][]uint16, len(c.names))
	b := balancer{graph: c.graph, leaves: leaves, load: make([]int32, len(c.links)), minimalOnly: s.Adaptive()}
	for _, leaf := range leaves {
		b.routeTo(leaf, plugsOn[leaf])
	}
	if c.detours {
		return c.checkLoops()
	}
	return nil
}

// search returns each switch's distance from the nearest of from, and the switches by rising distance.
func (g *graph) search(from ...int32) (hops []uint16, order []int32) {
	hops, order = slices.Repeat([]uint16{unset}, len(g.names)), slices.Clone(from)
	for _, sw := range from {
		hops[sw] = 0
	}
	for i := 0; i < len(order); i++ {
		sw := order[i]
		for _, l := range g.links[g.first[sw]:g.first[sw+1]] {
			if hops[l.To] == unset {
				hops[l.To], order = hops[sw]+1, append(order, l.To)
			}
		}
	}
	return hops, order
}

func (c *cabling) loadTables(tables []Table) error {
	plugByName := make(map[string]int32, len(c.plugs))
	for _, p := range c.plugs {
		plugByName[p.name] = p.Address
	}
	for i, t := range tables {
		sw, ok := c.switchByName[t.Switch]
		if !ok {
			return fault(fmt.Sprintf("routes.%d.switch", i), "there is no switch %.60q; add it to switches", t.Switch)
		}
		for j, text := range t.Forward {
			if err := c.forward(sw, text, plugByName); err != nil {
				return fault(fmt.Sprintf("routes.%d.forward.%d", i, j), "switch %s: %v", t.Switch, err)
			}
		}
	}
	return nil
}

func (g *graph) forward(sw int32, text string, plugByName map[string]int32) error {
	number, list, _ := strings.Cut(strings.TrimSpace(text), " ")
	port, err := strconv.ParseUint(number, 10, 16)
	if err != nil || list == "" {
		return fmt.Errorf("%.60q is not a port and some hosts; write it as 17 n[01-04]", text)
	}
	id, ok := g.linkFrom(end{sw, int32(port)})
	if !ok {
		return fmt.Errorf("port %d has no cable to another switch; add one, or remove the entry", port)
	}
	names, err := ExpandHosts(list, len(g.plugs))
	if err != nil {
		return err
	}
	for _, name := range names {
		switch plug, ok := plugByName[name]; {
		case !ok:
			return fmt.Errorf("%s is no host's plugged-in port; remove it", name)
		case g.plugs[plug].Switch == sw:
			return fmt.Errorf("%s is on this switch and needs no entry; remove it", name)
		case *g.entry(sw, plug) != unset:
			return fmt.Errorf("%s has two entries; remove one", name)
		default:
			*g.entry(sw, plug) = uint16(id - g.first[sw])
		}
	}
	return nil
}

// balancer gives each destination in turn the least loaded link on a shortest path,
// as OpenSM's min-hop engine does. Only routes that some host's traffic takes count
// as load, which keeps the upper levels of a fat tree even too.
type balancer struct {
	*graph
	leaves      []int32
	load        []int32 // destinations, by link
	minimalOnly bool    // replace the tables' detours
}

func (b *balancer) routeTo(leaf int32, plugs []int32) {
	hops, order := b.search(leaf)
	b.hops[leaf] = hops
	used := make([][]bool, len(plugs))
	for i := range used {
		used[i] = make([]bool, len(b.names))
		for _, sw := range b.leaves {
			used[i][sw] = true
		}
	}
	var closer []int32
	for _, sw := range slices.Backward(order[1:]) {
		closer = closer[:0]
		for id := b.first[sw]; id < b.first[sw+1]; id++ {
			if hops[b.links[id].To] < hops[sw] {
				closer = append(closer, id)
			}
		}
		for i, plug := range plugs {
			entry := b.entry(sw, plug)
			detour := *entry != unset && hops[b.links[b.Next(sw, plug)].To] >= hops[sw]
			if *entry == unset || detour && b.minimalOnly {
				*entry = uint16(b.leastLoaded(closer) - b.first[sw])
			} else if detour {
				b.detours = true
			}
			if id := b.Next(sw, plug); used[i][sw] {
				b.load[id]++
				used[i][b.links[id].To] = true
			}
		}
	}
}

func (b *balancer) leastLoaded(links []int32) int32 {
	best := links[0]
	for _, id := range links[1:] {
		if b.load[id] < b.load[best] {
			best = id
		}
	}
	return best
}

// checkLoops follows the route from every switch to every plug.
func (g *graph) checkLoops() error {
	walk := make([]int32, len(g.names)) // the first walk to visit each switch, from 1
	for _, p := range g.plugs {
		clear(walk)
		walk[p.Switch] = -1
		for start := range int32(len(g.names)) {
			sw := start
			for walk[sw] == 0 {
				walk[sw] = start + 1
				sw = g.links[g.Next(sw, p.Address)].To
			}
			if walk[sw] == start+1 {
				return fault("routes", "traffic for %s goes round in a loop through switch %s; mend its entries, or give every switch's table", p.name, g.names[sw])
			}
		}
	}
	return nil
}
