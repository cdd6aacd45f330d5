package emu

import "github.com/simrun/simrun/hw/verbs"

// outstanding returns a ticket's request, unless that has been given up or is complete.
func (q *qp) outstanding(t *ticket) *request {
	if t.epoch != q.epoch || q.oldest == nil || t.serial < q.oldest.serial {
		return nil
	}
	return t.request
}

// takeReply acts on what has come back over the wire.
func (q *qp) takeReply(pk *packet) {
	r := q.outstanding(&pk.ticket)
	if r == nil {
		return
	}
	q.heard = q.node.now()
	q.rnrTimer = pk.rnrTimer
	v := pk.verdict
	if v == succeeded() && r.fetches() {
		v = q.collect(r, pk)
	}
	q.setVerdict(r, v)
	// A reply also acknowledges all before it, and shows up any data that went missing.
	for earlier := q.oldest; q.sawLoss && earlier != r; earlier = earlier.next {
		switch {
		case !earlier.lost || earlier.verdict.kind != pending:
		case earlier.fetches() || earlier.msn >= pk.expected:
			earlier.verdict.kind = missed
		default:
			earlier.verdict.kind = finished
		}
	}
	q.advance()
}

// takeReport acts on what has come back beside the wire.
func (q *qp) takeReport(pk *packet) {
	switch r := q.outstanding(&pk.ticket); {
	case pk.kind == ready:
		q.receiverReady(pk.at)
	case q.service == verbs.UD:
		q.noteDiscard(pk.cause)
	case r != nil:
		q.heard = max(q.heard, pk.at)
		q.setVerdict(r, pk.verdict)
		q.advance()
	}
}

func (q *qp) setVerdict(r *request, v verdict) {
	switch {
	case v.kind != lost:
		r.verdict = v
	case reliable(q.service):
		r.lost, q.sawLoss, q.cause = true, true, v.cause
	default:
		r.verdict = succeeded() // it has been sent, and that is all that UC promises
		q.noteDiscard(v.cause)
	}
}

// collect puts what a read or atomic fetched into the requester's memory.
func (q *qp) collect(r *request, pk *packet) verdict {
	n := q.node
	var why string
	n.to, why = q.local(n.to, r)
	if why != "" {
		return failed(verbs.LocProtErr, why)
	}
	switch v := pk.cutShort(n); v.kind {
	case pending:
	case lost:
		return v
	default:
		return failed(verbs.RemAccessErr, v.cause)
	}
	q.context.library.checkBeforeWrite(pk.library, n.to)
	switch fault := pk.copyOut(n); {
	case fault == nil:
		return succeeded()
	case fault.writing:
		return failed(verbs.LocProtErr, fault.cause())
	case fault.gone():
		return lostTo(fault.cause())
	default:
		return failed(verbs.RemAccessErr, fault.cause())
	}
}
