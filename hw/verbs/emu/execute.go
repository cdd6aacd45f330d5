package emu

import (
	"encoding/binary"
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
)

// snapshotLimit is the largest read whose data is taken when the request arrives. A larger
// one is copied once, when its reply arrives, as hardware too reads it while it sends.
const snapshotLimit = 256

// execute carries out one of q's requests at its responder.
func (q *qp) execute(peer *qp, r *request) outcome {
	if ours, theirs := q.attr.PathMTU.Bytes(), peer.attr.PathMTU.Bytes(); ours != theirs && int(r.length) > min(ours, theirs) {
		cause := fmt.Sprintf("the path MTU is %d at %v and %d at %v", ours, q, theirs, peer)
		if r.fetches() {
			return outcome{verdict: failed(verbs.BadRespErr, cause)}
		}
		return fatal(verbs.RemInvReqErr, verbs.EventQPReqErr, cause)
	}
	if r.fetches() {
		return q.fetch(peer, r)
	}
	f := q.fabric
	var (
		used receive
		why  string
	)
	if r.opcode != verbs.OpWrite {
		var ready bool
		if used, ready = peer.nextReceive(f.now()); !ready {
			if f.counters.NotReady++; peer.context.device.iwarp {
				return fatal(verbs.RemOpErr, verbs.EventQPFatal, q.starvedCause()+", which ends an iWARP connection")
			}
			return outcome{verdict: verdict{kind: notReady}}
		}
	}
	if f.from, why = q.local(f.from, r); why != "" {
		return outcome{verdict: failed(verbs.LocProtErr, why)}
	}
	wc := verbs.WC{Opcode: verbs.WCRecv, ByteLen: r.length}
	var o outcome
	if r.isSend() {
		o, wc.Status = peer.takeSend(used, r.length)
	} else {
		o, wc.Opcode = peer.takeWrite(r), verbs.WCRecvWriteImm
		if r.hasImm() && o.event == verbs.EventQPAccessErr {
			wc.Status, o.event = verbs.LocAccessErr, noEvent
		}
	}
	if r.hasImm() {
		wc.Flags, wc.Imm = verbs.WCWithImm, r.imm
	}
	if r.opcode != verbs.OpWrite && (o == done() || wc.Status != verbs.Success) {
		peer.completeReceive(used, wc, r.flags&verbs.SendSolicited != 0)
	}
	return o
}

// takeSend copies the payload in hand into a receive, and returns that one's status too.
func (q *qp) takeSend(used receive, length uint32) (outcome, verbs.Status) {
	if room := lengthOf(used.spans); uint64(length) > room {
		cause := fmt.Sprintf("a message of %d bytes met a receive of %d at %v", length, room, q)
		return fatal(verbs.RemInvReqErr, noEvent, cause), verbs.LocLenErr
	}
	f := q.fabric
	var why string
	if f.to, why = q.receives.pd.findAll(f.to[:0], used.spans, length, verbs.AccessLocalWrite); why == "" {
		fault := f.move()
		if fault == nil {
			return done(), verbs.Success
		}
		if fault.writing && fault.gone() {
			return unanswered(fault), verbs.Success
		}
		if why = fault.cause(); !fault.writing {
			return outcome{verdict: failed(verbs.LocProtErr, why)}, verbs.Success
		}
	}
	return fatal(verbs.RemOpErr, noEvent, fmt.Sprintf("a receive of %v: %s", q, why)), verbs.LocProtErr
}

// target returns the memory that a peer's request names. An empty one needs no key.
func (q *qp) target(r *request, right verbs.Access) (piece, outcome) {
	if q.attr.Access&right == 0 {
		return piece{}, fatal(verbs.RemInvReqErr, verbs.EventQPReqErr, fmt.Sprintf("%v does not allow %s", q, rightName(right)))
	}
	if r.length == 0 {
		return piece{}, done()
	}
	found, why := q.pd.find(r.remote, right)
	if why != "" {
		return piece{}, q.denied(why)
	}
	return found, done()
}

func (q *qp) denied(why string) outcome {
	return fatal(verbs.RemAccessErr, verbs.EventQPAccessErr, fmt.Sprintf("at %v, %s", q, why))
}

// takeWrite copies the payload in hand to where a request says.
func (q *qp) takeWrite(r *request) outcome {
	target, o := q.target(r, verbs.AccessRemoteWrite)
	if o.fatal {
		return o
	}
	f := q.fabric
	f.to = append(f.to[:0], target)
	switch fault := f.move(); {
	case fault == nil:
		q.context.library.notify(Notice{})
		return o
	case fault.writing:
		return q.unreachable(fault)
	default:
		return outcome{verdict: failed(verbs.LocProtErr, fault.cause())}
	}
}

// fetch carries out one of q's reads or atomics at its responder.
func (q *qp) fetch(peer *qp, r *request) outcome {
	right := verbs.AccessRemoteRead
	if r.atomic() {
		right = verbs.AccessRemoteAtomic
	}
	if most := int(peer.attr.MaxDestRdAtomic); q.served >= most {
		return fatal(verbs.RemInvReqErr, verbs.EventQPAccessErr, fmt.Sprintf("more reads and atomics are in flight than max_dest_rd_atomic of %v, which is %d", peer, most))
	}
	if r.atomic() && r.remote.Addr%8 != 0 {
		return fatal(verbs.RemInvReqErr, verbs.EventQPAccessErr, "an atomic's target is not aligned to 8 bytes")
	}
	target, o := peer.target(r, right)
	if o.fatal || r.length > snapshotLimit {
		return o
	}
	f := q.fabric
	fault := f.movePiece(pieceOf(resize(&r.data, int(r.length))), target)
	if fault == nil && r.atomic() {
		switch old := binary.NativeEndian.Uint64(r.data); {
		case r.opcode == verbs.OpFetchAdd:
			fault = peer.store(target, old+r.compareAdd)
		case old == r.compareAdd:
			fault = peer.store(target, r.swap)
		}
	}
	if fault != nil {
		return peer.unreachable(fault)
	}
	return o
}

func (q *qp) store(target piece, value uint64) *copyFault {
	f := q.fabric
	word := resize(&f.bounce, 8)
	binary.NativeEndian.PutUint64(word, value)
	defer q.context.library.notify(Notice{})
	return f.movePiece(target, pieceOf(word))
}
