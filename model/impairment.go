package model

import (
	"slices"
	"sync/atomic"

	"github.com/simrun/simrun/sim"
)

// Impairment is something wrong with some links. A link may suffer several at once.
type Impairment struct {
	// Cause is what a lost message is told, as in "link leaf1:7 down since 40 µs".
	Cause string
	// Down loses all that is on a link or comes to it.
	Down bool
	// Loss is the share of packets lost, which Seed picks.
	Loss Fraction
	Seed uint64
	// Bandwidth, unless it is 0, caps the rate. Load is the share of it that others take.
	Bandwidth Bandwidth
	Load      Fraction
	// Hits counts the times that a message was lost to it or slowed by it.
	Hits atomic.Int64

	links []LinkID
}

// linkFaults is the history of a link that is, or has been, impaired.
type linkFaults struct {
	healthy, impaired linkClass
	impairments       []*Impairment
	down              bool
	random            sim.Stream
	lastLoss          *Impairment // of the latest loss
}

// impaired reports whether anything is wrong with a link now.
func (f *fabric) impaired(id int32) bool {
	return f.links[id].faulted && len(f.linkFaults[id].impairments) > 0
}

// lossy reports whether a link loses packets now.
func (f *fabric) lossy(id int32) bool {
	return f.links[id].faulted && slices.ContainsFunc(f.linkFaults[id].impairments, func(imp *Impairment) bool { return imp.Down || imp.Loss > 0 })
}

// Foresee tells the machine of an impairment that is to come. If that changes a rate, trains
// are kept short from now on, so that the buffers hold no more than they should when it does.
func (m *Machine) Foresee(imp *Impairment) {
	m.ratesVary = m.ratesVary || imp.Bandwidth > 0 || imp.Load > 0
}

// ForeseeLoss tells the machine of links that will lose messages at some time.
func (m *Machine) ForeseeLoss(links []LinkID) {
	if m.unreliable == nil {
		m.unreliable = make([]bool, len(m.links))
	}
	for _, id := range links {
		m.unreliable[id] = true
		m.unreliableCore = m.unreliableCore || int32(id) < m.portLinks
	}
}

// MayLose reports whether a message between two ports can ever meet one of those links.
func (m *Machine) MayLose(from, to PortID) bool {
	if m.unreliable == nil || !m.Reaches(from, to) {
		return false
	}
	return m.unreliableCore && m.adaptive || slices.ContainsFunc(m.Path(from, to), func(id LinkID) bool { return m.unreliable[id] })
}

// Impair impairs links from now on. While the kernel runs, it needs [Config.Faulty] and a background event.
func (m *Machine) Impair(imp *Impairment, links []LinkID) {
	m.Foresee(imp)
	imp.links = links
	if m.linkFaults == nil {
		m.linkFaults = make([]*linkFaults, len(m.links))
	}
	for _, id := range links {
		l := &m.links[id]
		if !l.faulted {
			l.faulted = true
			m.linkFaults[id] = &linkFaults{healthy: m.classes[l.class], impaired: m.classes[l.class]}
		}
		faults := m.linkFaults[id]
		faults.impairments = append(faults.impairments, imp)
		if imp.Loss > 0 {
			faults.random = sim.NewStream(imp.Seed, lossStream, int(id))
		}
		m.reassess(id, faults)
	}
}

// Repair ends what Impair began.
func (m *Machine) Repair(imp *Impairment) {
	for _, id := range imp.links {
		faults := m.linkFaults[id]
		faults.impairments = slices.DeleteFunc(faults.impairments, func(other *Impairment) bool { return other == imp })
		m.reassess(id, faults)
	}
}

// CutPort takes a port's cable down, for that cause, until the result is repaired.
func (m *Machine) CutPort(id PortID, cause string) *Impairment {
	cut := &Impairment{Cause: cause, Down: true}
	m.Impair(cut, []LinkID{LinkID(m.uplink(id)), LinkID(m.downlink(id))})
	return cut
}

