package emu

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// sendQueue is the requester's side of a pair. Its requests are a list, in which each of
// the three pointers is nil when no request fits it.
type sendQueue struct {
	oldest, newest *request
	unsent         *request // the next to go out
	// serial counts the requests posted, and freed those whose slots are free again.
	serial, freed uint64
	// msn counts the requests ever sent, and unacknowledged those that are over. Both outlast a reset.
	msn, unacknowledged uint64

	// epoch changes when the pair goes back or stops. What was on the wire then is ignored.
	epoch     uint32
	notBefore sim.Time // when the owner last changed the pair
	heard     sim.Time // when a packet was last answered or lost
	deadline  sim.Time // of the timer that is running
	rnrSince  sim.Time
	rnrWait   sim.Time // not 0 while the pair waits for the responder to be ready
	readyAt   sim.Time // not 0 if the responder's word that it is ready has overtaken its refusal

	fetching   int   // reads and atomics in flight
	rnrTimer   uint8 // of the latest reply
	retries    uint8
	rnrRetries uint8
	parked     bool // it waits for a receive, with no timer
	sawLoss    bool // something was lost in this epoch
	draining   bool // an event is due when all that was begun has completed
}

const noDeadline sim.Time = -1

// advance completes requests in order, and sends what may go.
func (q *qp) advance() {
	for {
		q.transmit()
		r := q.oldest
		if r == nil || r.verdict.kind == pending {
			break
		}
		q.actOnVerdict(r)
	}
	if r := q.oldest; r != nil && r.lost {
		q.awaitTimeout()
	} else if q.draining && (r == nil || !r.begun) {
		q.draining = false
		q.raise(verbs.EventSQDrained)
	}
}

// actOnVerdict acts on the verdict on the oldest request.
func (q *qp) actOnVerdict(r *request) {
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
		}
		q.complete(verbs.Success)
		q.renewRetries()
		q.deadline = noDeadline
		if reliable(q.service) && (!q.sawLoss || q.oldest == nil) {
			q.sawLoss, q.cause = false, ""
		}
	}
}

func (q *qp) transmit() {
	for r := q.unsent; r != nil && q.maySend(r); r = q.unsent {
		r.verdict = q.checkLocally(r)
		if r.verdict.kind == pending {
			r.verdict = q.emit(r)
		}
		if r.verdict.status != verbs.Success {
			return // it fails when it is the oldest, and nothing passes it
		}
		q.unsent = r.next
	}
}

// emit sends a request, whose local memory is in hand. It returns a verdict if there is one already.
func (q *qp) emit(r *request) verdict {
	n := q.node
	at := max(r.posted, q.notBefore, n.now())
	switch {
	case r.isLocal():
		return q.executeLocal(r)
	case q.service == verbs.UD:
		return q.emitDatagram(r, at)
	}
	mtu := q.attr.PathMTU.Bytes()
	if r.begun {
		n.counters.Resent++
	} else {
		r.begun, r.msn, r.psn = true, q.msn, q.attr.SQPSN
		q.attr.SQPSN = psnAfter(r.psn, r.length, mtu)
		q.msn = r.msn + 1
	}
	if q.to == nil {
		q.heard = n.now()
		q.setVerdict(r, lostTo(q.broken))
		return r.verdict
	}
	pk := q.newPacket(r, q.to, q.attr.DestQPN)
	pk.psn, pk.mtu, pk.unacknowledged = r.psn, mtu, q.unacknowledged
	pk.fetching = q.fetching
	pk.endlessRNR = q.attr.RNRRetry == endlessRNR
	if r.fetches() {
		q.fetching++
	} else if fault := q.load(pk); fault != nil {
		n.discard(pk)
		return failed(verbs.LocProtErr, fault.cause())
	}
	n.send(pk, at)
	return verdict{}
}

func (q *qp) ticketOf(r *request) ticket {
	return ticket{sender: q, request: r, serial: r.serial, epoch: q.epoch, msn: r.msn}
}

func (q *qp) newPacket(r *request, to *port, destQPN uint32) *packet {
	return q.node.newPacket(q.ticketOf(r), &header{
		operation: r.operation, from: q.from, to: to, service: q.service, srcQPN: q.num, destQPN: destQPN, pkey: q.pkey(), library: q.context.library,
	})
}

func (q *qp) maySend(r *request) bool {
	switch {
	case q.rnrWait != 0 || r.verdict.kind != pending || q.attr.State == verbs.QPSQD && !r.begun:
		return false
	case r.flags&verbs.SendFence != 0:
		return q.fetching == 0
	}
	return !r.fetches() || q.fetching < max(int(q.attr.MaxRdAtomic), 1)
}

// checkLocally makes the checks that the adapter makes before it sends a request.
func (q *qp) checkLocally(r *request) verdict {
	switch {
	case q.service == verbs.UD && r.opcode != verbs.OpSend && r.opcode != verbs.OpSendImm:
		return failed(verbs.LocQPOpErr, fmt.Sprint("a datagram pair has no operation ", r.opcode))
	case q.service == verbs.UD && r.ah == nil:
		return failed(verbs.LocQPOpErr, "the address handle is missing, closed or another domain's")
	case r.length > maxMessage:
		return failed(verbs.LocLenErr, "a message has at most 1 GiB")
	case q.service == verbs.UD && int(r.length) > q.from.mtu().Bytes():
		return failed(verbs.LocLenErr, fmt.Sprintf("a datagram of %d bytes exceeds the MTU of %d", r.length, q.from.mtu().Bytes()))
	case r.atomic() && r.length != atomicSize:
		return failed(verbs.LocLenErr, fmt.Sprintf("an atomic's result has 8 bytes, not %d", r.length))
	case r.fetches():
		return verdict{} // its memory is checked when the reply comes
	}
	var why string
	q.node.from, why = q.local(q.node.from, r)
	if why != "" {
		return failed(verbs.LocProtErr, why)
	}
	return verdict{}
}

// psnAfter returns the sequence number that follows those of a message.
func psnAfter(psn, length uint32, mtu int) uint32 {
	packets := max((length+uint32(mtu)-1)/uint32(mtu), 1)
	return (psn + packets) & psnMask
}

func (q *qp) takeOldest() *request {
	r := q.oldest
	q.oldest = r.next
	if q.unsent == r {
		q.unsent = r.next
	}
	if r.begun {
		q.unacknowledged = r.msn + 1
	}
	return r
}

// complete ends the oldest request.
func (q *qp) complete(status verbs.Status) {
	r := q.takeOldest()
	if status != verbs.Success || r.signalled() {
		opcode := [...]verbs.WCOpcode{
			verbs.OpWrite: verbs.WCWrite, verbs.OpWriteImm: verbs.WCWrite, verbs.OpSend: verbs.WCSend, verbs.OpSendImm: verbs.WCSend,
			verbs.OpRead: verbs.WCRead, verbs.OpCompareSwap: verbs.WCCompareSwap, verbs.OpFetchAdd: verbs.WCFetchAdd,
			verbs.OpLocalInv: verbs.WCLocalInv, verbs.OpBindMW: verbs.WCBindMW, verbs.OpSendInv: verbs.WCSend,
		}[r.opcode]
		wc := verbs.WC{ID: r.id, Status: status, Opcode: opcode, ByteLen: r.length, QPNum: q.num}
		q.sendCQ.add(cqe{WC: wc, pair: q, frees: r.serial})
	}
	q.node.requests.Put(r)
}

// fail ends the oldest request with an error, and stops the pair.
func (q *qp) fail(status verbs.Status, cause string) {
	q.complete(status)
	if reliable(q.service) {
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
