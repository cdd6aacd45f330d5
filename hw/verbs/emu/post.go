package emu

import (
	"fmt"
	"syscall"

	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// request is a posted send, from its post until it is acknowledged or flushed.
type request struct {
	next   *request
	id     uint64
	serial uint64 // its place among the pair's sends, from 1
	operation
	spans    []verbs.SGE
	data     []byte // if it is inline
	ah       *ah
	destQPN  uint32
	bind     verbs.Bind
	executed bool // the bind or invalidation has been done

	begun bool // it has been sent, so msn and psn are set
	msn   uint64
	psn   uint32
	attempt
}

// operation is the part of a request that goes into its packet.
type operation struct {
	posted           sim.Time
	opcode           verbs.Opcode
	flags            verbs.SendFlags
	length, imm      uint32
	qkey, srqn       uint32
	remote           verbs.SGE
	compareAdd, swap uint64
}

// attempt is what has become of a request since it was last sent.
type attempt struct {
	lost    bool // it or its reply
	verdict verdict
}

// fetches reports whether the reply carries data.
func (o *operation) fetches() bool { return o.opcode == verbs.OpRead || o.atomic() }

func (o *operation) atomic() bool {
	return o.opcode == verbs.OpCompareSwap || o.opcode == verbs.OpFetchAdd
}

func (o *operation) hasImm() bool { return o.opcode == verbs.OpSendImm || o.opcode == verbs.OpWriteImm }

func (o *operation) isSend() bool {
	return o.opcode == verbs.OpSend || o.opcode == verbs.OpSendImm || o.opcode == verbs.OpSendInv
}

// isLocal reports whether the request changes a window, and sends nothing.
func (o *operation) isLocal() bool { return o.opcode == verbs.OpBindMW || o.opcode == verbs.OpLocalInv }

func (o *operation) inline() bool    { return o.flags&verbs.SendInline != 0 }
func (o *operation) signalled() bool { return o.flags&verbs.SendSignaled != 0 }
func (o *operation) solicited() bool { return o.flags&verbs.SendSolicited != 0 }

func (q *qp) PostSend(wrs []verbs.SendWR) (n int, err error) {
	const op = "ibv_post_send"
	if q.closed() {
		return 0, errClosed(op)
	}
	for ; n < len(wrs); n++ {
		if errno, cause := q.validate(&wrs[n]); errno != 0 {
			err = &verbs.Error{Op: op, Errno: errno, Cause: cause}
			break
		}
		q.enqueue(&wrs[n])
	}
	if q.attr.State >= verbs.QPSQE {
		q.flushSends()
	} else {
		q.advance()
	}
	return n, err
}

// validate makes the checks that a provider makes before the adapter sees a request.
func (q *qp) validate(wr *verbs.SendWR) (syscall.Errno, string) {
	inline, kind := wr.Flags&verbs.SendInline != 0, operation{opcode: wr.Opcode}
	switch {
	case q.attr.State < verbs.QPRTS:
		return syscall.EINVAL, fmt.Sprint("the pair is in ", q.attr.State)
	case wr.Opcode < 0 || wr.Opcode > verbs.OpSendInv || q.service == verbs.UC && kind.fetches():
		return syscall.EINVAL, fmt.Sprint("the pair has no operation ", wr.Opcode)
	case q.context.device.iwarp && (kind.atomic() || kind.hasImm()):
		return syscall.EINVAL, fmt.Sprint("iWARP has no operation ", wr.Opcode)
	case kind.isLocal():
	case inline && kind.fetches():
		return syscall.EINVAL, fmt.Sprint(wr.Opcode, " cannot be inline")
	case inline && len(wr.Inline) > q.granted.MaxInlineData:
		return syscall.EINVAL, fmt.Sprintf("%d inline bytes, and the pair takes %d", len(wr.Inline), q.granted.MaxInlineData)
	case !inline && len(wr.SGEs) > q.granted.MaxSendSGE:
		return syscall.EINVAL, fmt.Sprintf("%d elements, and the pair takes %d", len(wr.SGEs), q.granted.MaxSendSGE)
	}
	if q.serial-q.freed >= uint64(q.granted.MaxSendWR) {
		return syscall.ENOMEM, "the send queue is full; only polling a send's completion frees slots"
	}
	return 0, ""
}

func (q *qp) enqueue(wr *verbs.SendWR) {
	l := q.context.library
	l.now()
	q.serial++
	r := q.node.requests.Get()
	*r = request{
		id: wr.ID, serial: q.serial, spans: r.spans[:0], data: r.data[:0],
		operation: operation{opcode: wr.Opcode, flags: wr.Flags, imm: wr.Imm, srqn: wr.RemoteSRQN, compareAdd: wr.CompareAdd, swap: wr.Swap},
	}
	switch {
	case r.isLocal():
		r.bind = wr.Bind
	case r.inline():
		r.length = uint32(copy(resize(&r.data, len(wr.Inline)), wr.Inline))
	default:
		r.length = uint32(min(lengthOf(wr.SGEs), maxMessage+1))
		r.spans = append(r.spans, wr.SGEs...)
	}
	sent := int64(r.length)
	if r.fetches() {
		sent = 0
	}
	r.posted = l.owner.Core.Doorbell(max(sent-messaging.HeaderSize, 0))
	r.remote = verbs.SGE{Addr: wr.RemoteAddr, Length: r.length, LKey: wr.RKey}
	if h, ok := wr.AH.(*ah); ok && !h.closed && h.pd == q.pd {
		r.ah, r.destQPN, r.qkey = h, wr.RemoteQPN, wr.RemoteQKey
	}
	if w, ok := wr.Bind.MW.(*mw); ok && wr.Opcode == verbs.OpBindMW {
		w.postedKey = w.keyFor(wr.RKey)
	}
	q.watch(r)
	if q.signalAll {
		r.flags |= verbs.SendSignaled
	}
	if q.oldest == nil {
		q.oldest = r
	} else {
		q.newest.next = r
	}
	q.newest = r
	if q.unsent == nil {
		q.unsent = r
	}
}

// local lists the requester's side of a request's memory, or says why it may not be used.
func (q *qp) local(into []piece, r *request) ([]piece, string) {
	switch {
	case r.inline():
		return append(into[:0], pieceOf(r.data)), ""
	case r.fetches():
		return q.pd.findAll(into[:0], r.spans, r.length, verbs.AccessLocalWrite)
	}
	return q.pd.findAll(into[:0], r.spans, r.length, 0)
}
