package model

import "github.com/simrun/simrun/sim"

// packet is a message that travels whole: one event for each link.
type packet Message

func (pk *packet) Fire(p *sim.Partition) {
	msg := (*Message)(pk)
	m, id := msg.machine, int32(msg.at-onLink)
	if msg.at < onLink {
		id = m.route(p, msg, msg.at)
	}
	l := &m.links[id]
	class := &m.classes[l.class]
	start, wire := max(p.Now(), l.freeAt), class.perByte.Of(msg.wire)
	if l.shared || l.troubled || m.counters != nil {
		var onward bool
		if start, wire, onward = m.admit(p, msg, id); !onward {
			return
		}
	} else {
		l.freeAt = start + max(wire, class.gap)
	}
	// Cut-through: the head goes on at once, and only the receiver waits for the tail.
	head, late := start+class.latency, msg.tail > start+wire
	msg.tail = max(msg.tail, start+wire) + class.latency
	if l.to == atReceiver {
		pk.land(p, !late && !l.shared)
		return
	}
	var cell sim.Cell
	if msg.at, cell = m.ahead(p, msg, l.to); l.to == place(msg.sw) && m.soloists {
		p.Send(cell, head, msg.key, (*nearingPacket)(pk))
	} else {
		p.Send(cell, head, msg.key, pk)
	}
}

// nearingPacket is a packet whose next event may deliver it.
type nearingPacket Message

func (pk *nearingPacket) Fire(p *sim.Partition) { (*packet)(pk).Fire(p) }
func (pk *nearingPacket) Warm() sim.Warmer      { return (*arrival)(pk).Warm() }

// admit is a packet's way onto any link. It returns when the packet starts and how long it
// takes, unless it is lost or becomes a flow.
func (m *Machine) admit(p *sim.Partition, msg *Message, id int32) (start, wire sim.Time, onward bool) {
	l, class := &m.links[id], m.class(id)
	if l.troubled && m.refuses(id) {
		m.drop(p, msg, id)
		return 0, 0, false
	}
	start, wire = max(p.Now(), l.freeAt), class.perByte.Of(msg.wire)
	busy := max(wire, class.gap)
	switch {
	case !l.shared:
		l.freeAt = start + busy
	case m.shares[id].admits(p.Now(), msg.stream):
		start = m.shares[id].interleave(p.Now(), busy)
	default:
		m.startFlow(p, msg, id)
		return 0, 0, false
	}
	if m.counters != nil {
		m.count(id, msg, busy, start-p.Now())
	}
	return start, wire, true
}

// land has a packet that is on its last link arrive. First says that no packet which comes
// to that link later can arrive before it.
func (pk *packet) land(p *sim.Partition, first bool) {
	msg := (*Message)(pk)
	msg.at = atReceiver
	if node := msg.machine.receiving(msg); first && node.idle() {
		now := p.Hasten(msg.tail, msg.key)
		(*arrival)(msg).Fire(p)
		p.Return(now)
	} else {
		node.schedule(msg.tail, msg.key, (*arrival)(msg))
	}
}
