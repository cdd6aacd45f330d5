package emu

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
)

// responder returns the pair that answers q, or why none does.
func (q *qp) responder() (*qp, string) {
	peer, why := q.to.listener(q.attr.DestQPN, false)
	switch {
	case peer == nil:
		return nil, why
	case peer.to == nil:
		return nil, fmt.Sprintf("%v cannot reply: %s", peer, peer.broken)
	case peer.to != q.from || peer.attr.DestQPN != q.num:
		return nil, fmt.Sprintf("%v is connected to QP %#x on %v instead", peer, peer.attr.DestQPN, peer.to)
	}
	return peer, ""
}

// listener returns the pair with that number if it takes what arrives at p, or why not.
func (p *port) listener(number uint32, datagram bool) (*qp, string) {
	switch q := p.device.pair(number); {
	case q == nil:
		return nil, fmt.Sprintf("%v has no QP %#x", p, number)
	case q.released:
		return nil, q.cause
	case q.attr.State == verbs.QPError:
		return nil, fmt.Sprintf("%v is in ERR: %s", q, q.cause)
	case !q.canReceive():
		return nil, fmt.Sprintf("%v is in %v", q, q.attr.State)
	case q.datagram != datagram || q.from != p:
		return nil, fmt.Sprintf("%v is of another type, or on another port", q)
	default:
		return q, ""
	}
}

// arrive hands one of q's requests to its responder, which takes them in order.
func (q *qp) arrive(r *request) {
	peer, why := q.responder()
	if peer == nil {
		q.lose(r, why)
		return
	}
	if peer.attr.State == verbs.QPRTR && !peer.established {
		peer.established = true
		peer.raise(verbs.EventCommEst)
	}
	if r.executed {
		q.repeat(peer, r)
		return
	}
	r.early = true
	if gap := q.awaited; gap != r && gap.lost && !gap.chased {
		gap.chased = true
		q.answer(peer, gap, verdict{kind: missed})
	}
	for r = q.awaited; r != nil && r.early; r = q.awaited {
		r.early = false
		if r.psn != peer.attr.RQPSN {
			q.lose(r, fmt.Sprintf("%v expects PSN %#x, not %#x", peer, peer.attr.RQPSN, r.psn))
			return
		}
		if !q.conclude(peer, r, q.execute(peer, r)) {
			return
		}
		r.executed, q.awaited, peer.attr.RQPSN = true, r.next, (r.psn+q.packets(r))&psnMask
		q.fabric.observe(q, peer, r.opcode, r.length, r.posted)
	}
}

// repeat answers a request whose first reply was lost. Only a read is done again.
func (q *qp) repeat(peer *qp, r *request) {
	o := done()
	if r.opcode == verbs.OpRead {
		o = q.execute(peer, r)
	}
	q.conclude(peer, r, o)
}

// outcome is a verdict, and how it leaves the responder.
type outcome struct {
	verdict
	fatal bool
	event verbs.EventType // raised if fatal, unless it is noEvent
}

// noEvent is for a failure that a receive's completion reports.
const noEvent verbs.EventType = -1

func done() outcome { return outcome{verdict: verdict{kind: finished}} }

func fatal(status verbs.Status, event verbs.EventType, cause string) outcome {
	return outcome{verdict: failed(status, cause), fatal: true, event: event}
}

// conclude replies to a request, and reports whether it succeeded.
func (q *qp) conclude(peer *qp, r *request, o outcome) bool {
	if o.kind == pending {
		q.lose(r, o.cause)
		return false
	}
	ok := o == done()
	if ok && r.fetches() {
		q.served++
	}
	if ok && !r.fetches() && r.flags&verbs.SendSignaled == 0 {
		r.verdict = o.verdict // nobody can see when it completes, so it needs no acknowledgement of its own
	} else {
		q.answer(peer, r, o.verdict)
	}
	if o.fatal {
		if o.event != noEvent {
			peer.raise(o.event)
		}
		peer.enterError(o.cause)
	}
	return ok
}
