package model

import "github.com/simrun/simrun/sim"

// flow is a long message on one link. Its head goes on as soon as the link starts
// on it; its tail, once the link has served all its bytes and the link before has
// passed them on. That is three events a link, whatever the size.
type flow struct {
	msg       *Message
	at        place // where the head enters
	link      int32
	started   sim.Time
	finish    sim.Time // in the link's service time
	ahead     *flow    // the same message on the next link
	follower  *flow    // the next message of the stream on this link
	aheadCell sim.Cell
	served    bool
	whole     bool // the tail has come in
	sunk      bool // the link refused it
}

// Keys of a message's events, besides its own for the head.
const (
	tailKey sim.Key = 1 + iota
	serviceKey
)

// train is a message of many packets that comes to its first link.
type train Message

func (t *train) Fire(p *sim.Partition) {
	msg := (*Message)(t)
	m := msg.machine
	if id := m.route(p, msg, msg.at); m.links[id].troubled && m.refuses(id) {
		m.drop(p, msg, id)
	} else {
		m.startFlow(p, msg, id)
	}
}

// startFlow turns msg into a flow from this link on.
func (m *Machine) startFlow(p *sim.Partition, msg *Message, id int32) {
	f := m.flows.Get(p.Lane())
	*f = flow{msg: msg, link: id, whole: msg.tail <= p.Now()}
	if msg.at = atReceiver; !f.whole {
		p.At(msg.tail, msg.key+tailKey, (*flowTail)(f))
	}
	m.enter(p, f)
}

type flowHead flow

func (h *flowHead) Fire(p *sim.Partition) {
	f := (*flow)(h)
	m := f.msg.machine
	f.link = m.route(p, f.msg, f.at)
	if f.sunk = m.links[f.link].troubled && m.refuses(f.link); !f.sunk {
		m.enter(p, f)
	}
}

type flowTail flow

func (t *flowTail) Fire(p *sim.Partition) {
	f := (*flow)(t)
	m := f.msg.machine
	f.whole = true
	switch {
	case f.sunk:
		m.drop(p, f.msg, f.link)
		m.flows.Put(p.Lane(), f)
	case f.served:
		m.leave(p, f)
	}
}

// enter starts f on its link, or queues it behind its stream.
func (m *Machine) enter(p *sim.Partition, f *flow) {
	l, s := &m.links[f.link], &m.shares[f.link]
	if !l.shared {
		l.shared, s.sharing = true, m.sharings.Get(p.Lane())
		s.open(m, f.link, max(p.Now(), l.freeAt))
	}
	if before := s.enqueue(f); before != nil {
		before.follower = f
		return
	}
	m.serve(p, f)
}

func (m *Machine) serve(p *sim.Partition, f *flow) {
	l, class, msg := &m.links[f.link], m.class(f.link), f.msg
	f.started = max(p.Now(), l.freeAt)
	work := max(class.perByte.Of(msg.wire), class.gap, 1)
	if l.troubled {
		work += m.resending(f.link, msg)
	}
	m.shares[f.link].join(p, f, work)
	if l.to != atReceiver {
		f.ahead = m.flows.Get(p.Lane())
		*f.ahead = flow{msg: msg}
		f.ahead.at, f.aheadCell = m.ahead(p, msg, l.to)
		p.Send(f.aheadCell, f.started+class.latency, msg.key, (*flowHead)(f.ahead))
	}
}

func (m *Machine) leave(p *sim.Partition, f *flow) {
	l, class, msg := &m.links[f.link], m.class(f.link), f.msg
	if l.troubled && m.troubles[f.link].downSince(f.started) {
		msg.at = onLink + place(f.link)
	}
	left := max(p.Now(), f.started)
	if m.counters != nil {
		busy := class.perByte.Of(msg.wire)
		m.count(f.link, msg, busy, max(left-f.started-busy, 0))
	}
	if f.follower != nil {
		m.serve(p, f.follower)
	} else if s := &m.shares[f.link]; s.forget(msg.stream) {
		m.sharings.Put(p.Lane(), s.sharing)
		l.shared, s.sharing = false, nil
	}
	if f.ahead != nil {
		p.Send(f.aheadCell, left+class.latency, msg.key+tailKey, (*flowTail)(f.ahead))
	} else {
		m.receiving(msg).schedule(left+class.latency, msg.key, (*arrival)(msg))
	}
	m.flows.Put(p.Lane(), f)
}
