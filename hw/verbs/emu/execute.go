package emu

import (
	"encoding/binary"
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
)

const atomicSize = 8

// execute carries out a peer's request.
func (q *qp) execute(pk *packet) outcome {
	if ours := q.attr.PathMTU.Bytes(); ours != pk.mtu && int(pk.length) > min(ours, pk.mtu) {
		cause := fmt.Sprintf("the path MTU is %d at %s and %d at %v", pk.mtu, pk.requester(), ours, q)
		if pk.fetches() {
			return outcome{verdict: failed(verbs.BadRespErr, cause)}
		}
		return fatal(verbs.RemInvReqErr, verbs.EventQPReqErr, cause)
	}
	if q.service == verbs.XRCRecv {
		s := q.domain.queues[pk.srqn]
		if s == nil {
			return fatal(verbs.RemInvReqErr, verbs.EventQPReqErr, fmt.Sprintf("the XRC domain of %v has no SRQ %#x", q, pk.srqn))
		}
		q.sink = sink{pd: s.pd, cq: s.cq, receives: &s.receiveQueue, srq: s}
	}
	if pk.fetches() {
		return q.fetch(pk)
	}
	switch v := pk.cutShort(q.node); v.kind {
	case pending:
	case lost:
		return unanswered(v.cause)
	default:
		return outcome{verdict: failed(verbs.LocProtErr, v.cause)}
	}
	if pk.opcode == verbs.OpWrite {
		return q.takeWrite(pk)
	}
	used, posted := q.nextReceive()
	if !posted {
		return q.lackReceive(pk)
	}
	wc := verbs.WC{Opcode: verbs.WCRecv, ByteLen: pk.length}
	var o outcome
	if pk.isSend() {
		o, wc.Status = q.takeSend(pk, used, pk.length)
	} else {
		o = q.takeWrite(pk)
		wc.Opcode = verbs.WCRecvWriteImm
		if o.event == verbs.EventQPAccessErr {
			wc.Status, o.event = verbs.LocAccessErr, noEvent
		}
	}
	if pk.opcode == verbs.OpSendInv && o == done() {
		wc.Flags, wc.Imm = verbs.WCWithInv, pk.remote.LKey
		if why := q.invalidate(q.sink.pd, pk.remote.LKey); why != "" {
			// No NAK tells of this, so the requester runs out of retries.
			o = outcome{verdict: lostTo(fmt.Sprintf("at %v, %s", q, why)), fatal: true, event: noEvent}
			wc.Status = verbs.MWBindErr
		}
	}
	if pk.hasImm() {
		wc.Flags, wc.Imm = verbs.WCWithImm, pk.imm
	}
	if o == done() || wc.Status != verbs.Success {
		q.completeReceive(used, wc, pk.solicited())
	}
	return o
}

// executeUnreliably is execute on UC, where the requester learns only of its own faults, and
// the responder drops what it cannot take unless a receive has failed.
func (q *qp) executeUnreliably(pk *packet) outcome {
	if pk.kind == lost {
		return unanswered(pk.cause)
	}
	o := q.execute(pk)
	switch {
	case o == done():
		q.observe(pk)
	case o.kind == notReady:
		return unanswered(noReceiveCause(pk.destQPN, pk.to))
	case o.fatal:
		o.kind, o.fatal = lost, o.event == noEvent
	}
	return o
}

// recipient returns the process that the request in hand is for.
func (q *qp) recipient() *Library { return q.sink.pd.context.library }

func (q *qp) lackReceive(pk *packet) outcome {
	q.node.counters.NotReady++
	if q.context.device.iwarp {
		return fatal(verbs.RemOpErr, verbs.EventQPFatal, noReceiveCause(pk.destQPN, pk.to)+", which ends an iWARP connection")
	}
	return outcome{verdict: verdict{kind: notReady}}
}

