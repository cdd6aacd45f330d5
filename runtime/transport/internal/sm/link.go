package sm

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// Link is a [protocol.Link] to the ranks of one shared-memory domain. See [Layout].
type Link struct {
	Interface
	Layout
	host   host.Host
	domain *Domain
	self   int   // index in the domain
	own    int32 // world rank
	warn   func(text string)

	peers   []peer  // by index in the domain
	senders []*peer // that have announced themselves
	turn    int     // the sender to poll first
	heard   []uint64
	refused []*peer // that are owed a Writable packet
	chunks  uint64  // a bit for each free chunk of the pool

	reserved uint64 // by Ready, for Post
	current  *peer  // from Next, for Take
	in       *shm.Line
}

// pollProbes is how often a poll reads a flag again before it moves on to the next.
const pollProbes = 0

// Domain is the ranks that share memory. The links of a process may share one.
type Domain struct {
	// Members are world ranks, and Index gives each one's place among them.
	Members                         []int32
	Index                           []int32
	EagerLimit, RendezvousThreshold int64
	SingleCopy                      bool
}

// peer is the two rings between this rank and another.
type peer struct {
	outbound, inbound  shm.Addr
	sent, acked        uint64
	received, released uint64
	held               *[ringSlots]uint64 // the chunks of each slot that is not acknowledged
	holding            int                // how many chunks that is
	wanted             int64              // the payload that Ready refused, or -1
	spoke              bool               // the last packet between the two went out
}

// NewLink returns the link of a rank whose domain's segments are all attached.
func NewLink(h host.Host, i *Interface, d *Domain, rank int, warn func(text string)) *Link {
	l := &Link{
		host: h, Interface: *i, Layout: NewLayout(len(d.Members), d.EagerLimit), domain: d,
		self: int(d.Index[rank]), own: int32(rank), chunks: ^uint64(0), warn: warn,
		peers: make([]peer, len(d.Members)), heard: make([]uint64, (len(d.Members)+63)/64),
	}
	for index, member := range d.Members {
		l.peers[index] = peer{outbound: l.ring(member, l.self), inbound: l.ring(l.own, index), wanted: -1}
	}
	return l
}

func (l *Link) peer(rank int) *peer { return &l.peers[l.domain.Index[rank]] }

// fenceTo is [Interface.Fence] for the endpoint to one rank. Processors have no fence
// narrower than the whole.
func (l *Link) fenceTo(int) { l.Fence() }

// EagerLimit implements [protocol.Link].
func (l *Link) EagerLimit() int64 { return l.domain.EagerLimit }

// RendezvousThreshold implements [protocol.Link].
func (l *Link) RendezvousThreshold() int64 { return l.domain.RendezvousThreshold }

// Ready implements [protocol.Link].
func (l *Link) Ready(rank int, payload int64) (bool, error) {
	p := l.peer(rank)
	if l.fits(p, payload) || l.fitsAfterReclaim(p, payload) {
		return true, nil
	}
	if p.wanted < 0 {
		l.refused = append(l.refused, p)
	}
	p.wanted = payload
	return false, nil
}

// fits looks for a slot and, for a payload that is not inline, a run of chunks.
func (l *Link) fits(p *peer, payload int64) bool {
	if p.sent-p.acked == ringSlots {
		return false
	}
	if payload <= inlineSize {
		return true
	}
	n := l.chunksFor(payload)
	starts := l.chunks
	for i := 1; i < n; i++ {
		starts &= l.chunks >> i
	}
	l.reserved = (1<<n - 1) << bits.TrailingZeros64(starts)
	return starts != 0 && p.holding+n <= chunksPerPeer
}

// fitsAfterReclaim reads the receivers' flags. When it returns false the rank is
// awaiting every one that could change that.
func (l *Link) fitsAfterReclaim(p *peer, payload int64) bool {
	l.reclaim(p)
	if l.fits(p, payload) {
		return true
	}
	for i := range l.peers {
		if other := &l.peers[i]; other.holding > 0 && other != p {
			l.reclaim(other)
		}
	}
	return l.fits(p, payload)
}

