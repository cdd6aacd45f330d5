// Package ladder is the levels of a machine, from a shared cache to the network, and where a
// core is on them. Costs, groupers, placement and adapters' homes all speak of these.
package ladder

// Level is what some ranks have in common. The distance between two is the nearest level that they share.
type Level uint8

// The levels, from the nearest to the farthest. Group is a run of ranks that the user has
// chosen, and so no distance.
const (
	Group Level = iota
	Cache
	NUMA
	Socket
	Node
	Switch
	Network
)

// Names are those of the levels, in order.
var Names = [...]string{"group", "cache", "numa", "socket", "node", "switch", "network"}

func (l Level) String() string { return Names[l] }

// Position is where a core is in its node. A cache lies within a NUMA domain, and that within a socket.
type Position struct {
	// Socket counts from 0. It is -1 for a rank that is not bound to one.
	Socket int
	// NUMA and Cache tell the node's domains and last-level caches apart. They count from 1,
	// and are 0 where the machine lacks the level, or the rank is not bound within it.
	NUMA, Cache int
}

// Unbound is the position of a rank that may run anywhere on its node.
func Unbound() Position { return Position{Socket: -1} }

// Distance returns the nearest level that two positions of one node share.
func (p Position) Distance(q Position) Level {
	switch {
	case p.Socket != q.Socket || p.Socket < 0:
		return Node
	case p.Cache == q.Cache && p.Cache != 0:
		return Cache
	case p.NUMA == q.NUMA && p.NUMA != 0:
		return NUMA
	}
	return Socket
}

// Within forgets what is nearer than a level, so that the result is equal for the cores that share it.
// The level above stands in for one that the machine lacks.
func (p Position) Within(l Level) Position {
	switch {
	case l >= Node:
		return Unbound()
	case l == Socket:
		return Position{Socket: p.Socket}
	case l == NUMA:
		p.Cache = 0
	}
	return p
}
