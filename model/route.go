package model

import "github.com/simrun/simrun/sim"

// route returns the link that msg takes from a place.
func (m *Machine) route(p *sim.Partition, msg *Message, at place) int32 {
	if at >= onLink {
		return int32(at - onLink)
	}
	switch at {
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
	if m.adaptive || m.detours != nil {
		return m.choose(p, int32(at), msg)
	}
	return m.shape.Next(int32(at), msg.address)
}

// choose routes where the static route may not be the one to take.
func (m *Machine) choose(p *sim.Partition, sw int32, msg *Message) int32 {
	choices := m.choices[p.Lane()][:0]
	if m.detours != nil {
		choices = m.detour(sw, msg, choices)
	} else {
		choices = m.shape.Choices(sw, msg.address, choices)
	}
	if m.choices[p.Lane()] = choices; !m.adaptive {
		return choices[0]
	}
	return m.leastBusy(p, choices, msg)
}

// leastBusy picks among a switch's own links, and prefers the first.
func (m *Machine) leastBusy(p *sim.Partition, choices []int32, msg *Message) int32 {
	best, least := choices[0], sim.Horizon
	for _, id := range choices {
		l := &m.links[id]
		if l.troubled && m.troubles[id].down {
			continue
		}
		delay := max(l.freeAt-p.Now(), 0)
		if l.shared {
			if m.shares[id].last(msg.stream) != nil {
				return id
			}
			delay += sim.Time(len(m.shares[id].active)) * m.class(id).perByte.Of(msg.wire)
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
		return onLink + place(m.downlink(msg.to)), msg.cell
	case m.routeAhead:
		id := m.shape.Next(int32(at), msg.address)
		return onLink + place(id), m.Kernel.Cell(len(m.nodes)+int(id), int(m.linkLane[id]))
	}
	return at, m.Kernel.Cell(len(m.nodes)+int(at), int(m.switchLane[at]))
}
