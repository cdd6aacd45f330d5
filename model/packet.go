package model

import "github.com/simrun/simrun/sim"

// packet is a message that travels whole: one event for each link.
type packet Message

func (pk *packet) Fire(p *sim.Partition) {
	msg := (*Message)(pk)
	m, id := msg.machine, int32(msg.at-onLink)
	if msg.at < onLink {
		id = m.route(p, msg, msg.at, msg.via, msg.vl)
	}
	l := &m.links[id]
	class := &m.classes[l.class]
	if l.queued || l.faulted || m.perPacket || l.freeAt-p.Now() > class.shortWait {
		m.admit(p, msg, id)
		return
	}
	start, wire := max(p.Now(), l.freeAt), class.perByte.Of(int64(msg.wire))
	l.freeAt = start + class.busy(wire)
	pk.cross(p, id, start, wire, class.latency)
}

// cross sends a packet over a link. Switches cut through: the head goes on at once, and only
// the receiver waits for the tail.
func (pk *packet) cross(p *sim.Partition, id int32, start, wire, latency sim.Time) {
	msg := (*Message)(pk)
	m := msg.machine
	l, late := &m.links[id], msg.tail > start+wire
	msg.tail, msg.via = max(msg.tail, start+wire)+latency, id
	switch {
	case l.to == atReceiver || msg.oneLink:
		pk.land(p, !late && !l.queued)
	case l.to == place(msg.sw) && m.anySolo:
		msg.at = m.lastPlace(msg)
		p.Send(msg.cell, start+latency, msg.key, (*nearingPacket)(pk))
	default:
		var cell sim.Cell
		msg.at, cell = m.ahead(p, msg, l.to)
		p.Send(cell, start+latency, msg.key, pk)
	}
}

// nearingPacket is a packet whose next event may deliver it.
type nearingPacket Message

func (pk *nearingPacket) Fire(p *sim.Partition) { (*packet)(pk).Fire(p) }
func (pk *nearingPacket) Warm() sim.Warmer      { return (*arrival)(pk).Warm() }

// admit is a packet's way onto any link.
func (m *Machine) admit(p *sim.Partition, msg *Message, id int32) {
	l, class, now := &m.links[id], m.class(id), p.Now()
	if l.faulted && m.refuses(id) {
		m.drop(p, msg, id)
		return
	}
	l.queued = l.queued && !m.outputs[id].idle(now)
	vl := m.vlOn(id, msg, msg.via, msg.vl)
	start, wire := max(now, l.freeAt), class.perByte.Of(int64(msg.wire))
	busy := class.busy(wire)
	switch {
	case !l.queued && l.freeAt-now <= class.shortWait:
		l.freeAt = start + busy
	case m.output(id).maySlip(now, msg, vl):
		start = m.outputs[id].slip(p, busy)
	case m.outputs[id].clear(now, vl):
		l.freeAt, m.outputs[id].sending.until = start+busy, 0
	default:
		t := m.trains.Get(p.Lane())
		*t = train{msg: msg, bytes: int64(msg.wire), since: now, via: msg.via, link: id, viaVL: msg.vl, vl: vl, first: true}
		m.outputs[id].enqueue(p, t)
		return
	}
	if m.counters != nil {
		m.countPacket(id, msg, busy, start-now)
	}
	msg.vl = vl
	(*packet)(msg).cross(p, id, start, wire, class.latency)
}

// sendPacket starts a lone packet that has waited.
func (o *output) sendPacket(p *sim.Partition, t *train, start sim.Time) {
	m, msg, class := o.machine, t.msg, o.machine.class(o.link)
	wire := class.perByte.Of(t.bytes)
	o.state.freeAt = start + class.busy(wire)
	if m.counters != nil {
		m.countPacket(o.link, msg, o.state.freeAt-start, start-t.since)
	}
	o.release(p, t, start+wire)
	msg.vl = t.vl
	m.trains.Put(p.Lane(), t)
	(*packet)(msg).cross(p, o.link, start, wire, class.latency)
}

// maySlip reports whether a lone packet may go between two packets of the train that the link
// is sending. One that would overtake its input, or that follows another closely, must queue.
func (o *output) maySlip(now sim.Time, msg *Message, vl uint8) bool {
	s := &o.sending
	return now >= o.nextSlip && now < s.until && o.slipStart(now) < s.until && s.flow.msg.stream != msg.stream &&
		!o.vl(vl).stopped && o.inputs.last(inputOf(msg, msg.via, vl)) == nil
}

// slipStart has a lone packet wait out half of one of the train's.
func (o *output) slipStart(now sim.Time) sim.Time {
	return max(now, o.sending.from) + o.machine.class(o.link).perByte.Of(o.sending.flow.packet)/2
}

// slip returns when a lone packet starts within the train, and makes the link up for it afterwards.
func (o *output) slip(p *sim.Partition, busy sim.Time) sim.Time {
	start := o.slipStart(p.Now())
	o.nextSlip = max(p.Now(), o.sending.from) + busy*sim.Time(o.inputs.count+2)
	o.slipEnd = start + busy
	if o.opening.train == nil {
		o.state.freeAt += busy
		return start
	}
	o.opening.slipped += busy
	if o.opening.slipped > o.class.shortWait {
		o.interrupt(p)
	}
	return start
}

// land has a packet that is on its last link arrive. First says that no packet which comes
// to that link later can arrive before it.
func (pk *packet) land(p *sim.Partition, first bool) {
	msg := (*Message)(pk)
	if node := msg.machine.receiving(msg); first && node.idle() {
		now := p.Hasten(msg.tail, msg.key)
		(*arrival)(msg).Fire(p)
		p.Return(now)
	} else {
		node.schedule(msg.tail, msg.key, (*arrival)(msg))
	}
}
