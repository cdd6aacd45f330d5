package model

import (
	"cmp"
	"slices"
)

// LinkID names one direction of a cable.
type LinkID int32

// NoPort is the port of a cable between two switches.
const NoPort PortID = -1

// Cable is a pair of links, as seen from a switch.
type Cable struct {
	// Name is the switch's end, as in "leaf1:7". Peer is the other, as in "node3 mlx5_0:1".
	Name, Peer string
	// Port is the adapter's port at the other end, or NoPort.
	Port PortID
	// Links leads out of the switch, and into it.
	Links     [2]LinkID
	Bandwidth Bandwidth
}

// PortCable returns the cable of an adapter's port.
func (m *Machine) PortCable(id PortID) Cable {
	c := Cable{Port: id, Links: [2]LinkID{LinkID(m.downlink(id)), LinkID(m.uplink(id))}, Bandwidth: m.PortInfo(id).Bandwidth}
	c.Name, c.Peer = m.ends(m.downlink(id))
	return c
}

func (m *Machine) switchCable(id int32) Cable {
	l := m.shape.Link(id)
	c := Cable{Port: NoPort, Links: [2]LinkID{LinkID(id), LinkID(l.Reverse)}, Bandwidth: cmp.Or(Bandwidth(l.BytesPerSecond), m.cluster.Link.Bandwidth)}
	c.Name, c.Peer = m.ends(id)
	return c
}

// Cables yields each cable once: those of the adapters, then those between switches.
func (m *Machine) Cables(yield func(Cable) bool) {
	for id := range PortID(len(m.ports)) {
		if !yield(m.PortCable(id)) {
			return
		}
	}
	for id := range m.portLinks {
		if id < m.shape.Link(id).Reverse && !yield(m.switchCable(id)) {
			return
		}
	}
}

// SwitchNames returns the names of all switches, by their numbers.
func (m *Machine) SwitchNames() []string {
	var names []string
	for sw := range m.switches {
		names = append(names, m.shape.SwitchName(sw))
	}
	return append(names, m.networks...)
}

// SwitchCables returns a switch's cables in the order of its ports.
func (m *Machine) SwitchCables(sw int) []Cable {
	var cables []Cable
	for id := range m.ports {
		if int(m.ports[id].sw) == sw {
			cables = append(cables, m.PortCable(PortID(id)))
		}
	}
	for id := range m.portLinks {
		if int(m.shape.Link(id).From) == sw {
			cables = append(cables, m.switchCable(id))
		}
	}
	slices.SortFunc(cables, func(a, b Cable) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	return cables
}

// Links returns how many links the cables have. They count from 0.
func (m *Machine) Links() int { return int(m.uplink(PortID(len(m.ports)))) }

// Path returns the links of the static route between two ports that reach each other.
func (m *Machine) Path(from, to PortID) []LinkID {
	path, end := []LinkID{LinkID(m.uplink(from))}, &m.ports[to]
	for sw := m.ports[from].sw; sw != end.sw; {
		id := m.shape.Next(sw, end.address)
		path = append(path, LinkID(id))
		sw = int32(m.links[id].to)
	}
	return append(path, LinkID(m.downlink(to)))
}
