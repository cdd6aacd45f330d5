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
	Links [2]LinkID
}

// PortCable returns the cable of an adapter's port.
func (m *Machine) PortCable(id PortID) Cable {
	c := Cable{Port: id, Links: [2]LinkID{LinkID(m.downlink(id)), LinkID(m.uplink(id))}}
	c.Name, c.Peer = m.ends(m.downlink(id))
	return c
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
		if l := m.shape.Link(id); int(l.From) == sw {
			c := Cable{Port: NoPort, Links: [2]LinkID{LinkID(id), LinkID(l.Reverse)}}
			c.Name, c.Peer = m.ends(id)
			cables = append(cables, c)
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
		path, sw = append(path, LinkID(id)), int32(m.links[id].to)
	}
	return append(path, LinkID(m.downlink(to)))
}
