package sm

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

const (
	// spinProbes is how often SpinRecv reads a flag: for about a microsecond.
	spinProbes = 2048
	// releaseEvery is how many slots SpinRecv gives back at a time. A reply gives them back too.
	releaseEvery = ringSlots / 4
)

// neighbour returns a rank's rings, or nil if it is in another domain.
func (l *Link) neighbour(rank int) *peer {
	if index := int(l.domain.Index[rank]); uint(index) < uint(len(l.peers)) && int(l.peers[index].outbound.Owner) == rank {
		return &l.peers[index]
	}
	return nil
}

// TrySend implements [protocol.Express].
func (l *Link) TrySend(rank int, tag host.Tag, payload []byte) bool {
	p := l.neighbour(rank)
	if p == nil || int64(len(payload)) > min(inlineSize, l.domain.EagerLimit) || p.sent-p.acked == ringSlots {
		return false
	}
	l.host.Charge(host.Send, rank, int64(len(payload)))
	slot := l.memory.Edit(p.slotOut())
	protocol.EncodeEager(slot.Body[:], tag, len(payload))
	if len(payload) > 0 {
		copy(slot.Body[inlineAt:], payload)
	}
	l.publish(p, slot, len(payload))
	return true
}

// SpinRecv implements [protocol.Express].
func (l *Link) SpinRecv(tag, mask host.Tag, buf host.Buffer, c *host.Completion) bool {
	p := l.neighbour(int(tag.Source))
	if p == nil || buf.Len() > inlineSize {
		return false
	}
	slot := l.memory.Peek(p.slotIn(), p.received+1, spinProbes)
	if slot == nil {
		return false
	}
	l.prepareReply(p)
	sent, eager := protocol.DecodeEager(slot.Body[:])
	length := payloadLength(slot)
	if !eager || length > inlineSize || !sent.Matches(tag, mask) {
		return false
	}
	c.Room = buf.Len()
	c.Tag = sent
	c.Size = int64(length)
	if length > 0 {
		copy(buf.Bytes(), slot.Body[inlineAt:][:length])
	}
	l.takeCredits(p, slot)
	l.host.Charge(host.Receive, int(p.outbound.Owner), c.Size)
	if p.received%releaseEvery == releaseEvery-1 {
		l.release(p)
	} else {
		p.received++
	}
	return true
}