// reassess makes a link what its impairments leave of it.
func (m *Machine) reassess(id LinkID, faults *linkFaults) {
	faults.down = false
	perByte, free := faults.healthy.perByte, 1.0
	for _, imp := range faults.impairments {
		if imp.Down && !faults.down {
			faults.down, faults.lastLoss = true, imp
		}
		perByte = max(perByte, imp.Bandwidth.PerByte())
		free *= float64(1 - imp.Load)
	}
	faults.impaired.perByte = perByte / PerByte(free)
	if o := m.outputs[id]; o != nil {
		p := m.Kernel.Partition(0)
		if faults.down && p.Now() < o.sending.until {
			o.sending.flow.lostOn = o.link
		}
		o.interrupt(p)
		if o.inputs.count > 0 {
			o.wake(p, p.Now())
		}
	}
}

// slows reports whether the impairment lowers the rate of a link.
func (imp *Impairment) slows(faults *linkFaults) bool {
	return imp.Load > 0 || imp.Bandwidth.PerByte() > faults.healthy.perByte
}

// loses draws whether the link loses a packet.
func (faults *linkFaults) loses() bool {
	for _, imp := range faults.impairments {
		if imp.Loss > 0 && faults.random.Float64() < float64(imp.Loss) {
			faults.lastLoss = imp
			return true
		}
	}
	return false
}

// refuses reports whether a faulted link loses the lone packet that has come to it.
func (m *Machine) refuses(id int32) bool {
	faults := m.linkFaults[id]
	if faults.down || faults.loses() {
		return true
	}
	for _, imp := range faults.impairments {
		if imp.slows(faults) {
			imp.Hits.Add(1)
		}
	}
	return false
}

// refusesTrain reports whether a faulted link loses a train whose turn it is. Only the
// loss of a message's last packet goes unnoticed: for the rest, see resending.
func (m *Machine) refusesTrain(id int32, t *train) bool {
	faults := m.linkFaults[id]
	return faults.down || t.last && faults.loses()
}

// hit counts a flow against an impairment, once. Its trains may be in several cells.
func (m *Machine) hit(imp *Impairment, f *flow) {
	m.slowing.Lock()
	defer m.slowing.Unlock()
	if !slices.Contains(f.slowedBy, imp) {
		f.slowedBy = append(f.slowedBy, imp)
		imp.Hits.Add(1)
	}
}

// noteSlowed counts a flow against all that slows a link.
func (m *Machine) noteSlowed(id int32, f *flow) {
	if !m.links[id].faulted {
		return
	}
	for _, imp := range m.linkFaults[id].impairments {
		if imp.slows(m.linkFaults[id]) {
			m.hit(imp, f)
		}
	}
}

// resending returns the time that a faulted link spends on a train's lost packets.
// The next packet shows up each loss, and the sender goes back by a round trip.
func (m *Machine) resending(id int32, t *train) sim.Time {
	f, faults := t.flow, m.linkFaults[id]
	packets := (t.bytes + f.packet - 1) / f.packet
	if t.last {
		packets--
	}
	var lost int64
	for _, imp := range faults.impairments {
		if imp.Loss > 0 && imp.Loss < 1 {
			n := int64(float64(packets)*float64(imp.Loss/(1-imp.Loss)) + faults.random.Float64())
			if n > 0 {
				m.hit(imp, f)
			}
			lost += n
		}
	}
	roundTrip := 2 * (m.class(m.uplink(t.msg.from)).latency + m.class(m.downlink(t.msg.to)).latency)
	return PerByte(roundTrip).Of(lost)
}

func (m *Machine) drop(p *sim.Partition, msg *Message, id int32) {
	if m.counters != nil {
		m.counters[id].Dropped++
	}
	m.track(msg, -1)
	lastLoss := m.linkFaults[id].lastLoss
	lastLoss.Hits.Add(1)
	if r := m.recorder; r != nil {
		r.land(p, msg, true)
		defer r.settle()
	}
	msg.receiver.Drop(p, lastLoss.Cause)
}
