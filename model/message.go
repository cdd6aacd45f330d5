package model

import "github.com/simrun/simrun/sim"

// Receiver learns how a message ends. Either call gives the message back.
type Receiver interface {
	// Deliver runs on the destination's node when the last byte is in its memory.
	Deliver(p *sim.Partition)
	// Drop runs wherever the message was lost, so it may touch the sender only on a
	// machine that is not split. The cause reads like "link leaf1:7 down since 40 µs".
	Drop(p *sim.Partition, cause string)
}

// Transfer describes a message to [Node.Send].
type Transfer struct {
	From, To PortID
	// Bytes excludes the packets' headers.
	Bytes int64
	// MTU lowers the packet size below that of both ports, unless it is 0.
	MTU int
	// Stream names a connection. Its messages leave one after another and, under
	// static routing, arrive in order. Streams share a link equally.
	Stream uint64
	// Next promises that no later call sends from the port at an earlier time.
	Next bool
}

// Message is the state of a transfer on its way. Embed it in the Receiver, so that
// sending allocates nothing, and leave it alone until the Receiver is called.
type Message struct {
	machine *Machine
	key     sim.Key
	tail    sim.Time // when the last byte reaches at
	wire    int64    // bytes, with headers
	at      place
	to      PortID
	// These repeat the destination's port, which would be a cache miss at each hop.
	sw, address int32
	cell        sim.Cell

	from     PortID
	receiver Receiver
	stream   uint64
	lostOn   int32 // 1 + the link that failed beneath it
	long     bool
}

// burstSlack lets a full packet of payload and a protocol's header go as one burst.
const burstSlack = 128

// Send puts a transfer from one of the node's ports on the wire at time t.
func (n *Node) Send(msg *Message, r Receiver, tr Transfer, t sim.Time) {
	m := n.machine
	from, to := &m.ports[tr.From], &m.ports[tr.To]
	mtu := int64(min(from.mtu, to.mtu))
	if tr.MTU > 0 {
		mtu = min(mtu, int64(tr.MTU))
	}
	packets := int64(1)
	if tr.Bytes > mtu {
		packets = (tr.Bytes + mtu - 1) / mtu
	}
	*msg = Message{}
	msg.machine, msg.key, msg.receiver, msg.stream = m, n.source.Next(), r, tr.Stream
	msg.wire, msg.long = max(tr.Bytes+packets*int64(m.cluster.Link.Header), 1), tr.Bytes > mtu+burstSlack
	msg.at, msg.from, msg.to, msg.sw, msg.address, msg.cell = atSender, tr.From, tr.To, to.sw, to.address, to.cell
	if m.recorder != nil {
		m.recorder.launch(n, msg, tr.Bytes, t)
	}
	if from.sw != to.sw && max(from.sw, to.sw) >= m.switches {
		cause := m.PortInfo(tr.From).String() + " and " + m.PortInfo(tr.To).String() + " are on different networks"
		n.schedule(t, msg.key, sim.HandlerFunc(func(p *sim.Partition) { r.Drop(p, cause) }))
		return
	}
	if uplink := m.uplink(tr.From); tr.Next && !msg.long && n.idle() && m.links[uplink].shared == nil {
		msg.at = onLink + place(uplink)
		n.partition.Hasten(t, msg.key, (*packet)(msg))
		return
	}
	n.schedule(t, msg.key, (*packet)(msg))
}

// Reaches reports whether two ports are on the same network.
func (m *Machine) Reaches(a, b PortID) bool {
	from, to := m.ports[a].sw, m.ports[b].sw
	return from == to || max(from, to) < m.switches
}

// packet is a message that travels whole: one event for each link.
type packet Message

func (pk *packet) Fire(p *sim.Partition) {
	msg := (*Message)(pk)
	m := msg.machine
	id := m.route(p, msg, msg.at)
	l := &m.links[id]
	if l.troubled && m.refuses(id) {
		m.drop(p, msg, id)
		return
	}
	wire := l.class.perByte.Of(msg.wire)
	busy := max(wire, l.class.gap)
	start := max(p.Now(), l.freeAt)
	switch {
	case msg.long || l.shared != nil && !l.shared.admits(p.Now(), msg.stream):
		m.startFlow(p, msg, id)
		return
	case l.shared != nil:
		start = l.shared.interleave(p.Now(), busy)
	default:
		l.freeAt = start + busy
	}
	if m.counters != nil {
		m.count(id, msg, busy, start-p.Now())
	}
	// Cut-through: the head goes on at once, and only the receiver waits for the tail.
	head, late := start+l.class.latency, msg.tail > start+wire
	msg.tail = max(msg.tail, start+wire) + l.class.latency
	if l.to == atReceiver {
		if node := m.receiving(msg); !late && l.shared == nil && node.idle() {
			p.Hasten(msg.tail, msg.key, (*arrival)(msg))
		} else {
			node.schedule(msg.tail, msg.key, (*arrival)(msg))
		}
		return
	}
	var cell sim.Cell
	msg.at, cell = m.ahead(p, msg, l.to)
	p.Send(cell, head, msg.key, pk)
}

func (m *Machine) receiving(msg *Message) *Node { return &m.nodes[m.ports[msg.to].node] }

// arrival is a message whose last byte has come.
type arrival Message

func (a *arrival) Warm(depth int) {
	if w, ok := a.receiver.(sim.Warmer); ok {
		w.Warm(depth)
	}
}

func (a *arrival) Fire(p *sim.Partition) {
	msg := (*Message)(a)
	if msg.lostOn != 0 {
		msg.machine.drop(p, msg, msg.lostOn-1)
		return
	}
	if r := msg.machine.recorder; r != nil {
		r.land(p, msg, false)
		msg.receiver.Deliver(p)
		r.settle()
		return
	}
	msg.receiver.Deliver(p)
}
