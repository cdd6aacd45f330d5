//go:build verbs && cgo && linux

package ibv

// #include "extended.h"
import "C"

import (
	"os"
	"syscall"
	"unsafe"

	"github.com/simrun/simrun/hw/verbs"
)

type xrcd struct {
	context *context
	c       *C.struct_ibv_xrcd
}

func (c *context) OpenXRCD(init verbs.XRCDInit) (verbs.XRCD, error) {
	const op = "ibv_open_xrcd"
	if c.c == nil {
		return nil, closed(op)
	}
	attr := C.struct_ibv_xrcd_init_attr{
		comp_mask: C.IBV_XRCD_INIT_ATTR_FD | C.IBV_XRCD_INIT_ATTR_OFLAGS, fd: -1,
		oflags: C.int(flag(init.Create))*syscall.O_CREAT | C.int(flag(init.Exclusive))*syscall.O_EXCL,
	}
	if init.File != "" {
		file, err := os.Open(init.File)
		if err != nil {
			failed := failure(op, err)
			failed.Cause = init.File
			return nil, failed
		}
		defer func() { _ = file.Close() }() // the kernel holds the inode
		attr.fd = C.int(file.Fd())
	}
	made, err := C.ibv_open_xrcd(c.c, &attr)
	if made == nil {
		return nil, failure(op, err)
	}
	return &xrcd{context: c, c: made}, nil
}

func (x *xrcd) Close() error {
	return destroy("ibv_close_xrcd", &x.c, func(c *C.struct_ibv_xrcd) C.int { return C.ibv_close_xrcd(c) })
}

type xrcSRQ struct {
	srq
	num C.uint32_t
}

func (s *xrcSRQ) Num() uint32 { return uint32(s.num) }

func (x *xrcd) CreateSRQ(domain verbs.PD, completions verbs.CQ, attr verbs.SRQAttr) (verbs.XRCSRQ, error) {
	const op = "ibv_create_srq_ex"
	p, _ := domain.(*pd)
	queue, _ := completions.(*cq)
	if x.c == nil || p == nil || p.c == nil || queue == nil || queue.c == nil {
		return nil, foreign(op, "domain or completion queue")
	}
	made, err := C.create_xrc_srq(x.c, p.c, queue.c, C.struct_ibv_srq_attr{max_wr: C.uint32_t(attr.MaxWR), max_sge: C.uint32_t(attr.MaxSGE)})
	if made == nil {
		return nil, lockFailure(op, err)
	}
	var num C.uint32_t
	result := C.ibv_get_srq_num(made, &num)
	s := &xrcSRQ{srq{context: x.context, c: made}, num}
	if err := status("ibv_get_srq_num", result); err != nil {
		_ = s.Close() // nothing uses it yet
		return nil, err
	}
	x.context.owners[unsafe.Pointer(made)] = verbs.AsyncEvent{SRQ: s}
	return s, nil
}

func (x *xrcd) CreateQP() (verbs.QP, error) {
	const op = "ibv_create_qp_ex"
	if x.c == nil {
		return nil, closed(op)
	}
	made, err := C.create_xrc_qp(x.c)
	if made == nil {
		return nil, failure(op, err)
	}
	return x.context.adoptQP(made, verbs.QPCap{}), nil
}

func (x *xrcd) OpenQP(number uint32) (verbs.QP, error) {
	const op = "ibv_open_qp"
	if x.c == nil {
		return nil, closed(op)
	}
	attr := &C.struct_ibv_qp_open_attr{
		comp_mask: C.IBV_QP_OPEN_ATTR_NUM | C.IBV_QP_OPEN_ATTR_XRCD | C.IBV_QP_OPEN_ATTR_TYPE,
		qp_num:    C.uint32_t(number), xrcd: x.c, qp_type: C.IBV_QPT_XRC_RECV,
	}
	made, err := C.ibv_open_qp(x.context.c, attr)
	if made == nil {
		return nil, failure(op, err)
	}
	return x.context.adoptQP(made, verbs.QPCap{}), nil
}
