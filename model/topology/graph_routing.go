package topology

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// unset marks a distance that is not known yet.
const unset = 1<<16 - 1

// prepareRoutes sees to the tables: from the Spec's, and then by shortest paths.
func (c *cabling) prepareRoutes(s *Spec) error {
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
	hops, _ := c.breadthFirst(leaves[0])
	if sw := slices.Index(hops, unset); sw >= 0 {
		return badKey("cables", "no cables lead from switch %s to %s; add some, or remove one of them", c.names[leaves[0]], c.names[sw])
	}
	heights, _ := c.breadthFirst(leaves...)
	for i, l := range c.links {
		c.links[i].Tier = 1 + int32(min(heights[l.From], heights[l.To]))
	}

	c.balancer = &balancer{graph: c.graph, leaves: leaves, plugsOn: plugsOn, minimalOnly: s.Adaptive()}
	if len(s.Routes) == 0 {
		return nil
	}
	c.balancer.start()
	if err := c.loadTables(s.Routes); err != nil {
		return err
	}
	c.routeUpTo(int32(len(c.plugs) - 1))
	if c.detours {
		return c.checkLoops()
	}
	return nil
}

// breadthFirst returns each switch's distance from the nearest of from, and the switches by rising distance.
func (g *graph) breadthFirst(from ...int32) (hops []uint16, order []int32) {
	hops = slices.Repeat([]uint16{unset}, len(g.names))
	order = slices.Clone(from)
	for _, sw := range from {
		hops[sw] = 0
	}
	for i := 0; i < len(order); i++ {
		sw := order[i]
		for _, b := range g.bundles[sw] {
			if hops[b.to] == unset {
				hops[b.to] = hops[sw] + 1
				order = append(order, b.to)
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
			return badKey(fmt.Sprintf("routes.%d.switch", i), "there is no switch %.60q; add it to switches", t.Switch)
		}
		for j, text := range t.Forward {
			if err := c.forward(sw, text, plugByName); err != nil {
				return badKey(fmt.Sprintf("routes.%d.forward.%d", i, j), "switch %s: %v", t.Switch, err)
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
		case *g.entry(sw, plug) != 0:
			return fmt.Errorf("%s has two entries; remove one", name)
		default:
			*g.entry(sw, plug) = uint16(id - g.first[sw] + 1)
		}
	}
	return nil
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
				return badKey("routes", "traffic for %s goes round in a loop through switch %s; mend its entries, or give every switch's table", p.name, g.names[sw])
			}
		}
	}
	return nil
}
