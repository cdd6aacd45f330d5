package model

import (
	"fmt"

	"github.com/simrun/simrun/sim"
)

// PortID numbers the adapter ports of a machine from 0, node by node.
type PortID int32

// port is what a sender needs to know of a port. It never changes.
type port struct {
	sw, address int32
	cell        sim.Cell
	node        int32
	mtu         int32
	bus         int32 // the outward link of a bus shared with other ports, or 0
}

// Port returns the node's i-th port, counting from 0 across its adapters.
func (n *Node) Port(i int) PortID { return n.firstPort + PortID(i) }

// AdapterPort returns a port by its adapter's index and its own number, which counts from 1.
func (n *Node) AdapterPort(adapter, number int) PortID {
	for i := range adapter {
		number += len(n.spec.Adapters[i].Ports)
	}
	return n.Port(number - 1)
}

// PortInfo says where a port is and what it is like.
type PortInfo struct {
	Node    *Node
	Adapter *AdapterSpec
	Spec    *PortSpec
	// Number counts from 1 within the adapter.
	Number int
	// Bandwidth is the rate of the port's cable.
	Bandwidth Bandwidth
}

// String returns a name such as "node1 mlx5_0:1".
func (p PortInfo) String() string {
	return fmt.Sprintf("%s %s:%d", p.Node.Name(), p.Adapter.Name, p.Number)
}

// Ports returns how many ports the machine has.
func (m *Machine) Ports() int { return len(m.ports) }

// PortInfo describes a port.
func (m *Machine) PortInfo(id PortID) PortInfo {
	node := &m.nodes[m.ports[id].node]
	adapters, i := node.spec.Adapters, int(id-node.firstPort)
	for i >= len(adapters[0].Ports) {
		i -= len(adapters[0].Ports)
		adapters = adapters[1:]
	}
	spec := &adapters[0].Ports[i]
	rate := m.cableRate(spec, m.attach(node, int(id-node.firstPort), spec))
	return PortInfo{Node: node, Adapter: &adapters[0], Spec: spec, Number: i + 1, Bandwidth: rate}
}

// Leaf returns the switch that a node's first port is plugged into, or -1 if it has no port.
func (m *Machine) Leaf(node int) int {
	n := &m.nodes[node]
	if int(n.firstPort) == len(m.ports) || m.ports[n.firstPort].node != n.index {
		return -1
	}
	return int(m.ports[n.firstPort].sw)
}
