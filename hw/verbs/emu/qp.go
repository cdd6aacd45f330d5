package emu

import (
	"cmp"
	"fmt"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

type qp struct {
	resource
	node    *node
	pd      *pd // nil for XRCRecv, as is sendCQ
	sendCQ  *cq
	sink    sink
	granted verbs.QPCap
	attr    verbs.QPAttr // its PSNs move on with the traffic
	path
	sendQueue
	responder responder

	cause     string
	num       uint32
	service   verbs.QPType
	signalAll bool

	groups  []address   // for UD: the multicast groups that it is in
	domain  *xrcDomain  // for XRCRecv
	handles []*sharedQP // for XRCRecv
}

// sink is where a pair's incoming requests take effect. A sending XRC pair has none, and a
// receiving one has that of the shared queue which the request in hand names.
type sink struct {
	pd       *pd
	cq       *cq
	receives *receiveQueue
	srq      *srq // if receives is shared
}

func (c *context) holds(h *resource) bool { return h.context == c && !h.released }

func reliable(service verbs.QPType) bool { return service != verbs.UC && service != verbs.UD }

// ownsReceives reports whether the pair has a receive queue of its own.
func (q *qp) ownsReceives() bool { return q.sink.receives != nil && q.sink.srq == nil }

func (q *qp) Num() uint32      { return q.num }
func (q *qp) Cap() verbs.QPCap { return q.granted }

func (q *qp) Cause() string {
	if q.cause == "" && q.parked {
		return noReceiveCause(q.attr.DestQPN, q.to) + ", and an RNR retry count of 7 waits for ever"
	}
	return q.cause
}

func (q *qp) String() string { return q.context.device.pairName(q.num) }

func (q *qp) inError() string { return fmt.Sprintf("%v is in ERR: %s", q, q.cause) }

func (q *qp) Query() (verbs.QPAttr, error) {
	if q.closed() {
		return verbs.QPAttr{}, errClosed("ibv_query_qp")
	}
	attr := q.attr
	attr.CurState = attr.State
	return attr, nil
}

func (q *qp) raise(t verbs.EventType) {
	for _, h := range q.handles {
		h.xrcd.context.raise(verbs.AsyncEvent{Type: t, QP: h})
	}
	if q.service != verbs.XRCRecv {
		q.context.raise(verbs.AsyncEvent{Type: t, QP: q})
	}
}

// enterError stops the pair and flushes its queues.
func (q *qp) enterError(cause string) {
	if q.attr.State == verbs.QPError {
		return
	}
	q.attr.State, q.cause = verbs.QPError, cause
	q.responder.stop(q.node, q.inError())
	q.recallPair(q.inError(), false)
	if q.ownsReceives() {
		q.flushReceives()
	}
	q.flushSends()
	if q.sink.srq != nil && q.service != verbs.XRCRecv {
		q.raise(verbs.EventLastWQEReached)
	}
}

// reset forgets the pair's attributes, its work and its completions.
func (q *qp) reset(cause string) {
	q.responder.stop(q.node, cause)
	q.recallPair(cause, true)
	for q.oldest != nil {
		q.node.requests.Put(q.takeOldest())
	}
	q.sendQueue = sendQueue{deadline: noDeadline, epoch: q.epoch + 1, msn: q.msn, unacknowledged: q.msn}
	q.attr, q.path, q.cause = verbs.QPAttr{}, path{}, ""
	if q.ownsReceives() {
		q.sink.receives.slots = ring[receiveSlot]{}
	}
	q.context.library.watch.forget(func(s watchedSend) bool { return s.pair == q })
	for _, queue := range [...]*cq{q.sendCQ, q.sink.cq} {
		if queue != nil && q.service != verbs.XRCRecv {
			queue.entries.remove(func(e *cqe) bool { return e.pair == q })
		}
	}
}

func (q *qp) Close() error {
	switch {
	case q.closed():
	case len(q.groups) > 0:
		return refuse("ibv_destroy_qp", syscall.EBUSY, "multicast groups that it is in: %d", len(q.groups))
	default:
		q.destroy("")
	}
	return nil
}

// destroy closes the pair. With a cause, it keeps its number, to tell peers why it is silent.
func (q *qp) destroy(cause string) {
	q.reset(cmp.Or(cause, q.String()+" was destroyed"))
	if d := q.context.device; cause == "" {
		d.pairs[q.num-d.firstQPN] = nil
	}
	for len(q.groups) > 0 {
		q.detach(q.groups[0])
	}
	q.cause = cause
	q.countUse(-1)
	q.context.events.remove(func(e *verbs.AsyncEvent) bool { return e.QP == q })
	_ = q.release("ibv_destroy_qp", 0) // a pair has no users, so this cannot fail
}
