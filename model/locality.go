package model

import (
	"slices"

	"github.com/simrun/simrun/internal/ladder"
)

// Home returns where one of the node's adapters is, if its description says so.
func (n *NodeSpec) Home(a *AdapterSpec) (at ladder.Position, given bool) {
	switch {
	case a.NUMA != nil:
		return n.Position(*a.NUMA * n.CoresSharing(ladder.NUMA)).Within(ladder.NUMA), true
	case a.Socket != nil:
		return ladder.Position{Socket: *a.Socket}, true
	}
	return ladder.Unbound(), false
}

// OffersNearerAdapters reports whether a rank's choice of adapter can depend on where it runs.
func (n *NodeSpec) OffersNearerAdapters() bool {
	return len(n.Adapters) > 1 && slices.ContainsFunc(n.Adapters, func(a AdapterSpec) bool { return a.Socket != nil || a.NUMA != nil })
}

// HasAdapterOn reports whether a socket has an adapter that carries a job's traffic. Ranks
// on the other sockets pay the far costs.
func (n *NodeSpec) HasAdapterOn(socket int) bool {
	carries := activeOnTopology
	if !slices.ContainsFunc(n.Adapters, carries) {
		carries = hasActivePort
	}
	home := 0
	for _, a := range n.Adapters {
		if !carries(a) {
			continue
		}
		at, given := n.Home(&a)
		if !given && home == socket || given && at.Socket == socket {
			return true
		}
		home++
	}
	return false
}

// UseAdapter says through which of its node's adapters the core sends and receives. The others
// then change nothing, wherever they sit.
func (c *Core) UseAdapter(name string) {
	adapters := c.node.spec.Adapters
	used := slices.IndexFunc(adapters, func(a AdapterSpec) bool { return a.Name == name })
	alone := *c.node.spec
	alone.Adapters = adapters[used : used+1]
	c.far = !alone.HasAdapterOn(int(c.socket))
}

func hasActivePort(a AdapterSpec) bool {
	return slices.ContainsFunc(a.Ports, func(p PortSpec) bool { return p.State == PortActive })
}

func activeOnTopology(a AdapterSpec) bool {
	return slices.ContainsFunc(a.Ports, func(p PortSpec) bool { return p.State == PortActive && p.Network == "" })
}