// takeSend copies a payload of that length into a receive, and returns that one's status too.
func (q *qp) takeSend(pk *packet, used receive, length uint32) (outcome, verbs.Status) {
	if room := lengthOf(used.spans); uint64(length) > room {
		cause := fmt.Sprintf("a message of %d bytes met a receive of %d at %v", length, room, q)
		return fatal(verbs.RemInvReqErr, noEvent, cause), verbs.LocLenErr
	}
	n := q.node
	var why string
	n.to, why = q.sink.receives.pd.findAll(n.to[:0], used.spans, length, verbs.AccessLocalWrite)
	if why == "" {
		switch fault := q.scatter(pk); {
		case fault == nil:
			return done(), verbs.Success
		case !fault.writing:
			return outcome{verdict: failed(verbs.LocProtErr, fault.cause())}, verbs.Success
		case fault.gone():
			return unanswered(fault.cause()), verbs.Success
		default:
			why = fault.cause()
		}
	}
	return fatal(verbs.RemOpErr, noEvent, fmt.Sprintf("a receive of %v: %s", q, why)), verbs.LocProtErr
}

// scatter copies a payload to the pieces in hand.
func (q *qp) scatter(pk *packet) *copyFault {
	q.recipient().checkBeforeWrite(pk.library, q.node.to)
	return pk.copyOut(q.node)
}

// target returns the memory that a peer's request names. An empty one needs no key.
func (q *qp) target(pk *packet, right verbs.Access) (piece, outcome) {
	if q.attr.Access&right == 0 {
		return piece{}, fatal(verbs.RemInvReqErr, verbs.EventQPReqErr, fmt.Sprintf("%v does not allow %s", q, rightName(right)))
	}
	if pk.length == 0 {
		return piece{}, done()
	}
	found, why := q.findRemote(pk.remote, right)
	if why != "" {
		return piece{}, q.denied(why)
	}
	return found, done()
}

func (q *qp) denied(why string) outcome {
	return fatal(verbs.RemAccessErr, verbs.EventQPAccessErr, fmt.Sprintf("at %v, %s", q, why))
}

// unreachable is the outcome of a request whose target in q's memory could not be reached.
func (q *qp) unreachable(fault *copyFault) outcome {
	if fault.gone() {
		return unanswered(fault.cause())
	}
	return q.denied(fault.cause())
}

// takeWrite copies a payload to where its request says.
func (q *qp) takeWrite(pk *packet) outcome {
	target, o := q.target(pk, verbs.AccessRemoteWrite)
	if o.fatal {
		return o
	}
	n := q.node
	n.to = append(n.to[:0], target)
	switch fault := q.scatter(pk); {
	case fault == nil:
		q.recipient().notify(Notice{})
		return o
	case fault.writing:
		return q.unreachable(fault)
	default:
		return outcome{verdict: failed(verbs.LocProtErr, fault.cause())}
	}
}

// fetch carries out a read or an atomic, and makes what it finds the packet's payload.
func (q *qp) fetch(pk *packet) outcome {
	right := verbs.AccessRemoteRead
	if pk.atomic() {
		right = verbs.AccessRemoteAtomic
	}
	if most := int(q.attr.MaxDestRdAtomic); pk.fetching >= most {
		return fatal(verbs.RemInvReqErr, verbs.EventQPAccessErr, fmt.Sprintf("more reads and atomics are in flight than max_dest_rd_atomic of %v, which is %d", q, most))
	}
	if pk.atomic() && pk.remote.Addr%atomicSize != 0 {
		return fatal(verbs.RemInvReqErr, verbs.EventQPAccessErr, "an atomic's target is not aligned to 8 bytes")
	}
	target, o := q.target(pk, right)
	if o.fatal {
		return o
	}
	q.node.from = append(q.node.from[:0], target)
	fault := q.load(pk)
	if fault == nil && pk.atomic() {
		switch old := binary.NativeEndian.Uint64(pk.data); {
		case pk.opcode == verbs.OpFetchAdd:
			fault = q.store(pk, target, old+pk.compareAdd)
		case old == pk.compareAdd:
			fault = q.store(pk, target, pk.swap)
		}
	}
	if fault != nil {
		return q.unreachable(fault)
	}
	return o
}

func (q *qp) store(pk *packet, target piece, value uint64) *copyFault {
	n := q.node
	n.to = append(n.to[:0], target)
	q.recipient().checkBeforeWrite(pk.library, n.to)
	word := resize(&n.bounce, atomicSize)
	binary.NativeEndian.PutUint64(word, value)
	defer q.recipient().notify(Notice{})
	return n.movePiece(target, pieceOf(word))
}

func (q *qp) observe(pk *packet) {
	if tell := q.node.fabric.Observe; tell != nil {
		tell(Delivery{From: pk.library, To: q.recipient(), Opcode: pk.opcode, Bytes: int64(pk.length)})
	}
}
