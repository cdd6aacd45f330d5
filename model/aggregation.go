package model

import "github.com/simrun/simrun/sim"

// AggregationSpec describes how switches reduce data.
type AggregationSpec struct {
	Payload Bytes    `yaml:"payload" max:"4096" help:"The most bytes of one reduction. 0 says that the switches do not reduce."`
	Radix   int      `yaml:"radix" min:"2" max:"65536" help:"How many children a switch combines in one pass."`
	Latency sim.Time `yaml:"latency" help:"Time of one pass."`
}

// Time returns how long a switch takes to combine so many children. One it only passes on.
func (a *AggregationSpec) Time(children int) (t sim.Time) {
	for ; children > 1; children = (children + a.Radix - 1) / a.Radix {
		t += a.Latency
	}
	return t
}

// FabricPort returns the node's first active port on the topology, or NoPort.
func (n *Node) FabricPort() PortID {
	id := n.firstPort
	for a := range n.spec.Adapters {
		for _, port := range n.spec.Adapters[a].Ports {
			if port.State == PortActive && port.Network == "" {
				return id
			}
			id++
		}
	}
	return NoPort
}

// Branch is a port or a switch in a tree of cables.
type Branch struct {
	// Parent and Children are places in the tree.
	Parent   int
	Children []int
	// Up leads to the parent, and Down from it.
	Up, Down LinkID
	// Port is the branch itself, or one of the tree's.
	Port PortID
}

// NoBranch is the parent of a tree's root.
const NoBranch = -1

// TreeOver returns a tree that joins some ports, which are its first branches. It follows the
// static routes to the first of them, and has its root half way along the longest.
func (m *Machine) TreeOver(ports []PortID) []Branch {
	end := &m.ports[ports[0]]
	tree := append(make([]Branch, len(ports)), Branch{Parent: NoBranch, Port: ports[0]})
	places, depths := map[int32]int{end.sw: len(ports)}, map[int]int{}
	var place func(sw int32) int
	place = func(sw int32) int {
		if _, known := places[sw]; !known {
			id := m.shape.Next(sw, end.address)
			link := m.shape.Link(id)
			parent := place(link.To)
			places[sw] = len(tree)
			depths[len(tree)] = depths[parent] + 1
			tree = append(tree, Branch{Parent: parent, Up: LinkID(id), Down: LinkID(link.Reverse), Port: ports[0]})
		}
		return places[sw]
	}
	root := len(ports)
	for i, port := range ports {
		parent := place(m.ports[port].sw)
		tree[i] = Branch{Parent: parent, Up: LinkID(m.uplink(port)), Down: LinkID(m.downlink(port)), Port: port}
		if depths[parent] > depths[root] {
			root = parent
		}
	}
	for range depths[root] / 2 {
		root = tree[root].Parent
	}
	makeRoot(tree, root)
	for i := range tree {
		if parent := tree[i].Parent; parent != NoBranch {
			tree[parent].Children = append(tree[parent].Children, i)
		}
	}
	return tree
}

// makeRoot turns round the way from a branch to the root.
func makeRoot(tree []Branch, i int) {
	if parent := tree[i].Parent; parent != NoBranch {
		makeRoot(tree, parent)
		tree[parent].Parent, tree[parent].Up, tree[parent].Down = i, tree[i].Down, tree[i].Up
		tree[i].Parent = NoBranch
	}
}

// SendOver sends one packet across one link at time t, on behalf of a port. The receiver is called
// at the link's far end, which may be a switch, so the machine must not be split.
func (m *Machine) SendOver(link LinkID, msg *Message, r Receiver, port PortID, bytes int64, t sim.Time) {
	const stream = 1 << 61 // no connection's
	n := &m.nodes[m.ports[port].node]
	*msg = Message{
		machine: m, key: n.source.Next(), at: onLink + place(link), via: noLink, oneLink: true,
		wire: uint16(bytes + int64(m.cluster.Link.Header)), from: port, to: port, stream: stream, receiver: r,
	}
	m.track(msg, 1)
	n.schedule(t, msg.key, (*packet)(msg))
}
