package model

import "github.com/simrun/simrun/sim"

// route returns the link that msg takes from a place.
func (m *Machine) route(p *sim.Partition, msg *Message, at place) int32 {
	if at >= onLink {
		return int32(at - onLink)
	}
	switch at {
	case place(msg.sw):
		return m.downlink(msg.to)
	case atSender:
		if bus := m.ports[msg.from].bus; bus != 0 {
			return bus
		}
		return m.uplink(msg.from)
	case atUplink:
		return m.uplink(msg.from)
	case atBusIn:
		return m.ports[msg.to].bus + 1
	}
	if m.adaptive {
		return m.leastBusy(p, int32(at), msg)
	}
	return m.shape.Next(int32(at), msg.address)
}

// leastBusy picks among a switch's own links, and prefers the static route.
func (m *Machine) leastBusy(p *sim.Partition, sw int32, msg *Message) int32 {
	choices := m.shape.Choices(sw, msg.address, m.choices[p.Lane()][:0])
	m.choices[p.Lane()] = choices
	best, least := choices[0], sim.Horizon
	for _, id := range choices {
		l := &m.links[id]
		if l.troubled && m.outages[id].down {
			continue
		}
		delay := max(l.freeAt-p.Now(), 0)
		if l.shared != nil {
			if l.shared.last(msg.stream) != nil {
				return id
			}
			delay += sim.Time(len(l.shared.active)) * l.class.perByte.Of(msg.wire)
		}
		if delay < least {
			best, least = id, delay
		}
	}
	return best
}

// ahead returns what msg comes to at a place, and the cell that owns the link it takes
// from there. Links are cells of their own where routes are static, and the link to a
// port belongs to that port's node, so no switch is a bottleneck of the simulation.
func (m *Machine) ahead(p *sim.Partition, msg *Message, at place) (place, sim.Cell) {
	switch {
	case at < 0:
		return at, p.Cell()
	case at == place(msg.sw):
		return at, msg.cell
	case m.routeAhead:
		id := m.shape.Next(int32(at), msg.address)
		return onLink + place(id), m.Kernel.Cell(len(m.nodes)+int(id), int(m.switchLane[at]))
	}
	return at, m.Kernel.Cell(len(m.nodes)+int(at), int(m.switchLane[at]))
}
