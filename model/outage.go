package model

import "github.com/simrun/simrun/sim"

// outage is the history of a link that is, or has been, down.
type outage struct {
	down  bool
	until sim.Time // when it last came back
	cause string
}

// hit reports whether the link has been down at any time since t.
func (o *outage) hit(t sim.Time) bool { return o.down || o.until > t }

// CutPort takes a port's cable down: what is on it or comes to it is dropped, with
// that cause. While the kernel runs, the machine must not be split.
func (m *Machine) CutPort(id PortID, cause string) {
	for _, l := range [...]int32{m.uplink(id), m.downlink(id)} {
		m.links[l].troubled = true
		m.outages[l] = &outage{down: true, cause: cause}
	}
}

// MendPort ends, at time now, what CutPort began.
func (m *Machine) MendPort(id PortID, now sim.Time) {
	for _, l := range [...]int32{m.uplink(id), m.downlink(id)} {
		m.outages[l].down, m.outages[l].until = false, now
	}
}

// refuses reports whether a troubled link loses the message that has come to it.
func (m *Machine) refuses(id int32) bool { return m.outages[id].down }

func (m *Machine) drop(p *sim.Partition, msg *Message, id int32) {
	if m.counters != nil {
		m.counters[id].Dropped++
	}
	msg.receiver.Drop(p, m.outages[id].cause)
}
