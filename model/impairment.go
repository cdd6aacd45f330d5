package model

import (
	"slices"

	"github.com/simrun/simrun/sim"
)

// Impairment is something wrong with some links. A link may suffer several at once.
type Impairment struct {
	// Cause is what a lost message is told, as in "link leaf1:7 down since 40 µs".
	Cause string
	// Down loses all that is on a link or comes to it.
	Down bool
	// Loss is the share of packets lost, which Random picks.
	Loss   Fraction
	Random sim.Stream
	// Bandwidth, unless it is 0, caps the rate. Load is the share of it that others take.
	Bandwidth Bandwidth
	Load      Fraction
	// Hits counts the times that a message was lost to it or slowed by it.
	Hits int64

	links []LinkID
}

// trouble is the history of a link that is, or has been, impaired.
type trouble struct {
	healthy, impaired linkClass
	impairments       []*Impairment
	down              bool
	cameBack          sim.Time
	culprit           *Impairment // of the latest loss
}

// downSince reports whether the link has been down at any time since t.
func (tr *trouble) downSince(t sim.Time) bool { return tr.down || tr.cameBack > t }

// Impair afflicts links from now on. While the kernel runs, the machine must not be split.
func (m *Machine) Impair(imp *Impairment, links []LinkID) {
	imp.links = links
	for _, id := range links {
		l := &m.links[id]
		if !l.troubled {
			l.troubled, m.troubles[int32(id)] = true, &trouble{healthy: m.classes[l.class], impaired: m.classes[l.class]}
		}
		tr := m.troubles[int32(id)]
		tr.impairments = append(tr.impairments, imp)
		m.reassess(id, tr)
	}
}

// Repair ends what Impair began.
func (m *Machine) Repair(imp *Impairment) {
	for _, id := range imp.links {
		tr := m.troubles[int32(id)]
		tr.impairments = slices.DeleteFunc(tr.impairments, func(other *Impairment) bool { return other == imp })
		m.reassess(id, tr)
	}
}

// CutPort takes a port's cable down, for that cause, until the result is repaired.
func (m *Machine) CutPort(id PortID, cause string) *Impairment {
	cut := &Impairment{Cause: cause, Down: true}
	m.Impair(cut, []LinkID{LinkID(m.uplink(id)), LinkID(m.downlink(id))})
	return cut
}

// reassess makes a link what its impairments leave of it.
func (m *Machine) reassess(id LinkID, tr *trouble) {
	p := m.Kernel.Partition(0)
	if tr.down {
		tr.down, tr.cameBack = false, p.Now()
	}
	perByte, free := tr.healthy.perByte, 1.0
	for _, imp := range tr.impairments {
		if imp.Down && !tr.down {
			tr.down, tr.culprit = true, imp
		}
		perByte, free = max(perByte, imp.Bandwidth.PerByte()), free*float64(1-imp.Load)
	}
	if perByte /= PerByte(free); perByte != tr.impaired.perByte && m.links[id].shared {
		m.shares[id].stretch(p, float64(perByte/tr.impaired.perByte))
	}
	tr.impaired.perByte = perByte
}

// stretch multiplies what is left of each flow's work, as the link's rate changes.
func (s *sharing) stretch(p *sim.Partition, factor float64) {
	s.advance(p.Now())
	for _, f := range s.active {
		if left := f.finish - s.service; left > 0 {
			f.finish = s.service + PerByte(factor).Of(int64(left))
		}
	}
	s.arm(p)
}

// refuses reports whether a troubled link loses the message that has come to it. Of a
// long one, only the loss of the last packet goes unnoticed: for the rest, see resending.
func (m *Machine) refuses(id int32) bool {
	tr := m.troubles[id]
	if tr.down {
		return true
	}
	for _, imp := range tr.impairments {
		switch {
		case imp.Loss > 0 && imp.Random.Float64() < float64(imp.Loss):
			tr.culprit = imp
			return true
		case imp.Load > 0, imp.Bandwidth.PerByte() > tr.healthy.perByte:
			imp.Hits++
		}
	}
	return false
}

// resending returns the time that a troubled link spends on a long message's lost packets.
// The next packet shows up each loss, and the sender goes back by a round trip.
func (m *Machine) resending(id int32, msg *Message) sim.Time {
	packets := msg.wire / int64(min(m.ports[msg.from].mtu, m.ports[msg.to].mtu))
	roundTrip := 2 * (m.class(m.uplink(msg.from)).latency + m.class(m.downlink(msg.to)).latency)
	var lost int64
	for _, imp := range m.troubles[id].impairments {
		if imp.Loss > 0 && imp.Loss < 1 && packets > 1 {
			n := int64(float64(packets-1)*float64(imp.Loss/(1-imp.Loss)) + imp.Random.Float64())
			lost, imp.Hits = lost+n, imp.Hits+min(n, 1)
		}
	}
	return PerByte(roundTrip).Of(lost)
}

func (m *Machine) drop(p *sim.Partition, msg *Message, id int32) {
	if m.counters != nil {
		m.counters[id].Dropped++
	}
	culprit := m.troubles[id].culprit
	culprit.Hits++
	if r := m.recorder; r != nil {
		r.land(p, msg, true)
		defer r.settle()
	}
	msg.receiver.Drop(p, culprit.Cause)
}
