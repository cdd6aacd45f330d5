//go:build verbs && cgo && linux

package ibv

// #include "api.h"
import "C"

import (
	"unsafe"

	"github.com/simrun/simrun/hw/verbs"
)

type srq struct {
	context *context
	c       *C.struct_ibv_srq
}

func (p *pd) CreateSRQ(attr verbs.SRQAttr) (verbs.SRQ, error) {
	if p.c == nil {
		return nil, closed("ibv_create_srq")
	}
	init := C.struct_ibv_srq_init_attr{attr: C.struct_ibv_srq_attr{max_wr: C.uint32_t(attr.MaxWR), max_sge: C.uint32_t(attr.MaxSGE)}}
	made, err := C.call_ibv_create_srq(p.context.api, p.c, &init)
	if made == nil {
		return nil, lockFailure("ibv_create_srq", err)
	}
	s := &srq{context: p.context, c: made}
	p.context.owners[unsafe.Pointer(made)] = verbs.AsyncEvent{SRQ: s}
	return s, nil
}

func (s *srq) PostRecv(wrs []verbs.RecvWR) (int, error) {
	if s.c == nil {
		return 0, closed("ibv_post_srq_recv")
	}
	return s.context.postRecv("ibv_post_srq_recv", nil, s.c, wrs)
}

func (s *srq) SetLimit(limit int) error {
	if s.c == nil {
		return closed("ibv_modify_srq")
	}
	attr := C.struct_ibv_srq_attr{srq_limit: C.uint32_t(limit)}
	return status("ibv_modify_srq", C.call_ibv_modify_srq(s.context.api, s.c, &attr, C.IBV_SRQ_LIMIT))
}

func (s *srq) Query() (verbs.SRQAttr, error) {
	if s.c == nil {
		return verbs.SRQAttr{}, closed("ibv_query_srq")
	}
	var a C.struct_ibv_srq_attr
	err := status("ibv_query_srq", C.call_ibv_query_srq(s.context.api, s.c, &a))
	return verbs.SRQAttr{MaxWR: int(a.max_wr), MaxSGE: int(a.max_sge), Limit: int(a.srq_limit)}, err
}

func (s *srq) Close() error {
	return destroy("ibv_destroy_srq", &s.c, func(c *C.struct_ibv_srq) C.int {
		return s.context.forget(unsafe.Pointer(c), C.call_ibv_destroy_srq(s.context.api, c))
	})
}

// forget drops the owner of an object if result says that it was destroyed.
func (c *context) forget(object unsafe.Pointer, result C.int) C.int {
	if result == 0 {
		delete(c.owners, object)
	}
	return result
}
