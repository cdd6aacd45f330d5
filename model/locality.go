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
	carries := (*AdapterSpec).activeOnTopology
	if !n.hasAdapter(carries) {
		carries = (*AdapterSpec).active
	}
	ordinal := 0
	for i := range n.Adapters {
		if a := &n.Adapters[i]; carries(a) {
			if n.socketOf(a, ordinal) == socket {
				return true
			}
			ordinal++
		}
	}
	return false
}

func (n *NodeSpec) hasAdapter(such func(*AdapterSpec) bool) bool {
	for i := range n.Adapters {
		if such(&n.Adapters[i]) {
			return true
		}
	}
	return false
}

// socketOf returns the socket of the ordinal-th adapter in use. Those with no home take one each.
func (n *NodeSpec) socketOf(a *AdapterSpec, ordinal int) int {
	if at, given := n.Home(a); given {
		return at.Socket
	}
	return ordinal
}

// UseAdapter says through which of its node's adapters the core sends and receives. The others
// then change nothing, wherever they sit.
func (c *Core) UseAdapter(name string) {
	spec := c.node.spec
	for i := range spec.Adapters {
		if a := &spec.Adapters[i]; a.Name == name {
			c.far = spec.socketOf(a, 0) != int(c.socket)
		}
	}
}

func (a *AdapterSpec) active() bool {
	return slices.ContainsFunc(a.Ports, func(p PortSpec) bool { return p.State == PortActive })
}

func (a *AdapterSpec) activeOnTopology() bool {
	return slices.ContainsFunc(a.Ports, func(p PortSpec) bool { return p.State == PortActive && p.Network == "" })
}
