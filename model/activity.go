package model

import (
	"sync/atomic"

	"github.com/simrun/simrun/sim"
)

// TrackActivity makes [Node.Quiet] work. Call it before anything is sent.
func (m *Machine) TrackActivity() { m.underWay = make([]atomic.Int32, len(m.nodes)) }

// track counts a message onto the fabric or off it. It may end in any cell.
func (m *Machine) track(msg *Message, change int32) {
	if m.underWay != nil {
		m.underWay[m.ports[msg.from].node].Add(change)
	}
}

// Quiet reports whether the node has no message under way and no event due after t, up to which
// the kernel has run. It tells when one job has come to rest while others keep the kernel busy.
func (n *Node) Quiet(t sim.Time) bool { return n.due <= t && n.machine.underWay[n.index].Load() == 0 }
