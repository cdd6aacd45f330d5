package engine

import (
	"math/bits"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
)

// The segments of the shared-memory engine.
const (
	ControlSegment shm.Segment = iota
	PayloadSegment
)

// header is the bytes of a control slot before its inline data: two flags.
const header = 16

// Banks is the shape of shared memory, the same on all ranks. Each rank has a ring
// for each direction of each of its groups. A ring is Count banks of Buffers
// buffers, each with a control slot, and one more slot for each bank's barrier.
type Banks struct {
	Count, Buffers          int64 // powers of two
	ControlSize, BufferSize int64
	// Fragment is the most that one buffer is filled with.
	Fragment int64
	// PayloadRings is how many rings have buffers; the others have only their slots.
	PayloadRings int64
	// Probes and BarrierProbes are the looks at a flag before the rank does something else.
	Probes, BarrierProbes int
	Pipeline              bool
}

func (b *Banks) ring() int64 { return b.Count * b.Buffers }

// Capacity returns the most that a ring can publish at once.
func (b *Banks) Capacity(ring int) int64 {
	if int64(ring) < b.PayloadRings {
		return b.Fragment
	}
	return b.ControlSize - header
}

// RingLayout is what the members of a group share of one ring.
type RingLayout struct {
	Banks *Banks
	// Ranks are the members' world ranks.
	Ranks []int32
	// Index is the ring's place in the segments.
	Index int32
	// Epoch is higher than that of any earlier user of the place, whose flags are still there.
	Epoch uint16
	// UserBuffers has a large message read straight from its sender.
	UserBuffers bool
}

// Ring is one rank's state in a ring. Every phase of every fragment takes the next
// ticket, and so the next buffer: all ranks agree on it without talking. One subcollective
// uses a ring at a time, in the same order on all ranks.
type Ring struct {
	*RingLayout

	nextRecycling *Ring
	ticket        uint64 // the rank has done with all before it
	recycled      uint64 // banks whose barrier has ended
	// held is whatever the wait needs: a flag's value once it has been seen, or
	// the time to resume at.
	held     uint64
	taken    uint64    // a bit for each of the round's first steps whose flag has been seen
	long     *longCall // nil until it needs one, as a million ranks hold two rings each
	missing  int32     // flags that the round still waits for
	me, peer uint16    // the rank, and the member whose flag it awaits
	phase    uint16    // the ticket's place in the fragment in hand
	wait     wait
	part     part
	turn     uint8 // of the bank's barrier: twice its round, and one more once announced
	listed   bool
	owing    bool // it has read users' buffers under this ticket, and not said so
}

// longCall is what a ring needs for a long message, or for a round of very many steps.
type longCall struct {
	fragment  int64
	lapsBegan host.Time // the timed ones
	taken     []uint64  // goes on from the ring's
	// loans are the buffers that it has exposed, and readers the members that may still read its slices.
	loans   []shm.Remote
	readers []uint16
}

func (g *Ring) extend() *longCall {
	if g.long == nil {
		g.long = new(longCall)
	}
	return g.long
}

// fragment returns the number of the one in hand.
func (g *Ring) fragment() int64 {
	if g.long == nil {
		return 0
	}
	return g.long.fragment
}

// Join returns the state of member me.
func (c *RingLayout) Join(me int) Ring { return Ring{RingLayout: c, me: uint16(me)} }

// stamp returns the least value of a flag that has counted to n. Below the count
// there is room for a signature.
func (g *Ring) stamp(n uint64) uint64 { return (uint64(g.Epoch)<<33 + n) << signatureBits }

func (g *Ring) control(member uint16, slot int64) shm.Addr {
	b := g.Banks
	return shm.Addr{Owner: g.Ranks[member], Segment: ControlSegment, Offset: (int64(g.Index)*(b.ring()+b.Count) + slot) * b.ControlSize}
}

func (g *Ring) slot() int64 { return int64(g.ticket) & (g.Banks.ring() - 1) }

// published and consumed are the two flags of a member's slot for the ticket in hand.
func (g *Ring) published(member uint16) shm.Addr { return g.control(member, g.slot()) }
func (g *Ring) consumed(member uint16) shm.Addr  { return g.published(member).Plus(8) }

// data returns where a member puts n bytes: beside the flag, if they fit.
func (g *Ring) data(member uint16, n int64) shm.Addr {
	b := g.Banks
	if n <= b.ControlSize-header {
		return g.published(member).Plus(header)
	}
	return shm.Addr{Owner: g.Ranks[member], Segment: PayloadSegment, Offset: (int64(g.Index)*b.ring() + g.slot()) * b.BufferSize}
}

// bank returns how many banks come before that of the ticket in hand.
func (g *Ring) bank() uint64 { return g.ticket >> bits.TrailingZeros64(uint64(g.Banks.Buffers)) }

// release gives up all tickets before the given one.
func (g *Ring) release(r *Rank, ticket uint64) {
	if ticket <= g.ticket {
		return
	}
	g.acknowledge(r)
	g.ticket = ticket
	if g.bank() > g.recycled && !g.listed {
		g.nextRecycling, r.recycling = r.recycling, g
		g.listed, r.released = true, true
	}
}

// Recycle advances the barriers of the banks that the rank has done with, and
// reports whether one ended.
func (r *Rank) Recycle() bool { return r.recycling != nil && r.recycle() }

// Recycling reports whether a bank's barrier is under way.
func (r *Rank) Recycling() bool { return r.recycling != nil }

// Released reports whether Recycle has a barrier to start.
func (r *Rank) Released() bool { return r.released }

func (r *Rank) recycle() (moved bool) {
	r.released = false
	for link := &r.recycling; *link != nil; {
		g := *link
		for g.bank() > g.recycled && g.barrier(r) {
			g.recycled++
			moved = true
		}
		g.listed = g.bank() > g.recycled
		if g.listed {
			link = &g.nextRecycling
		} else {
			*link = g.nextRecycling
		}
	}
	return moved
}

// Rewind skips to the start of the next lap, with all banks free. All members must do so
// at once, when none has a subcollective or a barrier under way.
func (g *Ring) Rewind() {
	last := uint64(g.Banks.ring() - 1)
	g.ticket = (g.ticket + last) &^ last
	g.recycled = g.bank()
}

// Leave abandons the ring's barriers. No member may use the ring again.
func (g *Ring) Leave() { g.recycled = g.bank() }

// barrier advances a dissemination barrier on the oldest busy bank's own slot.
func (g *Ring) barrier(r *Rank) (ended bool) {
	b := g.Banks
	rounds := bits.Len(uint(len(g.Ranks) - 1))
	slot := b.ring() + int64(g.recycled)&(b.Count-1)
	for ; int(g.turn/2) < rounds; g.turn++ {
		stamp := g.stamp(g.recycled*uint64(rounds) + uint64(g.turn/2) + 1)
		peer := g.barrierPeer()
		if g.turn%2 == 0 {
			r.Memory.Fence()
			r.Host.Charge(host.Publish, int(g.Ranks[peer]), 0)
			r.Memory.Store(g.control(g.me, slot), stamp)
			continue
		}
		if _, ok := r.Memory.Await(g.control(peer, slot), stamp, b.BarrierProbes); !ok {
			return false
		}
		r.Host.Charge(host.Collect, int(g.Ranks[peer]), 0)
	}
	g.turn = 0
	return true
}

func (g *Ring) barrierPeer() uint16 {
	peer := int(g.me) - 1<<(g.turn/2)
	if peer < 0 {
		peer += len(g.Ranks)
	}
	return uint16(peer)
}
