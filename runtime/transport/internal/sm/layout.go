package sm

import (
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// The transport's segments.
const (
	// TrialSegment is attached at start-up to learn what the kernel allows.
	TrialSegment shm.Segment = 6
	RingSegment  shm.Segment = 7
)

// A slot is one cache line: a flag that holds the packet's number, then the header,
// these fields, and a payload that is small enough.
const (
	slotSize = shm.LineSize
	flagSize = 8

	chunkAt    = protocol.HeaderSize // where in the sender's pool a larger payload starts
	takenAt    = chunkAt + 1         // the sender's counter for the opposite ring
	lengthAt   = takenAt + 2
	inlineAt   = lengthAt + 4
	inlineSize = slotSize - flagSize - inlineAt
)

const (
	// linePair is what processors that prefetch the adjacent line move together.
	linePair    = 2 * slotSize
	ringSlots   = 16
	takenOffset = ringSlots * slotSize
	ringSize    = takenOffset + ringSlots*flagSize

	poolChunks     = 64
	chunksPerPiece = 4
	// chunksPerPeer keeps a peer that is slow from holding up the others.
	chunksPerPeer = poolChunks / 2
)

// Layout is the plan of each rank's segment:
//
//	announcements   a bit for each rank of the domain that has ever sent to this one
//	rings           for each rank of the domain, its slots, and for each the number of the last packet taken from it
//	pool            chunks for the payloads that this rank sends
//
// A ring has one writer, so sending needs no atomic instruction, and a rank polls only
// the rings that have been announced. The pool does not grow with the domain.
type Layout struct {
	ringsAt, poolAt, chunkSize int64
}

// NewLayout returns the layout for a domain of so many ranks.
func NewLayout(ranks int, eagerLimit int64) Layout {
	rings := roundUp(roundUp(int64(ranks), 64)/8, linePair)
	return Layout{
		ringsAt: rings, poolAt: rings + int64(ranks)*ringSize,
		chunkSize: roundUp(messaging.PieceSize(eagerLimit), chunksPerPiece*linePair) / chunksPerPiece,
	}
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// Size returns the size of the segment.
func (l Layout) Size() int64 { return l.poolAt + poolChunks*l.chunkSize }

// Slots returns how many payloads of a size can be on their way to one peer.
func (l Layout) Slots(payload int64) int {
	if payload <= inlineSize {
		return ringSlots
	}
	return min(ringSlots, chunksPerPeer/l.chunksFor(payload))
}

func (l Layout) chunksFor(payload int64) int { return int((payload + l.chunkSize - 1) / l.chunkSize) }

func (Layout) announcements(owner int32, word int) shm.Addr {
	return shm.Addr{Owner: owner, Segment: RingSegment, Offset: int64(word) * flagSize}
}

func (l Layout) ring(receiver int32, sender int) shm.Addr {
	return shm.Addr{Owner: receiver, Segment: RingSegment, Offset: l.ringsAt + int64(sender)*ringSize}
}

func (l Layout) chunk(sender int32, index uint8) shm.Addr {
	return shm.Addr{Owner: sender, Segment: RingSegment, Offset: l.poolAt + int64(index)*l.chunkSize}
}
