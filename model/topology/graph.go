package topology

import (
	"sync"
	"sync/atomic"
)

// graph is any cabling at all. Unlike the other kinds it must store its routes:
// one entry for each switch and each plugged-in port, as real switches do.
type graph struct {
	names []string
	links []Link  // ordered by switch, then port
	first []int32 // each switch's first link, and the count of links last
	// bundles are each switch's links, in runs that lead to one neighbour.
	bundles [][]bundle
	plugs   []plug
	hosts   []graphHost

	// The tables are filled leaf by leaf, as far as traffic needs them. They are complete
	// for the plugs below routed; the mutex guards the rest, and the balancer.
	routed   atomic.Int32
	routing  sync.Mutex
	balancer *balancer
	table    []uint16   // by switch, then plug: the way out, counting the switch's links from 1; or 0
	hops     [][]uint16 // by a switch that has plugs, then by switch
	// detours says that some table leaves the shortest paths, so that to mix its
	// routes with others might loop.
	detours bool
}

// bundle is the links from first up to end, which all lead to one switch.
type bundle struct{ to, first, end int32 }

// plug is a host's port that has a cable. Its index is its address.
type plug struct {
	Attachment
	name string // as in a table
}

type graphHost struct {
	ports []int32 // plugs, or unplugged
	home  int32   // the first plug
}

const unplugged = -1

func (g *graph) Switches() int              { return len(g.names) }
func (g *graph) Links() int                 { return len(g.links) }
func (g *graph) Link(id int32) Link         { return g.links[id] }
func (g *graph) SwitchName(sw int32) string { return g.names[sw] }

func (g *graph) Attach(node, port int) Attachment {
	h := &g.hosts[node]
	if port < len(h.ports) && h.ports[port] != unplugged {
		return g.plugs[h.ports[port]].Attachment
	}
	// A spare port has a number beyond any cable's and an address of its own, but
	// shares the routes of the first plug.
	home := &g.plugs[h.home]
	return Attachment{Switch: home.Switch, Port: maxSwitchPort + home.Port*maxHostPorts + int32(port), Address: int32(port+1)<<nodeBits | h.home}
}

func (g *graph) entry(sw, plug int32) *uint16 { return &g.table[int(sw)*len(g.plugs)+int(plug)] }

func (g *graph) Next(sw, address int32) int32 {
	plug := address & (MaxNodes - 1)
	if plug >= g.routed.Load() {
		g.routeUpTo(plug)
	}
	return g.first[sw] + int32(*g.entry(sw, plug)) - 1
}

// Choices offers every link on a shortest path.
func (g *graph) Choices(sw, address int32, into []int32) []int32 {
	next := g.Next(sw, address)
	into = append(into, next)
	if g.detours {
		return into
	}
	hops := g.hops[g.plugs[address&(MaxNodes-1)].Switch]
	for id := g.first[sw]; id < g.first[sw+1]; id++ {
		if id != next && hops[g.links[id].To] < hops[sw] {
			into = append(into, id)
		}
	}
	return into
}
