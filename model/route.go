package model

import (
	"math"

	"github.com/simrun/simrun/sim"
)

// route returns the link that msg takes from a place, to which it has come by the link via, in a lane.
func (m *Machine) route(p *sim.Partition, msg *Message, at place, via int32, vl uint8) int32 {
	if at >= onLink {
		return int32(at - onLink)
	}
	switch at {
	case atSender:
		return m.firstLink(msg.from)
	case atUplink:
		return m.uplink(msg.from)
	case atBusIn:
		return m.ports[msg.to].bus + 1
	}
	if m.adaptive || m.rerouting != nil {
		return m.choose(p, int32(at), msg, via, vl)
	}
	return m.shape.Next(int32(at), msg.address)
}

func (m *Machine) firstLink(from PortID) int32 {
	if bus := m.ports[from].bus; bus != 0 {
		return bus
	}
	return m.uplink(from)
}

// vlOn returns the virtual lane that msg takes on a link, after that lane of the link via.
// On a bus each port has its own, so that none holds up another.
func (m *Machine) vlOn(id int32, msg *Message, via int32, vl uint8) uint8 {
	switch {
	case via == noLink && int(id) >= m.Links():
		return uint8(msg.from % maxAdapterPorts)
	case via == noLink || id >= m.portLinks || via >= m.portLinks:
		return 0
	case !m.oneLane && vl < math.MaxUint8 && m.shape.ChangesLane(via, id):
		return vl + 1
	}
	return vl
}

// maxAdapterPorts is the limit on [AdapterSpec.Ports].
const maxAdapterPorts = 8

// choose routes where the static route may not be the one to take.
func (m *Machine) choose(p *sim.Partition, sw int32, msg *Message, via int32, vl uint8) int32 {
	choices := m.choices[p.Lane()][:0]
	if m.rerouting != nil {
		choices = m.reroute(sw, msg, choices)
	} else {
		choices = m.shape.Choices(sw, msg.address, choices)
	}
	m.choices[p.Lane()] = choices
	if !m.adaptive {
		return choices[0]
	}
	best, backlog := m.leastBusy(p.Now(), choices)
	// A detour takes twice the global cables, so it must have under half the backlog (UGAL: Singh, 2005).
	worth := (backlog - m.healthy(best).shortWait) / 2
	if m.detourer == nil || m.rerouting != nil || vl > 0 || worth <= 0 {
		return best
	}
	if via >= m.portLinks {
		via = noLink
	}
	choices = m.detourer.Detours(sw, via, msg.address, choices[:0])
	m.choices[p.Lane()] = choices
	if len(choices) == 0 {
		return best
	}
	mine := int(msg.address) % len(choices) // spreads the destinations over those that are idle
	choices[0], choices[mine] = choices[mine], choices[0]
	if detour, backlog := m.leastBusy(p.Now(), choices); backlog < worth {
		return detour
	}
	return best
}

// leastBusy picks among a switch's own links, and prefers the first. It also returns the backlog there.
func (m *Machine) leastBusy(now sim.Time, choices []int32) (best int32, least sim.Time) {
	best, least = choices[0], sim.Horizon
	for _, id := range choices {
		l := &m.links[id]
		if l.faulted && m.linkFaults[id].down {
			continue
		}
		backlog := max(l.freeAt-now, 0)
		if l.queued {
			backlog += m.outputs[id].backlog()
		}
		if backlog < least {
			best, least = id, backlog
		}
	}
	return best, least
}

// cellOf returns the cell that owns a link.
func (m *Machine) cellOf(id int32) sim.Cell {
	switch {
	case int(id) >= m.Links():
		return m.nodes[m.busNodes[(int(id)-m.Links())/2]].cell
	case id >= m.portLinks:
		return m.ports[(id-m.portLinks)/2].cell
	case m.routeAhead || m.Kernel.Serial():
		return m.Kernel.Cell(len(m.nodes)+int(id), int(m.linkLane[id]))
	}
	sw := m.shape.Link(id).From
	return m.Kernel.Cell(len(m.nodes)+int(sw), int(m.switchLane[sw]))
}

// ahead returns what msg comes to at a place, and the cell that owns the link it takes
// from there. Links are cells of their own where routes are static, and the link to a
// port belongs to that port's node, so no switch is a bottleneck of the simulation.
func (m *Machine) ahead(p *sim.Partition, msg *Message, at place) (place, sim.Cell) {
	switch {
	case at < 0:
		return at, p.Cell()
	case at == place(msg.sw):
		return m.lastPlace(msg), msg.cell
	case m.routeAhead:
		id := m.shape.Next(int32(at), msg.address)
		return onLink + place(id), m.Kernel.Cell(len(m.nodes)+int(id), int(m.linkLane[id]))
	}
	return at, m.Kernel.Cell(len(m.nodes)+int(at), int(m.switchLane[at]))
}

// lastPlace returns the link from the last switch of msg to its port.
func (m *Machine) lastPlace(msg *Message) place { return onLink + place(m.downlink(msg.to)) }
