//go:build verbs && cgo && linux

package ibv

// #include "extended.h"
import "C"

import (
	"encoding/binary"
	"errors"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
)

type channel struct {
	context *context
	c       *C.struct_ibv_comp_channel
}

func (c *context) CreateChannel() (verbs.Channel, error) {
	if c.c == nil {
		return nil, closed("ibv_create_comp_channel")
	}
	made, err := C.call_ibv_create_comp_channel(c.api, c.c)
	if made == nil {
		return nil, failure("ibv_create_comp_channel", err)
	}
	h := &channel{context: c, c: made}
	if err := unix.SetNonblock(int(made.fd), true); err != nil {
		return nil, errors.Join(failure("fcntl", err), h.Close())
	}
	return h, nil
}

func (h *channel) Next() (verbs.CQ, bool) {
	if h.c == nil {
		return nil, false
	}
	queue := h.context.owners[unsafe.Pointer(C.next_cq_event(h.context.api, h.c))].CQ
	return queue, queue != nil
}

func (h *channel) Wait(limit time.Duration) error {
	if h.c == nil {
		return closed("ppoll")
	}
	fds := [1]unix.PollFd{{Fd: int32(h.c.fd), Events: unix.POLLIN}}
	timeout := unix.NsecToTimespec(max(limit, 0).Nanoseconds())
	if _, err := unix.Ppoll(fds[:], &timeout, nil); err != nil && !errors.Is(err, syscall.EINTR) {
		return failure("ppoll", err)
	}
	return nil
}

func (h *channel) Close() error {
	return destroy("ibv_destroy_comp_channel", &h.c, func(c *C.struct_ibv_comp_channel) C.int {
		return C.call_ibv_destroy_comp_channel(h.context.api, c)
	})
}

type cq struct {
	context *context
	c       *C.struct_ibv_cq
	size    int
	stamped bool
}

func (c *context) CreateCQ(entries int, on verbs.Channel, vector int) (verbs.CQ, error) {
	return c.createCQ(entries, on, vector, false)
}

func (c *context) CreateTimestampCQ(entries int, on verbs.Channel, vector int) (verbs.CQ, error) {
	return c.createCQ(entries, on, vector, true)
}

func (c *context) createCQ(entries int, on verbs.Channel, vector int, stamped bool) (verbs.CQ, error) {
	if c.c == nil {
		return nil, closed("ibv_create_cq")
	}
	var events *C.struct_ibv_comp_channel
	if on != nil {
		h, ok := on.(*channel)
		if !ok || h.c == nil {
			return nil, foreign("ibv_create_cq", "channel")
		}
		events = h.c
	}
	var (
		made *C.struct_ibv_cq
		err  error
	)
	if stamped {
		init := &C.struct_ibv_cq_init_attr_ex{
			cqe: C.uint32_t(entries), channel: events, comp_vector: C.uint32_t(vector),
			wc_flags: C.IBV_WC_STANDARD_FLAGS | C.IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
		}
		var extended *C.struct_ibv_cq_ex
		extended, err = C.ibv_create_cq_ex(c.c, init)
		made = C.ibv_cq_ex_to_cq(extended)
	} else {
		made, err = C.call_ibv_create_cq(c.api, c.c, C.int(entries), nil, events, C.int(vector))
	}
	if made == nil {
		return nil, lockFailure("ibv_create_cq", err)
	}
	q := &cq{context: c, c: made, size: int(made.cqe), stamped: stamped}
	c.owners[unsafe.Pointer(made)] = verbs.AsyncEvent{CQ: q}
	return q, nil
}

func (q *cq) Size() int { return q.size }

func (q *cq) Resize(entries int) error {
	if q.c == nil {
		return closed("ibv_resize_cq")
	}
	err := status("ibv_resize_cq", C.call_ibv_resize_cq(q.context.api, q.c, C.int(entries)))
	q.size = int(q.c.cqe)
	return err
}

func (q *cq) Poll(into []verbs.WC) (int, error) {
	if q.c == nil {
		return 0, closed("ibv_poll_cq")
	}
	if len(into) == 0 {
		return 0, nil
	}
	polled := q.context.completions.take(len(into))
	var n C.int
	if q.stamped {
		n = C.poll_stamped(q.c, &polled[0], &q.context.timestamp.take(1)[0])
	} else {
		n = C.ibv_poll_cq(q.c, C.int(len(into)), &polled[0])
	}
	if n < 0 {
		return 0, &verbs.Error{Op: "ibv_poll_cq", Errno: syscall.EIO}
	}
	for i := range n {
		into[i] = completionFromC(&polled[i])
	}
	if q.stamped && n > 0 {
		into[0].Timestamp = uint64(q.context.timestamp[0])
	}
	return int(n), nil
}

func completionFromC(w *C.struct_ibv_wc) verbs.WC {
	wc := verbs.WC{
		ID: uint64(w.wr_id), Status: verbs.Status(w.status), Opcode: verbs.WCOpcode(w.opcode),
		Flags: verbs.WCFlags(w.wc_flags), ByteLen: uint32(w.byte_len), Imm: binary.BigEndian.Uint32(w.anon0[:]),
		QPNum: uint32(w.qp_num), SrcQP: uint32(w.src_qp), SLID: uint16(w.slid), SL: uint8(w.sl),
	}
	if wc.Flags&verbs.WCWithInv != 0 {
		wc.Imm = binary.NativeEndian.Uint32(w.anon0[:])
	}
	return wc
}

func (q *cq) Notify(solicitedOnly bool) error {
	if q.c == nil {
		return closed("ibv_req_notify_cq")
	}
	return status("ibv_req_notify_cq", C.ibv_req_notify_cq(q.c, C.int(flag(solicitedOnly))))
}

func (q *cq) Close() error {
	return destroy("ibv_destroy_cq", &q.c, func(c *C.struct_ibv_cq) C.int {
		return q.context.forget(unsafe.Pointer(c), C.call_ibv_destroy_cq(q.context.api, c))
	})
}
