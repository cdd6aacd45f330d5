package emu

import (
	"fmt"
	"syscall"
	"unsafe"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
)

// pageSize is small because most buffers are touched only at their start.
const pageSize = 512

type page [pageSize]byte

// Write copies into a segment.
func (m *Memory) Write(dst shm.Addr, src host.Buffer) {
	at := m.locate(dst, src.Len())
	m.unfenced = m.unfenced || src.Len() > 0
	for data := src.Bytes(); len(data) > 0; {
		copied := copy(m.node.backing(at), data)
		data, at = data[copied:], at+uint64(copied)
	}
}

// backing returns the memory from an address to the end of its page.
func (n *node) backing(at uint64) []byte {
	pg := n.pages[at/pageSize]
	if pg == nil {
		if n.pages == nil {
			n.pages = map[uint64]*page{}
		}
		pg = new(page)
		n.pages[at/pageSize] = pg
	}
	return pg[at%pageSize:]
}

// Edit opens a line for writing.
func (m *Memory) Edit(line shm.Addr) *shm.Line {
	m.unfenced = true
	return m.line(line)
}

// Peek returns a line whose flag has reached least.
func (m *Memory) Peek(line shm.Addr, least uint64, _ int) *shm.Line {
	if _, ok := m.Await(line, least, 0); !ok {
		return nil
	}
	return m.line(line)
}

func (m *Memory) line(a shm.Addr) *shm.Line {
	if a.Offset%shm.LineSize != 0 {
		panic("shm: a line is not aligned")
	}
	at := m.locate(a, shm.LineSize)
	return (*shm.Line)(unsafe.Pointer((*[shm.LineSize]byte)(m.node.backing(at))))
}

// Read copies out of a segment.
func (m *Memory) Read(dst host.Buffer, src shm.Addr) {
	at := m.locate(src, dst.Len())
	for data := dst.Bytes(); len(data) > 0; {
		part := data[:min(len(data), int(pageSize-at%pageSize))]
		if pg := m.node.pages[at/pageSize]; pg != nil {
			copy(part, pg[at%pageSize:])
		} else {
			clear(part)
		}
		data, at = data[len(part):], at+uint64(len(part))
	}
}

// Fence orders the rank's writes. A Store without it fails the rank, because on a
// weakly ordered machine a reader could see the flag before the data.
func (m *Memory) Fence() { m.unfenced = false }

const remoteOffsetBits = 44

// Expose lends a buffer to the other ranks of the node.
func (m *Memory) Expose(buf host.Buffer) shm.Remote {
	n := m.shared()
	slot := len(n.exposed)
	if last := len(n.vacant) - 1; last >= 0 {
		slot, n.vacant = n.vacant[last], n.vacant[:last]
		n.exposed[slot] = buf
	} else {
		n.exposed = append(n.exposed, buf)
	}
	return shm.Remote(slot+1) << remoteOffsetBits
}

// Withdraw takes a buffer back.
func (m *Memory) Withdraw(r shm.Remote) {
	n, slot := m.node, int(r>>remoteOffsetBits)-1
	n.exposed[slot] = host.Buffer{}
	n.vacant = append(n.vacant, slot)
}

// Fetch copies out of an exposed buffer, if the node's kernel allows it.
func (m *Memory) Fetch(dst host.Buffer, owner int, src shm.Remote) error {
	n := m.shared()
	if !m.host.Core.Node().Spec().SingleCopy || m.host.Container().User != m.host.World().Host(owner).Container().User {
		return shm.ErrNoSingleCopy
	}
	slot, offset := int(src>>remoteOffsetBits)-1, int64(src%(1<<remoteOffsetBits))
	if slot < 0 || slot >= len(n.exposed) || offset+dst.Len() > n.exposed[slot].Len() {
		return fmt.Errorf("fetch %d bytes from rank %d: %w", dst.Len(), owner, syscall.EFAULT)
	}
	dst.CopyFrom(n.exposed[slot].Slice(offset, dst.Len()))
	return nil
}

// Prefetch implements [shm.Memory]. What it saves is part of the costs of a message.
func (*Memory) Prefetch(shm.Addr) {}
