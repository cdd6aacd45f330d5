//go:build psm2 && cgo

package psm2

// #include "bridge.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
)

type queue struct {
	handle C.psm2_mq_t // nil once closed
	peers  []C.uintptr_t
	slots  []*request // the library knows a request by its index here
	free   []C.uint32_t
}

type request struct {
	handle  C.uintptr_t // 0 while the slot is free
	id      host.RequestID
	receive bool
	peer    int
	room    int64
	pinner  runtime.Pinner
}

func wide(t host.Tag) C.bridge_tag {
	return C.bridge_tag{user: C.uint32_t(t.User), source: C.uint32_t(t.Source), context: C.uint32_t(t.Context)}
}

func envelope(e C.bridge_event) host.Envelope {
	return host.Envelope{Tag: host.Tag{User: uint32(e.tag.user), Source: uint32(e.tag.source), Context: uint32(e.tag.context)}, Size: int64(e.size)}
}

// refusal says why buf cannot be posted.
func (q *queue) refusal(buf host.Buffer) C.psm2_error_t {
	switch {
	case q.handle == nil:
		return C.PSM2_EP_WAS_CLOSED
	case buf.Len() > hfi1.MaxMessage, buf.Len() > 0 && !buf.Carried():
		return C.PSM2_PARAM_ERR
	}
	return C.PSM2_OK
}

// take fills a slot, and pins buf for as long as the library holds it. The address is an integer,
// as cgo refuses a pointer into an object that holds other Go pointers, where a small payload may lie.
func (q *queue) take(id host.RequestID, peer int, buf host.Buffer) (C.uint32_t, *request, C.uintptr_t) {
	if len(q.free) == 0 {
		q.free = append(q.free, C.uint32_t(len(q.slots)))
		q.slots = append(q.slots, &request{})
	}
	slot := q.free[len(q.free)-1]
	q.free = q.free[:len(q.free)-1]
	r := q.slots[slot]
	r.id, r.peer, r.room = id, peer, buf.Len()
	data := unsafe.Pointer(unsafe.SliceData(buf.Bytes()))
	if data != nil {
		r.pinner.Pin(data)
	}
	return slot, r, C.uintptr_t(uintptr(data))
}

func (q *queue) release(slot C.uint32_t) {
	r := q.slots[slot]
	r.pinner.Unpin()
	r.handle, r.receive = 0, false
	q.free = append(q.free, slot)
}

func (q *queue) drop() {
	for _, r := range q.slots {
		r.pinner.Unpin()
	}
	*q = queue{}
}

func (q *queue) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	const call = "psm2_mq_isend2"
	if err := check(call, q.refusal(buf), to); err != nil {
		return false, err
	}
	if to < 0 || to >= len(q.peers) || q.peers[to] == 0 {
		return false, check(call, C.PSM2_EPID_UNREACHABLE, to)
	}
	var flags C.uint32_t
	if mode == host.Synchronous {
		flags = C.PSM2_MQ_FLAG_SENDSYNC
	}
	slot, r, data := q.take(id, to, buf)
	post := C.bridge_send(q.handle, q.peers[to], wide(tag), data, C.uint32_t(buf.Len()), flags, slot)
	if post.error != C.PSM2_OK || post.request == 0 {
		q.release(slot)
		return post.error == C.PSM2_OK, check(call, post.error, to)
	}
	r.handle = post.request
	return false, nil
}

func (q *queue) Recv(id host.RequestID, tag, mask host.Tag, buf host.Buffer) error {
	const call = "psm2_mq_irecv2"
	if err := check(call, q.refusal(buf), host.NoPeer); err != nil {
		return err
	}
	from := host.NoPeer
	if mask.Source == host.Exact().Source {
		from = int(tag.Source)
	}
	slot, r, data := q.take(id, from, buf)
	post := C.bridge_receive(q.handle, wide(tag), wide(mask), data, C.uint32_t(buf.Len()), slot)
	if post.error != C.PSM2_OK {
		q.release(slot)
		return check(call, post.error, from)
	}
	r.handle, r.receive = post.request, true
	return nil
}

func (q *queue) Probe(tag, mask host.Tag) (host.Envelope, bool) {
	if q.handle == nil {
		return host.Envelope{}, false
	}
	event := C.bridge_probe(q.handle, wide(tag), wide(mask))
	return envelope(event), event.error == C.PSM2_OK
}

func (q *queue) Cancel(id host.RequestID) bool {
	for slot, r := range q.slots {
		if r.receive && r.id == id && C.bridge_cancel(r.handle) == C.PSM2_OK {
			q.release(C.uint32_t(slot))
			return true
		}
	}
	return false
}

func (q *queue) Poll(c *host.Completion) (bool, error) {
	const call = "psm2_mq_ipeek2"
	if q.handle == nil {
		return false, check(call, C.PSM2_EP_WAS_CLOSED, host.NoPeer)
	}
	event := C.bridge_poll(q.handle)
	if event.error == C.PSM2_MQ_NO_COMPLETIONS {
		return false, nil
	}
	if event.error != C.PSM2_OK {
		return false, check(call, event.error, host.NoPeer)
	}
	r := q.slots[event.slot]
	*c = host.Completion{ID: r.id}
	if r.receive {
		c.Envelope, c.Room = envelope(event), r.room
	}
	if event.status == C.PSM2_MQ_TRUNCATION {
		// When a rendezvous finds its receive posted, the library forgets the sender's length.
		c.Size, event.status = max(c.Size, c.Room+1), C.PSM2_OK
	}
	err := check("psm2_mq_test2", event.status, r.peer)
	q.release(event.slot)
	return err == nil, err
}

func (q *queue) Waits() []host.Wait {
	var waits []host.Wait
	for _, r := range q.slots {
		switch {
		case r.receive:
			waits = append(waits, host.Wait{Peer: r.peer, What: "a message"})
		case r.handle != 0:
			waits = append(waits, host.Wait{Peer: r.peer, What: "a matching receive"})
		}
	}
	return waits
}

func (q *queue) Stats() hfi1.Stats {
	if q.handle == nil {
		return hfi1.Stats{}
	}
	s := C.bridge_stats(q.handle)
	return hfi1.Stats{
		RxUserBytes: uint64(s.rx_user_bytes), RxUserNum: uint64(s.rx_user_num),
		RxSysBytes: uint64(s.rx_sys_bytes), RxSysNum: uint64(s.rx_sys_num),
		TxNum:      uint64(s.tx_num),
		TxEagerNum: uint64(s.tx_eager_num), TxEagerBytes: uint64(s.tx_eager_bytes),
		TxRndvNum: uint64(s.tx_rndv_num), TxRndvBytes: uint64(s.tx_rndv_bytes),
		TxShmNum: uint64(s.tx_shm_num), RxShmNum: uint64(s.rx_shm_num),
		RxSysbufNum: uint64(s.rx_sysbuf_num), RxSysbufBytes: uint64(s.rx_sysbuf_bytes),
	}
}
