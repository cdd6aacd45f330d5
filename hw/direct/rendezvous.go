package direct

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// maxBatches bounds the events of a copy through shared memory.
const maxBatches = 32

// offer holds a send until its receiver has the data.
func (e *Endpoint) offer(id host.RequestID, to int, buf host.Buffer) *transfer {
	t := e.lane.transfers.Get()
	t.rendezvous, t.data = true, buf
	t.send = e.newEntry(host.Tag{Source: uint32(to)}, host.Exact(), request{id: id})
	e.more().sending.Push(t.send)
	return t
}

// pull starts the transfer of a rendezvous that a receive has matched.
func (e *Endpoint) pull(receive *entry, t *transfer) {
	from, size := int(receive.Tag.Source), min(receive.Value.size, receive.Value.buf.Len())
	t.receive = receive
	if from == int(e.rank) {
		e.host.Charge(host.Copy, host.NoPeer, size)
		e.land(t)
		e.release(t)
		return
	}
	route := e.lane.router.Route(int(e.rank), from)
	if size == 0 {
		e.finish(t, from)
		return
	}
	e.host.Charge(host.Rendezvous, from, size)
	switch {
	case len(route.Rails) > 0:
		e.read(t, from, size, route)
	case route.SingleCopy:
		e.host.Charge(host.Fetch, from, size)
		e.finish(t, from)
	default:
		t.parts = int(min(pieceCount(size, route), maxBatches))
		e.host.Charge(host.Send, from, 0)
		e.post(e.newEnvelope(clearToSend, from, size, t), from, route, 0)
	}
}

func (e *Endpoint) continueRendezvous(env *envelope, from int) {
	t := env.transfer
	switch env.kind {
	case clearToSend:
		e.host.Charge(host.Receive, from, 0)
		route := e.lane.router.Route(int(e.rank), from)
		count := pieceCount(env.size, route)
		batches, left := int(min(count, maxBatches)), env.size
		for batch := range batches {
			size := min(share(count, batches, batch)*messaging.PieceSize(route.EagerLimit), left)
			left -= size
			e.chargePieces(host.Send, from, size, route)
			e.post(e.newEnvelope(pieces, from, size, t), from, route, 0)
		}
	case finished:
		e.host.Charge(host.Receive, from, 0)
		e.host.Charge(host.Reclaim, from, 0)
		e.release(t)
	default:
		if env.kind == pieces {
			e.chargePieces(host.Receive, from, env.size, e.lane.router.Route(int(e.rank), from))
		}
		t.parts--
		if t.parts == 0 {
			e.finish(t, from)
		}
	}
}

// chargePieces charges size bytes as so many eager messages.
func (e *Endpoint) chargePieces(w host.Work, peer int, size int64, route *Route) {
	count, core := pieceCount(size, route), &e.host.Core
	before := core.Now
	e.host.Charge(w, peer, size/count)
	if core.Steady() {
		core.Repeat(before, count)
		return
	}
	for range count - 1 {
		e.host.Charge(w, peer, size/count)
	}
}

// finish completes the receive and lets the sender go.
func (e *Endpoint) finish(t *transfer, from int) {
	e.land(t)
	e.host.Charge(host.Send, from, 0)
	e.post(e.newEnvelope(finished, from, 0, t), from, e.lane.router.Route(int(e.rank), from), 0)
}

func (e *Endpoint) land(t *transfer) {
	t.receive.Value.buf.CopyFrom(t.data)
	e.completed.Push(t.receive)
}

// release completes the send.
func (e *Endpoint) release(t *transfer) {
	e.more().sending.Remove(t.send)
	t.send.Tag, t.data = host.Tag{}, host.Buffer{}
	e.completed.Push(t.send)
	e.lane.transfers.Put(t)
}

func pieceCount(size int64, route *Route) int64 {
	return (size + messaging.PieceSize(route.EagerLimit) - 1) / messaging.PieceSize(route.EagerLimit)
}

// share returns the i-th of n nearly equal parts of total.
func share(total int64, n, i int) int64 { return (total + int64(n-1-i)) / int64(n) }
