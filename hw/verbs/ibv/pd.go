//go:build verbs && cgo && linux

package ibv

// #include "api.h"
import "C"

import (
	"runtime"
	"runtime/cgo"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/internal/memory"
)

type pd struct {
	context *context
	c       *C.struct_ibv_pd
}

func (c *context) AllocPD() (verbs.PD, error) {
	if c.c == nil {
		return nil, closed("ibv_alloc_pd")
	}
	made, err := C.call_ibv_alloc_pd(c.api, c.c)
	if made == nil {
		return nil, failure("ibv_alloc_pd", err)
	}
	return &pd{context: c, c: made}, nil
}

func (p *pd) Close() error {
	return destroy("ibv_dealloc_pd", &p.c, func(c *C.struct_ibv_pd) C.int { return C.call_ibv_dealloc_pd(p.context.api, c) })
}

type mr struct {
	api        *C.struct_api
	c          *C.struct_ibv_mr
	bytes      []byte
	lkey, rkey uint32
	mapped     bool
	pin        runtime.Pinner
	keep       cgo.Handle // a region that is dropped unclosed is still the device's
}

func (p *pd) RegMR(buf []byte, access verbs.Access) (verbs.MR, error) {
	return p.register(&mr{bytes: buf}, access)
}

func (p *pd) AllocMR(size int, access verbs.Access) (verbs.MR, error) {
	buf, err := memory.Map(size)
	if err != nil {
		return nil, err
	}
	m, err := p.register(&mr{bytes: buf, mapped: true}, access)
	if err != nil {
		memory.Unmap(buf)
	}
	return m, err
}

func (p *pd) register(m *mr, access verbs.Access) (verbs.MR, error) {
	if p.c == nil {
		return nil, closed("ibv_reg_mr")
	}
	if len(m.bytes) > 0 {
		m.pin.Pin(&m.bytes[0])
	}
	made, err := C.call_ibv_reg_mr(p.context.api, p.c, C.uintptr_t(m.Addr()), C.size_t(len(m.bytes)), C.int(access))
	if made == nil {
		m.pin.Unpin()
		return nil, lockFailure("ibv_reg_mr", err)
	}
	m.keep = cgo.NewHandle(m)
	m.api = p.context.api
	m.c = made
	m.lkey = uint32(made.lkey)
	m.rkey = uint32(made.rkey)
	return m, nil
}

func (m *mr) Rereg(domain verbs.PD, buf []byte, access verbs.Access) error {
	const op = "ibv_rereg_mr"
	p, _ := domain.(*pd)
	switch {
	case m.c == nil:
		return closed(op)
	case domain != nil && (p == nil || p.c == nil):
		return foreign(op, "domain")
	case buf != nil && m.mapped:
		return &verbs.Error{Op: op, Errno: syscall.EINVAL, Cause: "the region owns its memory"}
	}
	changes, to := C.int(C.IBV_REREG_MR_CHANGE_ACCESS), m.c.pd
	if p != nil {
		changes, to = changes|C.IBV_REREG_MR_CHANGE_PD, p.c
	}
	if len(buf) > 0 {
		changes |= C.IBV_REREG_MR_CHANGE_TRANSLATION
		m.pin.Pin(&buf[0]) // the old memory stays pinned too, until the region is closed
	}
	if result, err := C.call_ibv_rereg_mr(m.api, m.c, changes, to, C.uintptr_t(verbs.Address(buf)), C.size_t(len(buf)), C.int(access)); result != 0 {
		return lockFailure(op, err)
	}
	if len(buf) > 0 {
		m.bytes = buf
	}
	m.lkey, m.rkey = uint32(m.c.lkey), uint32(m.c.rkey)
	return nil
}

func (m *mr) Bytes() []byte { return m.bytes }
func (m *mr) Addr() uint64  { return verbs.Address(m.bytes) }
func (m *mr) LKey() uint32  { return m.lkey }
func (m *mr) RKey() uint32  { return m.rkey }

func (m *mr) Close() error {
	return destroy("ibv_dereg_mr", &m.c, func(c *C.struct_ibv_mr) C.int {
		if result := C.call_ibv_dereg_mr(m.api, c); result != 0 {
			return result
		}
		m.pin.Unpin()
		m.keep.Delete()
		if m.mapped {
			memory.Unmap(m.bytes)
		}
		return 0
	})
}

type ah struct {
	api  *C.struct_api
	c    *C.struct_ibv_ah
	attr verbs.AHAttr
}

func (p *pd) CreateAH(attr verbs.AHAttr) (verbs.AH, error) {
	if p.c == nil {
		return nil, closed("ibv_create_ah")
	}
	path := pathToC(attr)
	made, err := C.call_ibv_create_ah(p.context.api, p.c, &path)
	if made == nil {
		return nil, failure("ibv_create_ah", err)
	}
	return &ah{api: p.context.api, c: made, attr: attr}, nil
}

func (h *ah) Attr() verbs.AHAttr { return h.attr }

func (h *ah) Close() error {
	return destroy("ibv_destroy_ah", &h.c, func(c *C.struct_ibv_ah) C.int { return C.call_ibv_destroy_ah(h.api, c) })
}

func pathToC(a verbs.AHAttr) C.struct_ibv_ah_attr {
	return C.struct_ibv_ah_attr{
		dlid: C.uint16_t(a.DLID), sl: C.uint8_t(a.SL), port_num: byteOf(a.Port), is_global: flag(a.Global),
		grh: C.struct_ibv_global_route{
			dgid: a.DGID, sgid_index: byteOf(a.SGIDIndex), flow_label: C.uint32_t(a.FlowLabel),
			hop_limit: C.uint8_t(a.HopLimit), traffic_class: C.uint8_t(a.TrafficClass),
		},
	}
}

func pathFromC(a *C.struct_ibv_ah_attr) verbs.AHAttr {
	return verbs.AHAttr{
		Port: int(a.port_num), DLID: uint16(a.dlid), SL: uint8(a.sl), Global: a.is_global != 0,
		DGID: a.grh.dgid, SGIDIndex: int(a.grh.sgid_index), FlowLabel: uint32(a.grh.flow_label),
		HopLimit: uint8(a.grh.hop_limit), TrafficClass: uint8(a.grh.traffic_class),
	}
}

func flag(b bool) C.uint8_t {
	if b {
		return 1
	}
	return 0
}
