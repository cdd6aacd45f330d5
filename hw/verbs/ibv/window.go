//go:build verbs && cgo && linux

package ibv

// #include "extended.h"
import "C"

import "github.com/simrun/simrun/hw/verbs"

type mw struct {
	c    *C.struct_ibv_mw
	kind verbs.MWType
	key  uint32
}

func (p *pd) AllocMW(kind verbs.MWType) (verbs.MW, error) {
	if p.c == nil {
		return nil, closed("ibv_alloc_mw")
	}
	made, err := C.ibv_alloc_mw(p.c, uint32(kind))
	if made == nil {
		return nil, failure("ibv_alloc_mw", err)
	}
	return &mw{c: made, kind: kind, key: uint32(made.rkey)}, nil
}

func (w *mw) Type() verbs.MWType { return w.kind }
func (w *mw) RKey() uint32       { return w.key }

func (w *mw) Close() error {
	return destroy("ibv_dealloc_mw", &w.c, func(c *C.struct_ibv_mw) C.int { return C.ibv_dealloc_mw(c) })
}

// bindToC returns no window unless both it and the region are this library's, and open.
func bindToC(b *verbs.Bind) (*mw, C.struct_ibv_mw_bind_info) {
	w, _ := b.MW.(*mw)
	m, _ := b.MR.(*mr)
	info := C.struct_ibv_mw_bind_info{addr: C.uint64_t(b.Addr), length: C.uint64_t(b.Length), mw_access_flags: C.uint(b.Access)}
	if w == nil || w.c == nil || m == nil || m.c == nil {
		return nil, info
	}
	info.mr = m.c
	return w, info
}

func setBind(c *C.struct_ibv_send_wr, wr *verbs.SendWR) {
	w, info := bindToC(&wr.Bind)
	C.set_bind(c, w.c, C.uint32_t(w.keyFor(wr.RKey)), info)
}

func (w *mw) keyFor(asked uint32) uint32 { return w.key&^0xff | asked&0xff }

func (q *qp) BindMW(wr *verbs.SendWR) error {
	const op = "ibv_bind_mw"
	w, info := bindToC(&wr.Bind)
	if q.c == nil || w == nil {
		return foreign(op, "pair, window or region")
	}
	result := C.ibv_bind_mw(q.c, w.c, &C.struct_ibv_mw_bind{wr_id: C.uint64_t(wr.ID), send_flags: C.uint(wr.Flags), bind_info: info})
	if result == 0 {
		w.key = uint32(w.c.rkey)
	}
	return status(op, result)
}
