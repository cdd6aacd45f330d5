package sm

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// Next implements [protocol.Link].
func (l *Link) Next(packet *protocol.Packet) (bool, error) {
	if len(l.refused) > 0 && l.nextWritable(packet) {
		return true, nil
	}
	if len(l.senders) < len(l.peers)-1 {
		l.readAnnouncements()
	}
	for range l.senders {
		p := l.senders[l.turn]
		l.turn++
		if l.turn == len(l.senders) {
			l.turn = 0
		}
		if slot := l.memory.Peek(p.slotIn(), p.received+1, pollProbes); slot != nil {
			l.prepareReply(p)
			packet.Decode(slot.Body[:])
			packet.Length = int64(payloadLength(slot))
			packet.Peer = int(p.outbound.Owner)
			l.takeCredits(p, slot)
			l.current, l.in = p, slot
			return true, nil
		}
	}
	return false, nil
}

// prepareReply follows the first packet from a peer since one went to it, as a reply is then likely. The peer
// polls the slot for that, so the line has to be taken from it, which can go on while the reply is made.
func (l *Link) prepareReply(p *peer) {
	if p.spoke {
		p.spoke = false
		l.memory.Prefetch(p.slotOut())
	}
}

func payloadLength(slot *shm.Line) int { return int(binary.LittleEndian.Uint32(slot.Body[lengthAt:])) }

// takeCredits takes the credits that a slot returns. It repeats the low bits of the peer's
// counter, which may be stale by now.
func (l *Link) takeCredits(p *peer, slot *shm.Line) {
	if ahead := binary.LittleEndian.Uint16(slot.Body[takenAt:]) - uint16(p.acked); uint64(ahead) <= p.sent-p.acked {
		l.acknowledge(p, p.acked+uint64(ahead))
	}
}

func (l *Link) nextWritable(packet *protocol.Packet) bool {
	for i, p := range l.refused {
		if l.fitsAfterReclaim(p, p.wanted) {
			l.refused = append(l.refused[:i], l.refused[i+1:]...)
			p.wanted = -1
			packet.Kind, packet.Peer = protocol.Writable, int(p.outbound.Owner)
			return true
		}
	}
	return false
}

// readAnnouncements adds the ranks that have sent their first packet to those polled.
func (l *Link) readAnnouncements() {
	for word := range l.heard {
		// Awaiting the last value that a word can have reads it, and asks to be woken at any change.
		now, _ := l.memory.Await(l.announcements(l.own, word), math.MaxUint64, pollProbes)
		for fresh := now &^ l.heard[word]; fresh != 0; fresh &= fresh - 1 {
			l.senders = append(l.senders, &l.peers[64*word+bits.TrailingZeros64(fresh)])
		}
		l.heard[word] |= now
	}
}

// Take implements [protocol.Link].
func (l *Link) Take(dst []byte) error {
	if length := payloadLength(l.in); length <= inlineSize {
		copy(dst, l.in.Body[inlineAt:][:length])
	} else {
		l.memory.Read(host.Bytes(dst[:min(length, len(dst))]), l.chunk(l.current.outbound.Owner, l.in.Body[chunkAt]))
	}
	l.release(l.current)
	return nil
}

// release gives the peer back the slot that has been read, and any before it.
func (l *Link) release(p *peer) {
	l.Fence()
	p.received++
	for ; p.released < p.received; p.released++ {
		l.memory.Store(takenFlag(p.inbound, p.released), p.released+1)
	}
}
