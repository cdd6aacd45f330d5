//go:build verbs && cgo && linux

package ibv

// #include "api.h"
import "C"

import (
	"unsafe"

	"github.com/simrun/simrun/hw/verbs"
)

type qp struct {
	context *context
	c       *C.struct_ibv_qp
	num     uint32
	service verbs.QPType
	granted verbs.QPCap
}

func (p *pd) CreateQP(init verbs.QPInit) (verbs.QP, error) {
	const op = "ibv_create_qp"
	if p.c == nil {
		return nil, closed(op)
	}
	if init.Type == verbs.XRCSend {
		init.RecvCQ = init.SendCQ
	}
	sends, _ := init.SendCQ.(*cq)
	receives, _ := init.RecvCQ.(*cq)
	if sends == nil || receives == nil || sends.c == nil || receives.c == nil {
		return nil, foreign(op, "completion queue")
	}
	a := C.struct_ibv_qp_init_attr{
		qp_type: uint32(init.Type), send_cq: sends.c, recv_cq: receives.c, sq_sig_all: C.int(flag(init.SignalAll)),
		cap: C.struct_ibv_qp_cap{
			max_send_wr: C.uint32_t(init.Cap.MaxSendWR), max_recv_wr: C.uint32_t(init.Cap.MaxRecvWR),
			max_send_sge: C.uint32_t(init.Cap.MaxSendSGE), max_recv_sge: C.uint32_t(init.Cap.MaxRecvSGE),
			max_inline_data: C.uint32_t(init.Cap.MaxInlineData),
		},
	}
	if init.SRQ != nil {
		shared, ok := init.SRQ.(*srq)
		if !ok || shared.c == nil {
			return nil, foreign(op, "shared receive queue")
		}
		a.srq = shared.c
	}
	made, err := C.call_ibv_create_qp(p.context.api, p.c, &a)
	if made == nil {
		return nil, lockFailure(op, err)
	}
	return p.context.adoptQP(made, verbs.QPCap{
		MaxSendWR: int(a.cap.max_send_wr), MaxRecvWR: int(a.cap.max_recv_wr),
		MaxSendSGE: int(a.cap.max_send_sge), MaxRecvSGE: int(a.cap.max_recv_sge),
		MaxInlineData: int(a.cap.max_inline_data),
	}), nil
}

func (c *context) adoptQP(made *C.struct_ibv_qp, granted verbs.QPCap) *qp {
	q := &qp{context: c, c: made, num: uint32(made.qp_num), service: verbs.QPType(made.qp_type), granted: granted}
	c.owners[unsafe.Pointer(made)] = verbs.AsyncEvent{QP: q}
	return q
}

func (q *qp) Num() uint32      { return q.num }
func (q *qp) Cap() verbs.QPCap { return q.granted }
func (q *qp) Cause() string    { return "" }

func (q *qp) Modify(a verbs.QPAttr, mask verbs.QPMask) error {
	if q.c == nil {
		return closed("ibv_modify_qp")
	}
	attr := C.struct_ibv_qp_attr{
		qp_state: uint32(a.State), cur_qp_state: uint32(a.CurState), en_sqd_async_notify: flag(a.NotifyDrained),
		qp_access_flags: C.uint(a.Access), pkey_index: C.uint16_t(a.PKeyIndex), port_num: byteOf(a.Port),
		qkey: C.uint32_t(a.QKey), ah_attr: pathToC(a.AH), path_mtu: uint32(a.PathMTU),
		dest_qp_num: C.uint32_t(a.DestQPN), rq_psn: C.uint32_t(a.RQPSN), sq_psn: C.uint32_t(a.SQPSN),
		max_rd_atomic: C.uint8_t(a.MaxRdAtomic), max_dest_rd_atomic: C.uint8_t(a.MaxDestRdAtomic),
		min_rnr_timer: C.uint8_t(a.MinRNRTimer), timeout: C.uint8_t(a.Timeout),
		retry_cnt: C.uint8_t(a.RetryCount), rnr_retry: C.uint8_t(a.RNRRetry),
	}
	return status("ibv_modify_qp", C.call_ibv_modify_qp(q.context.api, q.c, &attr, C.int(mask)))
}

func (q *qp) Query() (verbs.QPAttr, error) {
	if q.c == nil {
		return verbs.QPAttr{}, closed("ibv_query_qp")
	}
	mask := verbs.MaskRCInit | verbs.MaskRCRTR | verbs.MaskRCRTS
	if q.service == verbs.UD {
		mask = verbs.MaskUDInit | verbs.MaskUDRTS
	}
	var (
		a    C.struct_ibv_qp_attr
		init C.struct_ibv_qp_init_attr
	)
	if err := status("ibv_query_qp", C.call_ibv_query_qp(q.context.api, q.c, &a, C.int(mask), &init)); err != nil {
		return verbs.QPAttr{}, err
	}
	return verbs.QPAttr{
		State: verbs.QPState(a.qp_state), CurState: verbs.QPState(a.qp_state),
		Access: verbs.Access(a.qp_access_flags), PKeyIndex: uint16(a.pkey_index), Port: int(a.port_num),
		QKey: uint32(a.qkey), AH: pathFromC(&a.ah_attr), PathMTU: verbs.MTU(a.path_mtu),
		DestQPN: uint32(a.dest_qp_num), RQPSN: uint32(a.rq_psn), SQPSN: uint32(a.sq_psn),
		MaxRdAtomic: uint8(a.max_rd_atomic), MaxDestRdAtomic: uint8(a.max_dest_rd_atomic),
		MinRNRTimer: uint8(a.min_rnr_timer), Timeout: uint8(a.timeout),
		RetryCount: uint8(a.retry_cnt), RNRRetry: uint8(a.rnr_retry),
	}, nil
}

func (q *qp) AttachMcast(group verbs.GID, lid uint16) error {
	if q.c == nil {
		return closed("ibv_attach_mcast")
	}
	return status("ibv_attach_mcast", C.call_ibv_attach_mcast(q.context.api, q.c, (*C.union_ibv_gid)(&group), C.uint16_t(lid)))
}

func (q *qp) DetachMcast(group verbs.GID, lid uint16) error {
	if q.c == nil {
		return closed("ibv_detach_mcast")
	}
	return status("ibv_detach_mcast", C.call_ibv_detach_mcast(q.context.api, q.c, (*C.union_ibv_gid)(&group), C.uint16_t(lid)))
}

func (q *qp) Close() error {
	return destroy("ibv_destroy_qp", &q.c, func(c *C.struct_ibv_qp) C.int {
		return q.context.forget(unsafe.Pointer(c), C.call_ibv_destroy_qp(q.context.api, c))
	})
}
