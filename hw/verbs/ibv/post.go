//go:build verbs && cgo && linux

package ibv

// #include "api.h"
import "C"

import (
	"encoding/binary"
	"unsafe"

	"github.com/simrun/simrun/hw/verbs"
)

// staging is C's own memory in which a batch is laid out, so that C sees no Go pointer.
type staging struct {
	sends       scratch[C.struct_ibv_send_wr]
	receives    scratch[C.struct_ibv_recv_wr]
	spans       scratch[verbs.SGE] // laid out as struct ibv_sge
	inline      scratch[byte]
	completions scratch[C.struct_ibv_wc]
	timestamp   scratch[C.uint64_t]
}

func (s *staging) release() {
	s.sends.release()
	s.receives.release()
	s.spans.release()
	s.inline.release()
	s.completions.release()
	s.timestamp.release()
}

type scratch[T any] []T

// take returns room for at least n values and one more, so that it is never empty.
func (s *scratch[T]) take(n int) []T {
	if n >= len(*s) {
		s.release()
		room, size := 2*n+16, int(unsafe.Sizeof(*new(T)))
		block := C.malloc(C.size_t(room * size))
		clear(unsafe.Slice((*byte)(block), room*size)) // the collector must not meet stray pointers
		*s = unsafe.Slice((*T)(block), room)
	}
	return *s
}

func (s *scratch[T]) release() {
	C.free(unsafe.Pointer(unsafe.SliceData(*s)))
	*s = nil
}

// The members of the union in struct ibv_send_wr.
type (
	rdmaTarget struct {
		addr uint64
		rkey uint32
	}
	atomicTarget struct {
		addr, compareAdd, swap uint64
		rkey                   uint32
	}
	datagramTarget struct {
		ah        uintptr
		qpn, qkey uint32
	}
)

func (q *qp) PostSend(wrs []verbs.SendWR) (int, error) {
	const op = "ibv_post_send"
	if q.c == nil {
		return 0, closed(op)
	}
	var refused error
	spanCount, inlineBytes := 0, 0
	for i := range wrs {
		if lack := q.lacks(&wrs[i]); lack != "" {
			wrs, refused = wrs[:i], foreign(op, lack)
			break
		}
		spanCount += len(wrs[i].SGEs) + 1
		inlineBytes += len(wrs[i].Inline)
	}
	if len(wrs) == 0 {
		return 0, refused
	}
	s := &q.context.staging
	chain := s.sends.take(len(wrs))
	spans := s.spans.take(spanCount)
	inline := s.inline.take(inlineBytes)
	for i := range wrs {
		w, c := &wrs[i], &chain[i]
		count := 0
		if w.Flags&verbs.SendInline == 0 {
			count = copy(spans, w.SGEs)
		} else if len(w.Inline) > 0 {
			count = 1
			spans[0] = verbs.SGE{Addr: verbs.Address(inline), Length: uint32(len(w.Inline))}
			inline = inline[copy(inline, w.Inline):]
		}
		c.wr_id = C.uint64_t(w.ID)
		c.opcode = uint32(w.Opcode)
		c.send_flags = C.uint(w.Flags)
		c.next = &chain[i+1]
		c.sg_list = (*C.struct_ibv_sge)(unsafe.Pointer(&spans[0]))
		c.num_sge = C.int(count)
		spans = spans[count:]
		q.setTarget(c, w)
	}
	chain[len(wrs)-1].next = nil
	outcome := C.post_send(q.c, &chain[0], C.int(len(wrs)))
	if outcome.error != 0 {
		refused = status(op, outcome.error)
	}
	for i := range outcome.taken {
		if w := &wrs[i]; w.Opcode == verbs.OpBindMW {
			window := w.Bind.MW.(*mw)
			window.key = window.keyFor(w.RKey)
		}
	}
	return int(outcome.taken), refused
}

// lacks names what a request needs and does not have. A provider would follow the null pointer.
func (q *qp) lacks(w *verbs.SendWR) string {
	if h, _ := w.AH.(*ah); q.service == verbs.UD && (h == nil || h.c == nil) {
		return "address handle"
	}
	if w.Opcode == verbs.OpBindMW {
		if window, _ := bindToC(&w.Bind); window == nil {
			return "window or region"
		}
	}
	return ""
}

func (q *qp) setTarget(c *C.struct_ibv_send_wr, w *verbs.SendWR) {
	binary.BigEndian.PutUint32(c.anon0[:], w.Imm)
	binary.NativeEndian.PutUint32(c.qp_type[:], w.RemoteSRQN)
	switch target := unsafe.Pointer(&c.wr); {
	case w.Opcode == verbs.OpBindMW:
		setBind(c, w)
	case w.Opcode == verbs.OpLocalInv || w.Opcode == verbs.OpSendInv:
		binary.NativeEndian.PutUint32(c.anon0[:], w.RKey)
	case q.service == verbs.UD:
		*(*datagramTarget)(target) = datagramTarget{uintptr(unsafe.Pointer(w.AH.(*ah).c)), w.RemoteQPN, w.RemoteQKey}
	case w.Opcode == verbs.OpCompareSwap || w.Opcode == verbs.OpFetchAdd:
		*(*atomicTarget)(target) = atomicTarget{w.RemoteAddr, w.CompareAdd, w.Swap, w.RKey}
	default:
		*(*rdmaTarget)(target) = rdmaTarget{w.RemoteAddr, w.RKey}
	}
}

func (q *qp) PostRecv(wrs []verbs.RecvWR) (int, error) {
	if q.c == nil {
		return 0, closed("ibv_post_recv")
	}
	return q.context.postRecv("ibv_post_recv", q.c, nil, wrs)
}

func (s *staging) postRecv(op string, pair *C.struct_ibv_qp, shared *C.struct_ibv_srq, wrs []verbs.RecvWR) (int, error) {
	if len(wrs) == 0 {
		return 0, nil
	}
	spanCount := 0
	for i := range wrs {
		spanCount += len(wrs[i].SGEs)
	}
	chain, spans := s.receives.take(len(wrs)), s.spans.take(spanCount)
	for i := range wrs {
		c, count := &chain[i], copy(spans, wrs[i].SGEs)
		c.wr_id = C.uint64_t(wrs[i].ID)
		c.next = &chain[i+1]
		c.sg_list, c.num_sge = (*C.struct_ibv_sge)(unsafe.Pointer(&spans[0])), C.int(count)
		spans = spans[count:]
	}
	chain[len(wrs)-1].next = nil
	outcome := C.post_recv(pair, shared, &chain[0], C.int(len(wrs)))
	return int(outcome.taken), status(op, outcome.error)
}
