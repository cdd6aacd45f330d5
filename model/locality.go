package model

import "slices"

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
		if a.Socket == nil && home == socket || a.Socket != nil && *a.Socket == socket {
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
	alone := NodeSpec{Adapters: adapters[used : used+1]}
	c.far = !alone.HasAdapterOn(int(c.socket))
}

func hasActivePort(a AdapterSpec) bool {
	return slices.ContainsFunc(a.Ports, func(p PortSpec) bool { return p.State == PortActive })
}

func activeOnTopology(a AdapterSpec) bool {
	return slices.ContainsFunc(a.Ports, func(p PortSpec) bool { return p.State == PortActive && p.Network == "" })
}
