// Package emu is shared memory on the model. Segments take real memory only where
// they are touched, and flags travel between cores at the speed of a cache line.
package emu

import (
	"encoding/binary"
	"errors"
	"fmt"
	"syscall"

	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/sim"
)

// Shared is the shared memory of every node of a job.
type Shared struct {
	memories []Memory
}

// node is what the ranks of one node share.
type node struct {
	ranks []*hostemu.Host
	flags flagTable
	// moreWatchers has, in order, the blocks of watchers that their flag has no room for.
	moreWatchers map[*flag][]watchers
	// sizes is by segment; all ranks of a node give a segment the same size.
	sizes    []int64
	reserved int64
	pages    map[uint64]*page
	exposed  []host.Buffer
	vacant   []int // in exposed
}

// Memory is one rank's [shm.Memory].
type Memory struct {
	host     *hostemu.Host
	node     *node
	reminder sim.Time // when it is next woken to see a store that is on its way
	created  uint32   // a bit for each segment
	local    uint16   // index in node.ranks
	unfenced bool
}

// New gives every rank of the world its access to shared memory.
func New(w *hostemu.World) *Shared {
	s := &Shared{memories: sim.Table[Memory](w.Size())}
	counts := make([]int32, w.Machine().Cluster().Nodes)
	nodes := make([]*node, w.Machine().Cluster().Nodes)
	for rank := range s.memories {
		counts[w.NodeIndex(rank)]++
	}
	for rank := range s.memories {
		m, i := &s.memories[rank], w.NodeIndex(rank)
		m.host = w.Host(rank)
		if counts[i] == 1 {
			continue
		}
		if nodes[i] == nil {
			nodes[i] = &node{ranks: make([]*hostemu.Host, 0, counts[i])}
		}
		m.node, m.local = nodes[i], uint16(len(nodes[i].ranks))
		m.node.ranks = append(m.node.ranks, m.host)
	}
	return s
}

// shared returns the rank's node. One that is alone there has none until it asks.
func (m *Memory) shared() *node {
	if m.node == nil {
		m.node = &node{ranks: []*hostemu.Host{m.host}}
	}
	return m.node
}

// Memory returns a rank's access.
func (s *Shared) Memory(rank int) *Memory { return &s.memories[rank] }

const maxSegments = 32

// Create reserves a segment out of the node's shm_size.
func (m *Memory) Create(s shm.Segment, name string, size int64) (shm.Handle, error) {
	if err := m.Reserve(s, name, size); err != nil {
		return nil, err
	}
	return binary.LittleEndian.AppendUint32([]byte{byte(s)}, uint32(m.host.Rank())), nil
}

// Reserve is Create without a handle, for a launcher that attaches nothing.
func (m *Memory) Reserve(s shm.Segment, name string, size int64) error {
	n := m.shared()
	switch free := int64(m.host.Core.Node().Spec().ShmSize) - n.reserved; {
	case s >= maxSegments || size <= 0:
		return fmt.Errorf("segment %s: %w", name, syscall.EINVAL)
	case m.created&(1<<s) != 0:
		return fmt.Errorf("segment %s: %w", name, syscall.EEXIST)
	case size > free:
		return fmt.Errorf("segment /dev/shm/%s needs %d bytes and %d are free: %w", name, size, free, syscall.ENOSPC)
	}
	for len(n.sizes) <= int(s) {
		n.sizes = append(n.sizes, 0)
	}
	if n.sizes[s] != 0 && n.sizes[s] != size {
		return fmt.Errorf("segment %s has %d bytes here and %d on another rank: %w", name, size, n.sizes[s], syscall.EINVAL)
	}
	n.sizes[s] = size
	n.reserved += size
	m.created |= 1 << s
	return nil
}

// Attach checks that the kernel would let the rank map another's segment.
func (m *Memory) Attach(owner int, s shm.Segment, h shm.Handle) error {
	if len(h) != 5 || h[0] != byte(s) || int(binary.LittleEndian.Uint32(h[1:])) != owner {
		return fmt.Errorf("attach a segment of rank %d: %w", owner, syscall.EINVAL)
	}
	mine, theirs := m.host.Container(), m.host.World().Host(owner).Container()
	switch {
	case m.host.Distance(owner) == ladder.Network || mine.IPC != theirs.IPC:
		return fmt.Errorf("attach a segment of rank %d: %w", owner, syscall.ENOENT)
	case mine.User != theirs.User:
		return fmt.Errorf("attach a segment of rank %d, which is in another user namespace: %w", owner, syscall.EACCES)
	}
	return nil
}

// Close gives the rank's space back. Peers keep what they have mapped.
func (m *Memory) Close() error {
	for s, size := range m.shared().sizes {
		if m.created&(1<<s) != 0 {
			m.node.reserved -= size
		}
	}
	m.created = 0
	return nil
}

const offsetBits = 34

// locate packs an address into a number, having checked the n bytes there.
func (m *Memory) locate(a shm.Addr, n int64) uint64 {
	sizes := m.shared().sizes
	if int(a.Segment) >= len(sizes) || a.Offset < 0 || a.Offset+n > min(sizes[a.Segment], 1<<offsetBits) {
		panic(fmt.Sprintf("shm: rank %d reaches outside segment %d of rank %d: %d bytes at %d", m.host.Rank(), a.Segment, a.Owner, n, a.Offset))
	}
	return (uint64(a.Owner)*maxSegments+uint64(a.Segment))<<offsetBits | uint64(a.Offset)
}

var errUnfenced = errors.New("a flag was raised before a fence ordered the data written for it")
