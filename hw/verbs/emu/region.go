package emu

import (
	"fmt"
	"io"
	"math"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/internal/memory"
)

type pd struct {
	holding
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
	return &pd{holding: h}, nil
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
	holding
	pd           *pd
	bytes        []byte
	foreign      Memory // instead of bytes
	addr, length uint64
	key          uint32
	access       verbs.Access
	mapped       bool
}

// keySlot is an entry of a device's key table. A key is the slot's number from 1, then
// a byte that changes with each use, so a stale key finds nothing.
type keySlot struct {
	region *mr
	uses   uint8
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

func (p *pd) register(m *mr) (verbs.MR, error) {
	const op = "ibv_reg_mr"
	d := p.context.device
	switch most := min(uint64(d.spec.MaxMRSize), math.MaxInt64/2); {
	case p.closed():
		return nil, errClosed(op)
	case m.access&(verbs.AccessRemoteWrite|verbs.AccessRemoteAtomic) != 0 && m.access&verbs.AccessLocalWrite == 0:
		return nil, refuse(op, syscall.EINVAL, "remote write or atomic access needs local write access")
	case m.length > most:
		return nil, refuse(op, syscall.EINVAL, "%d bytes asked, and max_mr_size is %d", m.length, most)
	case m.addr+m.length < m.addr:
		return nil, refuse(op, syscall.EINVAL, "the region wraps round the address space")
	}
	var err error
	if m.holding, err = p.context.acquire(op, kindMR, int64(m.length)); err != nil {
		return nil, err
	}
	index := uint32(len(d.regions))
	if last := len(d.freeSlots) - 1; last >= 0 {
		index, d.freeSlots = d.freeSlots[last], d.freeSlots[:last]
	} else {
		d.regions = append(d.regions, keySlot{uses: uint8(d.firstQPN)})
	}
	slot := &d.regions[index]
	slot.region, slot.uses = m, slot.uses+1
	m.pd, m.key = p, (index+1)<<8|uint32(slot.uses)
	p.users++
	return m, nil
}

func (m *mr) Bytes() []byte { return m.bytes }
func (m *mr) Addr() uint64  { return m.addr }
func (m *mr) LKey() uint32  { return m.key }
func (m *mr) RKey() uint32  { return m.key }

func (m *mr) Close() error {
	if m.closed() {
		return nil
	}
	m.recallRegion()
	d, index := m.context.device, m.key>>8-1
	d.regions[index].region, d.freeSlots = nil, append(d.freeSlots, index)
	m.pd.users--
	if m.mapped {
		memory.Unmap(m.bytes)
	}
	return m.release("ibv_dereg_mr", 0)
}

// find returns the memory that a span names, or why it may not be used. No cause holds
// an address, as those differ from run to run.
func (p *pd) find(s verbs.SGE, need verbs.Access) (piece, string) {
	var m *mr
	if regions, index := p.context.device.regions, s.LKey>>8-1; int64(index) < int64(len(regions)) {
		m = regions[index].region
	}
	switch {
	case m == nil || m.key != s.LKey:
		return piece{}, unknownKey(s.LKey)
	case m.pd != p:
		return piece{}, fmt.Sprintf("the key %#x is of another protection domain", s.LKey)
	case m.access&need != need:
		return piece{}, fmt.Sprintf("the region with the key %#x does not allow %s", s.LKey, rightName(need))
	}
	off, n := s.Addr-m.addr, uint64(s.Length)
	if s.Addr < m.addr || off > m.length || n > m.length-off {
		return piece{}, fmt.Sprintf("%d bytes reach outside the region of %d bytes with the key %#x", n, m.length, s.LKey)
	}
	if m.foreign != nil {
		return piece{foreign: m.foreign, off: int64(off), size: int(n), region: m}, ""
	}
	return piece{bytes: m.bytes[off : off+n], size: int(n), region: m}, ""
}

func unknownKey(key uint32) string { return fmt.Sprintf("no region has the key %#x", key) }

// findAll appends the memory of the first limit bytes of some spans. Empty spans need no key.
func (p *pd) findAll(into []piece, spans []verbs.SGE, limit uint32, need verbs.Access) ([]piece, string) {
	for _, s := range spans {
		s.Length = min(s.Length, limit)
		if s.Length == 0 {
			continue
		}
		found, why := p.find(s, need)
		if why != "" {
			return into, why
		}
		into, limit = append(into, found), limit-s.Length
	}
	return into, ""
}

func rightName(right verbs.Access) string {
	switch right {
	case verbs.AccessRemoteWrite:
		return "remote writes"
	case verbs.AccessRemoteRead:
		return "remote reads"
	case verbs.AccessRemoteAtomic:
		return "remote atomics"
	}
	return "local writes"
}

func lengthOf(spans []verbs.SGE) (n uint64) {
	for _, s := range spans {
		n += uint64(s.Length)
	}
	return n
}