func (l *Link) reclaim(p *peer) {
	for p.acked < p.sent {
		if _, ok := l.memory.Await(takenFlag(p.outbound, p.acked), p.acked+1, pollProbes); !ok {
			return
		}
		l.acknowledge(p, p.acked+1)
	}
}

// takenFlag returns the flag that a ring's receiver raises when it has taken the n-th packet, from 0.
func takenFlag(ring shm.Addr, n uint64) shm.Addr {
	return ring.Plus(takenOffset + int64(n%ringSlots)*flagSize)
}

func (l *Link) acknowledge(p *peer, taken uint64) {
	for ; p.holding > 0 && p.acked < taken; p.acked++ {
		held := &p.held[p.acked%ringSlots]
		l.chunks |= *held
		p.holding -= bits.OnesCount64(*held)
		*held = 0
	}
	p.acked = max(p.acked, taken)
}

// Post implements [protocol.Link].
func (l *Link) Post(rank int, h *protocol.Header, payload []byte) error {
	p := l.peer(rank)
	slot := l.memory.Edit(p.slotOut())
	h.Encode(slot.Body[:])
	if len(payload) > inlineSize {
		slot.Body[chunkAt] = l.fill(p, payload)
	} else {
		copy(slot.Body[inlineAt:], payload)
	}
	l.publish(p, slot, len(payload))
	return nil
}

func (p *peer) slotOut() shm.Addr { return p.outbound.Plus(int64(p.sent%ringSlots) * slotSize) }
func (p *peer) slotIn() shm.Addr  { return p.inbound.Plus(int64(p.received%ringSlots) * slotSize) }

// publish completes the next slot of a peer's ring, and raises its flag.
func (l *Link) publish(p *peer, slot *shm.Line, length int) {
	binary.LittleEndian.PutUint16(slot.Body[takenAt:], uint16(p.received))
	binary.LittleEndian.PutUint32(slot.Body[lengthAt:], uint32(length))
	l.fenceTo(int(p.outbound.Owner))
	l.memory.Store(p.slotOut(), p.sent+1)
	p.sent, p.spoke = p.sent+1, true
	if p.sent == 1 {
		l.memory.Add(l.announcements(p.outbound.Owner, l.self/64), 1<<(l.self%64))
	}
}

// fill copies a payload into the chunks that Ready found, and returns the first.
func (l *Link) fill(p *peer, payload []byte) uint8 {
	if p.held == nil {
		p.held = new([ringSlots]uint64)
	}
	p.held[p.sent%ringSlots] = l.reserved
	p.holding += bits.OnesCount64(l.reserved)
	l.chunks &^= l.reserved
	first := uint8(bits.TrailingZeros64(l.reserved))
	l.memory.Write(l.chunk(l.own, first), host.Bytes(payload))
	return first
}

// taken returns how many packets a ring's receiver has given back.
func (l *Link) taken(ring shm.Addr) (count uint64) {
	for slot := range uint64(ringSlots) {
		n, _ := l.memory.Await(takenFlag(ring, slot), math.MaxUint64, pollProbes)
		count = max(count, n)
	}
	return count
}

// Accounts implements [protocol.Link]. A slot of the ring is a credit.
func (l *Link) Accounts() iter.Seq[protocol.Account] {
	return func(yield func(protocol.Account) bool) {
		for i := range l.peers {
			p := &l.peers[i]
			if p.sent+p.received == 0 {
				continue
			}
			taken, told := l.taken(p.outbound), l.taken(p.inbound)
			account := protocol.Account{
				Peer: int(p.outbound.Owner), Window: ringSlots, Held: ringSlots - int(p.sent-taken), Owed: int(p.received - told),
				Sent: p.sent, Received: p.received,
			}
			if !yield(account) {
				return
			}
		}
	}
}
