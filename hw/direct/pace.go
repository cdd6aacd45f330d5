package direct

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// pace counts a [host.Paced] message against the buffers that it takes, and reports whether
// its send must wait. One that waits for a receipt has no need to wait for a slot too.
func (e *Endpoint) pace(env *envelope, id host.RequestID, to int, mode host.SendMode, route *Route) (held bool) {
	if r := e.more().window.Count(int(e.rank), to); r != 0 {
		if env.transfer == nil {
			env.transfer = e.keep(nil)
		}
		env.transfer.receipt = r
		held = e.more().window.Hold(to, r, mode, id)
	}
	if held || route.RingSlots == nil {
		return held
	}
	env.marks |= inRing
	return e.ringTo(to).occupy(id, route.RingSlots(env.size))
}

// sendReceipt tells a sender that its message has been matched. Like a link's credit, a
// receipt is neither a request nor matched, and costs only its doorbell.
func (e *Endpoint) sendReceipt(to int, r messaging.Receipt) {
	e.post(e.newEnvelope(receipt, to, int64(r), nil), to, e.lane.router.Route(int(e.rank), to), 0)
}

func (e *Endpoint) takeReceipt(from int, r messaging.Receipt) {
	if id, ok := e.more().window.Release(from, r); ok {
		e.completeSend(id)
	}
}

func (e *Endpoint) completeSend(id host.RequestID) {
	e.completed.Push(e.newEntry(host.Tag{}, host.Exact(), request{id: id}))
}

// Rest makes every sender start its count afresh. The fabric must be idle.
func (n *Network) Rest() {
	for i := range n.endpoints {
		e := &n.endpoints[i]
		if b := e.backlog; b != nil {
			b.window, b.rings = messaging.Window[host.RequestID]{}, nil
		}
		if !e.awaitsCredits() {
			e.burst.sent, e.burst.returned, e.accounting = 0, 0, false
		}
	}
}
