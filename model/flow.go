package model

import "github.com/simrun/simrun/sim"

// flow is a message of several packets. It crosses the fabric in trains.
type flow struct {
	msg    *Message
	wire   int64   // bytes, with headers
	packet int64   // bytes of a full one
	grain  int64   // bytes of its shortest train
	pace   PerByte // of the slower of its two ports
	source int32   // its first link

	// Only its first link touches these.
	interruptions uint8
	backoff       int32 // trains to send before it opens another

	// Only the receiver's cell touches these, but for a loss.
	missing int64    // bytes that have neither landed nor been lost
	landed  sim.Time // when the latest of the others did
	lostOn  int32

	slowedBy []*Impairment
}

// leastGrain keeps a small MTU from making trains shorter than the usual one does.
const leastGrain = 4096

// newFlow returns all of a message as one train, ready for its first link.
func (m *Machine) newFlow(lane int, msg *Message, wire, packet int64) *train {
	f, t := m.flows.Get(lane), m.trains.Get(lane)
	*f = flow{
		msg: msg, wire: wire, missing: wire, packet: packet, grain: (leastGrain + packet - 1) / packet * packet,
		pace:   max(m.healthy(m.uplink(msg.from)).perByte, m.healthy(m.downlink(msg.to)).perByte),
		source: m.firstLink(msg.from), lostOn: noLink,
	}
	*t = train{msg: msg, flow: f, bytes: wire, at: atSender, via: noLink, first: true, last: true}
	return t
}

// end accounts for a train that has landed or is lost. After a flow's last, the receiver is told.
func (m *Machine) end(p *sim.Partition, t *train) {
	f, msg := t.flow, t.msg
	f.missing -= t.bytes
	f.landed = max(f.landed, t.tail)
	m.trains.Put(p.Lane(), t)
	if f.missing == 0 {
		m.receiving(msg).schedule(f.landed, msg.key, f)
	}
}

// Fire ends a flow when the last of it has come.
func (f *flow) Fire(p *sim.Partition) {
	msg, lostOn := f.msg, f.lostOn
	msg.machine.flows.Put(p.Lane(), f)
	if lostOn != noLink {
		p.Alone(func(p *sim.Partition) { msg.machine.drop(p, msg, lostOn) })
		return
	}
	(*arrival)(msg).Fire(p)
}
