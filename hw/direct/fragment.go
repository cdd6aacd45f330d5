package direct

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// sendFragments sends a [messaging.Fragmented] message. Each fragment takes a credit or a slot of
// the ring, but a lack of them delays only the next message, or the completion of this one.
func (e *Endpoint) sendFragments(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode, route *Route) (done bool) {
	t, held := e.keep(buf.Bytes()), false
	t.data = host.Sized(buf.Len())
	t.missing = buf.Len()
	t.receive = nil
	if messaging.Paced(mode) {
		t.receipt = e.more().window.Count(int(e.rank), to)
		held = t.receipt != 0 && e.more().window.Hold(to, t.receipt, mode, id)
	}
	piece := messaging.PieceSize(route.EagerLimit)
	for left := buf.Len(); left > 0; left -= piece {
		env := e.newEnvelope(fragment, to, min(left, piece), t)
		env.tag = tag
		if route.RingSlots != nil {
			env.marks |= inRing
		}
		switch {
		case route.Credits > 0:
			e.spendCredit(env, to, route)
		case route.RingSlots != nil && (left > piece || held):
			e.ringTo(to).used++
		case route.RingSlots != nil:
			held = e.ringTo(to).occupy(id, route.RingSlots(piece))
		}
		e.host.Charge(host.Send, to, env.size)
		e.post(env, to, route, env.size)
	}
	return !held
}

// takeFragment matches a message at its first fragment, and completes its receive at the last.
func (e *Endpoint) takeFragment(env *envelope) {
	t := env.transfer
	first := t.missing == t.data.Len()
	t.missing -= env.size
	if first {
		e.take(env.tag, t.data.Len(), t)
	} else if t.missing == 0 && t.receive != nil {
		e.matched(t.receive, t)
	}
}
