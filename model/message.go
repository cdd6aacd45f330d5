package model

import "github.com/simrun/simrun/sim"

// Receiver learns how a message ends. Either call gives the message back.
type Receiver interface {
	// Deliver runs on the destination's node when the last byte is in its memory.
	Deliver(p *sim.Partition)
	// Drop runs wherever the message was lost, so it may touch the sender only through
	// [sim.Partition.Alone] or [Node.Report]. The cause reads like "link leaf1:7 down since 40 µs".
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
	// static routing, arrive in order. The streams of a port share it equally.
	Stream uint64
	// Next promises that no later call sends from the port at an earlier time.
	Next bool
	// Ack marks an acknowledgement, which waits its turn and may be lost, but takes no time on a
	// link. Adapters coalesce them, and their measured rates include what is left.
	Ack bool
}

// Message is the state of a transfer on its way. Embed it in the Receiver, so that
// sending allocates nothing, and leave it alone until the Receiver is called.
type Message struct {
	machine *Machine
	key     sim.Key
	// From tail to vl serves a lone packet. The trains of a longer message have their own.
	tail sim.Time // when the last byte reaches at
	at   place
	// These three are the link that it came by, its bytes with the header, and its virtual lane.
	via      int32
	wire     uint16
	vl       uint8
	oneLink  bool // it ends where that does
	from, to PortID
	// These repeat the destination's port, which would be a cache miss at each hop.
	sw, address int32
	cell        sim.Cell
	stream      uint64

	receiver Receiver // beyond the cache line that a hop needs
}

// burstSlack lets a full packet of payload and a protocol's header go as one burst.
const burstSlack = 128

// Send puts a transfer from one of the node's ports on the wire at time t.
func (n *Node) Send(msg *Message, r Receiver, tr *Transfer, t sim.Time) {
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
	msg.key = n.source.Next()
	msg.machine = m
	msg.receiver = r
	msg.stream = tr.Stream
	header := int64(m.cluster.Link.Header)
	wire := max(tr.Bytes+packets*header, 1)
	if tr.Ack {
		wire = 0
	}
	msg.tail, msg.via, msg.wire, msg.vl = 0, noLink, uint16(wire), 0
	msg.at = atSender
	msg.from = tr.From
	msg.sw = to.sw
	msg.address = to.address
	msg.cell = to.cell
	msg.to = tr.To
	m.track(msg, 1)
	if m.recorder != nil {
		m.recorder.launch(n, msg, tr.Bytes, t)
	}
	switch uplink := m.uplink(tr.From); {
	case from.sw != to.sw && max(from.sw, to.sw) >= m.switches:
		n.schedule(t, msg.key, (*stray)(msg))
	case tr.Bytes > mtu+burstSlack:
		n.schedule(t, msg.key, m.newFlow(n.partition.Lane(), msg, wire, mtu+header))
	case tr.Next && n.idle() && m.unstoppable(uplink, n.partition.Now()):
		msg.at = onLink + place(uplink)
		now := n.partition.Hasten(t, msg.key)
		(*packet)(msg).Fire(n.partition)
		n.partition.Return(now)
	default:
		n.schedule(t, msg.key, (*packet)(msg))
	}
}

// stray is a message for a port that its sender's cannot reach.
type stray Message

func (s *stray) Fire(p *sim.Partition) {
	m := s.machine
	m.track((*Message)(s), -1)
	s.receiver.Drop(p, m.PortInfo(s.from).String()+" and "+m.PortInfo(s.to).String()+" are on different networks")
}

// Reaches reports whether two ports are on the same network.
func (m *Machine) Reaches(a, b PortID) bool {
	from, to := m.ports[a].sw, m.ports[b].sw
	return from == to || max(from, to) < m.switches
}

func (m *Machine) receiving(msg *Message) *Node { return &m.nodes[m.ports[msg.to].node] }

// arrival is a message whose last byte has come.
type arrival Message

func (a *arrival) Warm() sim.Warmer {
	if w, ok := a.receiver.(sim.Warmer); ok {
		return w.Warm()
	}
	return nil
}

func (a *arrival) Fire(p *sim.Partition) {
	msg := (*Message)(a)
	msg.machine.track(msg, -1)
	if r := msg.machine.recorder; r != nil {
		r.land(p, msg, false)
		msg.receiver.Deliver(p)
		r.settle()
		return
	}
	msg.receiver.Deliver(p)
}
