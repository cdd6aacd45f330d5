package direct

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// Send starts a message, eagerly or with a rendezvous.
func (e *Endpoint) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	if to == int(e.rank) {
		return e.sendToSelf(id, tag, buf, mode), nil
	}
	route := e.lane.router.Route(int(e.rank), to)
	if e.outOfCredits(to, route) {
		e.queue(queuedSend{id, tag, buf, mode})
		return false, nil
	}
	return e.send(id, to, tag, buf, mode, route), nil
}

func (e *Endpoint) send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode, route *Route) (done bool) {
	size := buf.Len()
	if messaging.Rendezvous(size, route.EagerLimit, mode) {
		if messaging.Fragmented(size, route.RendezvousThreshold, mode) {
			return e.sendFragments(id, to, tag, buf, mode, route)
		}
		env := e.newEnvelope(readyToSend, to, size, e.offer(id, to, buf))
		env.tag = tag
		e.host.Charge(host.Lend, to, size)
		e.host.Charge(host.Send, to, 0)
		e.post(env, to, route, 0)
		return false
	}
	env := e.lane.envelopes.Get()
	env.address(eager, e, to, size, nil)
	env.tag = tag
	if buf.Carried() {
		env.transfer = e.keep(buf.Bytes())
	}
	if route.Credits > 0 {
		e.spendCredit(env, to, route)
	}
	waits := messaging.Paced(mode) && e.pace(env, id, to, mode, route)
	switch {
	case len(route.Rails) == 0:
		e.host.Charge(host.Send, to, size)
	case route.SDMA && size > PIOLimit:
		e.host.ChargeRemoteSend(to, 0)
		e.host.Core.SDMA()
	default:
		e.host.ChargeRemoteSend(to, size)
	}
	e.post(env, to, route, size)
	return !waits
}

func (e *Endpoint) sendToSelf(id host.RequestID, tag host.Tag, buf host.Buffer, mode host.SendMode) bool {
	if mode == host.Synchronous {
		e.take(tag, buf.Len(), e.offer(id, int(e.rank), buf))
		return false
	}
	e.host.Charge(host.Copy, host.NoPeer, buf.Len())
	var t *transfer
	if buf.Carried() {
		t = e.keep(buf.Bytes())
	}
	e.take(tag, buf.Len(), t)
	return true
}

// keep copies an eager payload, as its sender may reuse the buffer at once.
func (e *Endpoint) keep(payload []byte) *transfer {
	t := e.lane.transfers.Get()
	t.payload = append(t.payload[:0], payload...)
	t.rendezvous = false
	t.receipt = 0
	t.credits = 0
	return t
}
