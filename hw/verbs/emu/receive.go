package emu

import (
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// sgeSize is the locked memory of one element of a request.
const sgeSize = 16

// receiveQueue is a pair's own receive queue, or a shared one.
type receiveQueue struct {
	pd *pd
	// slots holds width slots for each receive; those it does not need are empty.
	slots           ring[receiveSlot]
	capacity, width int
	rnrWaiters      []*packet // reports for senders that are parked until there is a receive
}

type receiveSlot struct {
	verbs.SGE
	id     uint64
	posted sim.Time
}

func (r *receiveQueue) len() int { return r.slots.len() / r.width }

// holds reports whether there are n receives at t. A rank that runs ahead has posted others for later.
func (r *receiveQueue) holds(n int, t sim.Time) bool {
	return r.len() >= n && r.slots.at((n-1)*r.width).posted <= t
}

func (r *receiveQueue) post(op string, wrs []verbs.RecvWR) (int, error) {
	now := r.pd.context.library.now()
	r.slots.reserve(min(len(wrs), r.capacity-r.len()) * r.width)
	if len(wrs) > 0 {
		r.wakeRNRWaiters(r.pd.context.device.node, now)
	}
	for i := range wrs {
		wr := &wrs[i]
		if len(wr.SGEs) > r.width {
			return i, refuse(op, syscall.EINVAL, "%d elements, and the queue takes %d", len(wr.SGEs), r.width)
		}
		if r.slots.len() == r.capacity*r.width {
			return i, refuse(op, syscall.ENOMEM, "the queue is full with %d receives", r.capacity)
		}
		for j := range r.width {
			slot := r.slots.push()
			*slot = receiveSlot{id: wr.ID, posted: now}
			if j < len(wr.SGEs) {
				slot.SGE = wr.SGEs[j]
			}
		}
	}
	return len(wrs), nil
}

// addRNRWaiter keeps the report for a sender that found no receive, until there is one.
func (r *receiveQueue) addRNRWaiter(n *node, pk *packet) {
	r.rnrWaiters = append(r.rnrWaiters, pk)
	if r.len() > 0 {
		r.wakeRNRWaiters(n, r.slots.at(0).posted)
	}
}

func (r *receiveQueue) wakeRNRWaiters(n *node, t sim.Time) {
	for _, pk := range r.rnrWaiters {
		n.report(pk, verdict{kind: ready}, t)
	}
	r.rnrWaiters = r.rnrWaiters[:0]
}

// receive is a request that a message is about to use.
type receive struct {
	id     uint64
	spans  []verbs.SGE
	newest bool
	at     sim.Time
}

// nextReceive returns the receive that a message arriving now would use. Its spans are
// valid until the next call.
func (q *qp) nextReceive() (receive, bool) {
	r, now := q.sink.receives, q.node.now()
	if r.slots.len() == 0 || r.slots.at(0).posted > now {
		return receive{}, false
	}
	first, newest := 0, false
	if q.sink.srq != nil && q.recipient().owner.NewestFirst {
		if last := r.slots.len() - r.width; r.slots.at(last).posted <= now {
			first, newest = last, true
		}
	}
	spans := q.node.spans[:0]
	for i := range r.width {
		spans = append(spans, r.slots.at(first+i).SGE)
	}
	q.node.spans = spans
	return receive{id: r.slots.at(first).id, spans: spans, newest: newest, at: now}, true
}

// completeReceive takes what nextReceive returned off the queue.
func (q *qp) completeReceive(used receive, wc verbs.WC, solicited bool) {
	r := q.sink.receives
	if used.newest {
		r.slots.count -= r.width
	} else {
		r.dropOldest()
	}
	wc.ID, wc.QPNum = used.id, q.num
	q.sink.cq.add(cqe{WC: wc, pair: q, solicited: solicited})
	if s := q.sink.srq; s != nil && s.limit > 0 && !r.holds(s.limit, used.at) {
		s.limit = 0
		s.context.raise(verbs.AsyncEvent{Type: verbs.EventSRQLimitReached, SRQ: s})
	}
}

func (r *receiveQueue) dropOldest() (id uint64) {
	for range r.width {
		id = r.slots.pop().id
	}
	return id
}

func (q *qp) PostRecv(wrs []verbs.RecvWR) (int, error) {
	const op = "ibv_post_recv"
	switch {
	case q.closed():
		return 0, errClosed(op)
	case !q.ownsReceives():
		return 0, refuse(op, syscall.EINVAL, "the pair has no receive queue of its own")
	case q.attr.State == verbs.QPReset:
		return 0, refuse(op, syscall.EINVAL, "the pair is in RESET")
	}
	n, err := q.sink.receives.post(op, wrs)
	if q.attr.State == verbs.QPError {
		q.flushReceives()
	}
	return n, err
}

func (q *qp) flushReceives() {
	for q.sink.receives.slots.len() > 0 {
		wc := verbs.WC{ID: q.sink.receives.dropOldest(), Status: verbs.WRFlushErr, Opcode: verbs.WCRecv, QPNum: q.num}
		q.sink.cq.add(cqe{WC: wc, pair: q})
	}
}
