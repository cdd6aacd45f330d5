package emu

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Sizes on the wire of what carries no payload.
const (
	readRequestSize   = 16
	atomicRequestSize = 28
	ackSize           = 4
)

// flight is one message on the wire. As a [model.Receiver] it is a call, a reply or a datagram.
type flight struct {
	message model.Message
	sender  *qp // the requester, whichever way the message goes
	request *request
	epoch   uint32 // the request is valid only while the sender is in it
	serial  uint64
	bytes   int64
	verdict verdict   // of a reply
	packet  *datagram // kept when the flight is reused
}

func (q *qp) newFlight(r *request) *flight {
	fl := q.fabric.flights.Get(0)
	fl.sender, fl.request, fl.serial, fl.epoch, fl.bytes = q, r, r.serial, q.epoch, 0
	return fl
}

func (f *Fabric) launch(fl *flight, as model.Receiver, from *qp, tr model.Transfer, at sim.Time) {
	fl.bytes = tr.Bytes
	f.counters.Sent += tr.Bytes
	from.context.library.node.Send(&fl.message, as, &tr, at)
}

// land ends a flight and counts its bytes. It returns the request unless that has been
// given up, or acknowledged by a later reply.
func (fl *flight) land(counter *int64) (*qp, *request) {
	q, r := fl.sender, fl.request
	*counter += fl.bytes
	q.fabric.flights.Put(0, fl)
	if fl.epoch != q.epoch || q.oldest == nil || fl.serial < q.oldest.serial {
		return q, nil
	}
	return q, r
}

func (fl *flight) drop(cause string) {
	if q, r := fl.land(&fl.sender.fabric.counters.Dropped); r != nil {
		q.lose(r, cause)
		q.advance()
	}
}

// call is a request on its way to the responder.
type call flight

func (q *qp) sendRequest(r *request, at sim.Time) {
	if q.to == nil {
		q.lose(r, q.broken)
		return
	}
	mtu, narrowest := q.attr.PathMTU.Bytes(), q.from
	if q.to.spec.MTU < q.from.spec.MTU {
		narrowest = q.to
	}
	if fits := int(narrowest.spec.MTU); min(mtu, int(r.length)) > fits {
		q.lose(r, fmt.Sprintf("the path MTU of %d exceeds the MTU of %v, which is %d", mtu, narrowest, fits))
		return
	}
	tr := model.Transfer{From: q.from.id, To: q.to.id, Bytes: int64(r.length), MTU: mtu, Stream: q.stream}
	if r.atomic() {
		tr.Bytes = atomicRequestSize
	} else if r.fetches() {
		tr.Bytes = readRequestSize
	}
	fl := q.newFlight(r)
	q.fabric.launch(fl, (*call)(fl), q, tr, at)
}

func (c *call) Drop(_ *sim.Partition, cause string) { (*flight)(c).drop(cause) }

func (c *call) Deliver(*sim.Partition) {
	if q, r := (*flight)(c).land(&c.sender.fabric.counters.Delivered); r != nil {
		q.arrive(r)
		q.advance()
	}
}

// reply is the responder's verdict on its way back, with what a read or atomic fetched.
type reply flight

// answer sends the verdict on one of q's requests from its peer.
func (q *qp) answer(peer *qp, r *request, v verdict) {
	tr := model.Transfer{From: q.to.id, To: q.from.id, Bytes: ackSize, MTU: q.attr.PathMTU.Bytes(), Stream: peer.stream + 1}
	if v == (verdict{kind: finished}) && r.fetches() {
		tr.Bytes = int64(r.length)
	}
	fl := q.newFlight(r)
	fl.verdict = v
	q.fabric.launch(fl, (*reply)(fl), peer, tr, q.fabric.now())
}

func (a *reply) Drop(_ *sim.Partition, cause string) { (*flight)(a).drop(cause) }

func (a *reply) Deliver(*sim.Partition) {
	v := a.verdict
	q, r := (*flight)(a).land(&a.sender.fabric.counters.Delivered)
	if r == nil {
		return
	}
	if v == (verdict{kind: finished}) && r.fetches() {
		v = q.collect(r)
	}
	r.verdict = v
	// A reply also acknowledges all before it, and shows up any data that went missing.
	for earlier := q.oldest; q.troubled && earlier != r; earlier = earlier.next {
		if earlier.lost && earlier.verdict.kind == pending {
			if earlier.verdict.kind = finished; earlier.fetches() || !earlier.executed {
				earlier.verdict.kind = missed
			}
		}
	}
	q.advance()
}

// collect puts what a read or atomic fetched into the requester's memory.
func (q *qp) collect(r *request) verdict {
	f := q.fabric
	var why string
	if f.to, why = q.local(f.to, r); why != "" {
		return failed(verbs.LocProtErr, why)
	}
	f.from = append(f.from[:0], pieceOf(r.data))
	if r.length > snapshotLimit {
		peer, silent := q.responder()
		if peer == nil {
			q.lose(r, silent)
			return verdict{}
		}
		if f.from[0], why = peer.pd.find(r.remote, verbs.AccessRemoteRead); why != "" {
			return failed(verbs.RemAccessErr, why)
		}
	}
	switch fault := f.move(); {
	case fault == nil:
		return verdict{kind: finished}
	case fault.writing:
		return failed(verbs.LocProtErr, fault.cause())
	case fault.gone():
		q.lose(r, fault.cause())
		return verdict{}
	default:
		return failed(verbs.RemAccessErr, fault.cause())
	}
}
