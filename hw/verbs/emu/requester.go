package emu

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// sendQueue is the requester's side of a pair. Its requests are a list, in which each of
// the four pointers is nil when no request fits it.
type sendQueue struct {
	oldest, newest *request
	unsent         *request // the next to go out
	awaited        *request // the next that the responder will carry out
	// serial counts the requests posted, and freed those whose slots are free again.
	serial, freed uint64

	// epoch changes when the pair goes back or stops. What was on the wire then is ignored.
	epoch     uint32
	notBefore sim.Time // when the owner last changed the pair
	deadline  sim.Time // of the timer that is running
	rnrSince  sim.Time
	rnrWait   sim.Time // not 0 while the pair waits for the responder to be ready

	fetching, served int // reads and atomics sent, and those of them carried out
	retries          uint8
	rnrRetries       uint8
	parked           bool // it waits for a receive, with no timer
	troubled         bool // something was lost in this epoch
	draining         bool // an event is due when all that was begun has completed
}

const noDeadline sim.Time = -1

// verdict is the outcome of an attempt.
type verdict struct {
	kind   verdictKind
	status verbs.Status
	cause  string
}

type verdictKind uint8

const (
	pending  verdictKind = iota
	finished             // with its status
	notReady             // there was no receive
	missed               // later requests arrived without it
)

func failed(status verbs.Status, cause string) verdict { return verdict{finished, status, cause} }

// advance completes requests in order, and sends what may go.
func (q *qp) advance() {
	for {
		q.transmit()
		r := q.oldest
		if r == nil || r.verdict.kind == pending {
			break
		}
		q.settle(r)
	}
	if r := q.oldest; r != nil && r.lost {
		q.awaitTimeout()
	} else if q.draining && (r == nil || !r.begun) {
		q.draining = false
		q.raise(verbs.EventSQDrained)
	}
}

// settle acts on the verdict on the oldest request.
func (q *qp) settle(r *request) {
	switch v := r.verdict; {
	case v.kind == notReady:
		q.awaitReceive()
	case v.kind == missed:
		q.retry()
	case v.status != verbs.Success:
		q.fail(v.status, v.cause)
	default:
		if r.fetches() {
			q.fetching--
			q.served--
		}
		q.complete(verbs.Success)
		q.renewRetries()
		q.deadline = noDeadline
		if !q.datagram && (!q.troubled || q.oldest == nil) {
			q.troubled, q.cause = false, ""
		}
	}
}

func (q *qp) transmit() {
	for r := q.unsent; r != nil && q.mayGo(r); r = q.unsent {
		if r.verdict = q.inspect(r); r.verdict.kind != pending {
			return // it fails when it is the oldest, and nothing passes it
		}
		q.unsent = r.next
		at := max(r.posted, q.notBefore, q.fabric.now())
		if q.datagram {
			q.sendDatagram(r, at)
			continue
		}
		if r.begun {
			q.fabric.counters.Resent++
		} else {
			r.begun, r.psn = true, q.attr.SQPSN
			q.attr.SQPSN = (r.psn + q.packets(r)) & psnMask
		}
		if r.fetches() {
			q.fetching++
		}
		q.sendRequest(r, at)
	}
}

func (q *qp) mayGo(r *request) bool {
	switch {
	case q.rnrWait != 0 || r.verdict.kind != pending || q.attr.State == verbs.QPSQD && !r.begun:
		return false
	case r.flags&verbs.SendFence != 0:
		return q.fetching == 0
	}
	return !r.fetches() || q.fetching < max(int(q.attr.MaxRdAtomic), 1)
}

// inspect makes the checks that the adapter makes before it sends a request.
func (q *qp) inspect(r *request) verdict {
	switch {
	case r.length > maxMessage:
		return failed(verbs.LocLenErr, "a message has at most 1 GiB")
	case q.datagram && int(r.length) > q.from.mtu().Bytes():
		return failed(verbs.LocLenErr, fmt.Sprintf("a datagram of %d bytes exceeds the MTU of %d", r.length, q.from.mtu().Bytes()))
	case r.atomic() && r.length != 8:
		return failed(verbs.LocLenErr, fmt.Sprintf("an atomic's result has 8 bytes, not %d", r.length))
	case r.fetches():
		return verdict{} // its memory is checked when the reply comes
	}
	var why string
	if q.fabric.from, why = q.local(q.fabric.from, r); why != "" {
		return failed(verbs.LocProtErr, why)
	}
	return verdict{}
}

// packets returns how many sequence numbers a request takes.
func (q *qp) packets(r *request) uint32 {
	mtu := uint32(q.attr.PathMTU.Bytes())
	return max((r.length+mtu-1)/mtu, 1)
}

func (q *qp) takeOldest() *request {
	r := q.oldest
	if q.oldest = r.next; q.unsent == r {
		q.unsent = r.next
	}
	if q.awaited == r {
		q.awaited = r.next
	}
	return r
}

// complete ends the oldest request.
func (q *qp) complete(status verbs.Status) {
	r := q.takeOldest()
	if status != verbs.Success || r.flags&verbs.SendSignaled != 0 {
		opcode := [...]verbs.WCOpcode{
			verbs.OpWrite: verbs.WCWrite, verbs.OpWriteImm: verbs.WCWrite, verbs.OpSend: verbs.WCSend, verbs.OpSendImm: verbs.WCSend,
			verbs.OpRead: verbs.WCRead, verbs.OpCompareSwap: verbs.WCCompareSwap, verbs.OpFetchAdd: verbs.WCFetchAdd,
		}[r.opcode]
		wc := verbs.WC{ID: r.id, Status: status, Opcode: opcode, ByteLen: r.length, QPNum: q.num}
		q.sendCQ.add(cqe{WC: wc, pair: q, frees: r.serial}, false)
	}
	q.fabric.requests.Put(0, r)
}

// fail ends the oldest request with an error, and stops the pair.
func (q *qp) fail(status verbs.Status, cause string) {
	q.complete(status)
	if !q.datagram {
		q.enterError(cause)
		return
	}
	q.attr.State, q.cause = verbs.QPSQE, cause
	q.flushSends()
}

func (q *qp) flushSends() {
	q.rewind()
	q.draining = false
	for q.oldest != nil {
		q.complete(verbs.WRFlushErr)
	}
}
