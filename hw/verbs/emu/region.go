package emu

import (
	"io"
	"math"
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/internal/memory"
)

type pd struct {
	resource
	users int
}

func (c *context) AllocPD() (verbs.PD, error) {
	const op = "ibv_alloc_pd"
	if c.closed {
		return nil, errClosed(op)
	}
	h, err := c.acquire(op, kindPD, 0)
	if err != nil {
		return nil, err
	}
	return &pd{resource: h}, nil
}

func (p *pd) Close() error { return p.release("ibv_dealloc_pd", p.users) }

// Memory is the contents of a region that is no Go slice, such as part of another process.
// Offsets count from the region's start and stay within it. An access that fails ends its
// request with a protection error.
type Memory interface {
	io.ReaderAt
	io.WriterAt
}

type mr struct {
	resource
	pd           *pd
	bytes        []byte
	foreign      Memory // instead of bytes
	addr, length uint64
	key          uint32
	access       verbs.Access
	mapped       bool
	windows      int // that are bound to it
}

// Register is RegMR for the length bytes of m, which requests name from addr on. The
// domain must be an emulated one. The region's Bytes is nil.
func Register(domain verbs.PD, m Memory, addr, length uint64, access verbs.Access) (verbs.MR, error) {
	p, ok := domain.(*pd)
	if !ok || m == nil {
		return nil, refuse("ibv_reg_mr", syscall.EINVAL, "an emulated domain and some memory are needed")
	}
	return p.register(&mr{foreign: m, addr: addr, length: length, access: access})
}

func (p *pd) RegMR(buf []byte, access verbs.Access) (verbs.MR, error) {
	return p.register(&mr{bytes: buf, addr: verbs.Address(buf), length: uint64(len(buf)), access: access})
}

func (p *pd) AllocMR(size int, access verbs.Access) (verbs.MR, error) {
	buf, err := memory.Map(size)
	if err != nil {
		return nil, err
	}
	m, err := p.register(&mr{bytes: buf, addr: verbs.Address(buf), length: uint64(size), access: access, mapped: true})
	if err != nil {
		memory.Unmap(buf)
	}
	return m, err
}

func changesRemotely(a verbs.Access) bool {
	return a&(verbs.AccessRemoteWrite|verbs.AccessRemoteAtomic) != 0
}

// validate says whether the domain could have a region like m.
func (p *pd) validate(op string, m *mr) error {
	switch most := min(uint64(p.context.device.spec.MaxMRSize), math.MaxInt64/2); {
	case p.closed():
		return errClosed(op)
	case changesRemotely(m.access) && m.access&verbs.AccessLocalWrite == 0:
		return refuse(op, syscall.EINVAL, "remote write or atomic access needs local write access")
	case m.length > most:
		return refuse(op, syscall.EINVAL, "%d bytes asked, and max_mr_size is %d", m.length, most)
	case m.addr+m.length < m.addr:
		return refuse(op, syscall.EINVAL, "the region wraps round the address space")
	}
	return nil
}

func (p *pd) register(m *mr) (verbs.MR, error) {
	const op = "ibv_reg_mr"
	if err := p.validate(op, m); err != nil {
		return nil, err
	}
	share, err := p.context.acquire(op, kindMR, m.pinned())
	if err != nil {
		return nil, err
	}
	m.key = p.context.device.keys.add(keyHolder{region: m})
	m.resource = share
	m.pd = p
	p.users++
	return m, nil
}

// pinned returns how many bytes the region locks.
func (m *mr) pinned() int64 {
	if m.access&verbs.AccessOnDemand != 0 {
		return 0
	}
	return int64(m.length)
}

const opRereg = "ibv_rereg_mr"

func (m *mr) Rereg(domain verbs.PD, buf []byte, access verbs.Access) error {
	next := *m
	if buf != nil {
		next.addr = verbs.Address(buf)
		next.bytes = buf
		next.foreign = nil
		next.length = uint64(len(buf))
	}
	if buf != nil && m.mapped {
		return refuse(opRereg, syscall.EINVAL, "the region owns its memory")
	}
	next.access = access
	return m.become(domain, &next)
}

// Reregister is Rereg for a region that [Register] made.
func Reregister(region verbs.MR, domain verbs.PD, contents Memory, addr, length uint64, access verbs.Access) error {
	m, ok := region.(*mr)
	if !ok || m.foreign == nil || contents == nil {
		return refuse(opRereg, syscall.EINVAL, "an emulated region and some memory are needed")
	}
	next := *m
	next.foreign = contents
	next.addr = addr
	next.length = length
	next.access = access
	return m.become(domain, &next)
}

// become changes the region, all or not at all. It keeps its key.
func (m *mr) become(domain verbs.PD, next *mr) error {
	if domain != nil {
		next.pd, _ = domain.(*pd)
	}
	switch {
	case m.closed():
		return errClosed(opRereg)
	case next.pd == nil || next.pd.context != m.context:
		return refuse(opRereg, syscall.EINVAL, "the domain is another context's")
	case (m.access^next.access)&verbs.AccessOnDemand != 0:
		return refuse(opRereg, syscall.EINVAL, "a region cannot change between pinned and on demand")
	case m.windows > 0:
		return refuse(opRereg, syscall.EBUSY, "windows that are bound to it: %d", m.windows)
	}
	if err := next.pd.validate(opRereg, next); err != nil {
		return err
	}
	if err := next.relock(opRereg, next.pinned()); err != nil {
		return err
	}
	m.retire()
	*m = *next
	m.pd.users++
	return nil
}

// retire ends all use of the region's memory and domain.
func (m *mr) retire() {
	m.recallRegion()
	m.context.library.watch.forget(func(s watchedSend) bool { return m.among(s.pieces) })
	m.pd.users--
}

func (m *mr) among(pieces []piece) bool {
	return slices.ContainsFunc(pieces, func(p piece) bool { return p.region == m })
}

// piece returns n bytes that are known to be in the region.
func (m *mr) piece(addr uint64, n uint32) piece {
	off := addr - m.addr
	if m.foreign != nil {
		return piece{foreign: m.foreign, off: int64(off), size: int(n), region: m}
	}
	return piece{bytes: m.bytes[off:][:n], off: int64(off), size: int(n), region: m}
}

func (m *mr) Bytes() []byte { return m.bytes }
func (m *mr) Addr() uint64  { return m.addr }
func (m *mr) LKey() uint32  { return m.key }
func (m *mr) RKey() uint32  { return m.key }

func (m *mr) Close() error {
	if m.closed() {
		return nil
	}
	if err := m.release("ibv_dereg_mr", m.windows); err != nil {
		return err
	}
	m.retire()
	m.context.device.keys.remove(m.key)
	if m.mapped {
		memory.Unmap(m.bytes)
	}
	return nil
}
