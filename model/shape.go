package model

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/internal/ladder"
)

// Cores returns how many cores the node has.
func (n *NodeSpec) Cores() int { return n.Sockets * n.CoresPerSocket }

// CoresSharing returns how many consecutive cores share a level. A cache that spans NUMA
// domains counts as split between them, as it is by sub-NUMA clustering.
func (n *NodeSpec) CoresSharing(l ladder.Level) int {
	domain := n.CoresPerSocket / max(n.NUMAPerSocket, 1)
	switch l {
	case ladder.Cache:
		return min(cmp.Or(n.CoresPerCache, domain), domain)
	case ladder.NUMA:
		return domain
	case ladder.Socket:
		return n.CoresPerSocket
	}
	return n.Cores()
}

// Has reports whether two cores of the node can be at that distance.
func (n *NodeSpec) Has(l ladder.Level) bool {
	switch l {
	case ladder.Cache:
		return n.CoresPerCache > 0 && n.CoresPerCache < n.CoresPerSocket && n.CoresPerCache <= n.CoresSharing(ladder.NUMA)
	case ladder.NUMA:
		return n.NUMAPerSocket > 1
	case ladder.Node:
		return n.Sockets > 1
	}
	return l == ladder.Socket
}

// Has reports whether some node has that distance.
func (c *Cluster) Has(l ladder.Level) bool {
	return c.Node.Has(l) || slices.ContainsFunc(c.Overrides, func(o Override) bool { return o.Has(l) })
}

// Position returns where a core is. They count from 0, socket by socket.
func (n *NodeSpec) Position(core int) ladder.Position {
	p := ladder.Position{Socket: core / n.CoresPerSocket}
	if n.Has(ladder.NUMA) {
		p.NUMA = 1 + core/n.CoresSharing(ladder.NUMA)
	}
	if n.Has(ladder.Cache) {
		p.Cache = 1 + core/n.CoresPerCache
	}
	return p
}

// Uniform reports whether all cores of a socket are described as equally far apart.
func (n *NodeSpec) Uniform() bool { return n.NUMAPerSocket <= 1 && n.CoresPerCache == 0 }

// Position returns where the core is in its node.
func (c *Core) Position() ladder.Position { return c.node.spec.Position(int(c.index)) }

// Distance returns how far away another core of the node is.
func (c *Core) Distance(other *Core) ladder.Level { return c.distance(other.index, other.socket) }

func (c *Core) distance(index uint16, socket uint8) ladder.Level {
	switch spec := c.node.spec; {
	case socket != c.socket:
		return ladder.Node
	case spec.Uniform():
		return ladder.Socket
	default:
		return c.Position().Distance(spec.Position(int(index)))
	}
}
