package ib

import (
	"encoding/binary"
	"iter"

	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// On the wire the protocol's header is followed by these fields, and the payload starts at
// [messaging.HeaderSize].
const (
	creditsAt = protocol.HeaderSize
	numberAt  = creditsAt + 2
	// senderAt has a rank of 24 bits, so its word overlaps the number.
	senderAt = numberAt + 1

	// creditsOnly is set among the credits of a packet that only returns them.
	creditsOnly = 1 << 15
)

// EagerLimit implements [protocol.Link].
func (l *Link) EagerLimit() int64 { return l.Settings.EagerLimit }

// RendezvousThreshold implements [protocol.Link].
func (l *Link) RendezvousThreshold() int64 { return l.Settings.RendezvousThreshold }

// Ready implements [protocol.Link]. The first call for a peer may start to connect.
func (l *Link) Ready(peer int, _ int64) (ready bool, err error) {
	c, err := l.connectionTo(peer)
	if err != nil {
		return false, err
	}
	if !c.open {
		c.refused = true
		return false, l.requestConnection(c)
	}
	if c.credits > 0 && c.canPost() {
		return true, nil
	}
	c.refused = true
	return false, nil
}

// Post implements [protocol.Link].
func (l *Link) Post(peer int, h *protocol.Header, payload []byte) error {
	c := l.peers.get(peer)
	c.credits--
	c.sent++
	b := l.packet(c, len(payload), 0)
	h.Encode(b)
	copy(b[messaging.HeaderSize:], payload)
	return l.submitPacket(c, b)
}

// packet composes a packet that carries back every credit owed.
func (l *Link) packet(c *connection, payload int, flags uint16) []byte {
	b := l.compose(&c.queues[c.main], sentPacket.withPath(c.peer, c.main), messaging.HeaderSize+payload)
	binary.LittleEndian.PutUint16(b[creditsAt:], uint16(c.owed)|flags)
	binary.LittleEndian.PutUint32(b[senderAt:], uint32(l.Rank)<<8)
	binary.LittleEndian.PutUint16(b[numberAt:], c.numbered)
	c.owed = 0
	c.numbered++
	return b
}

// submitPacket posts a packet that has been composed for the main path.
func (l *Link) submitPacket(c *connection, b []byte) error {
	q := &c.queues[c.main]
	if q.journal != nil {
		q.journal.addPacket(b, len(b) <= q.inline)
	}
	return l.submit(q, c.paths[c.main].From, c.peer)
}

// sendCredits returns credits in a packet of their own, once over half the window is owed.
// Such a packet needs no credit, or two ranks without any could not give each other one.
func (l *Link) sendCredits(c *connection) error {
	if c.owed <= l.address.Window/2 || !c.canPost() {
		return nil
	}
	return l.submitPacket(c, l.packet(c, 0, creditsOnly))
}

// compose prepares a send of n bytes, and returns them to be filled in before submit.
func (l *Link) compose(q *queue, id workID, n int) []byte {
	wr := &l.sendWR[0]
	*wr = verbs.SendWR{Opcode: verbs.OpSend}
	if n <= q.inline {
		wr.ID = uint64(id.withIndex(noBuffer))
		wr.Inline = l.inline[:n]
		wr.Flags |= verbs.SendInline
		return wr.Inline
	}
	buffers := &q.adapter.outgoing
	index := buffers.take()
	l.sendSGE[0] = buffers.span(index, n)
	wr.ID = uint64(id.withIndex(index))
	wr.SGEs = l.sendSGE[:]
	return buffers.buffers[index].bytes[:n]
}

// submit posts the composed request. An inline one holds no buffer, so while its queues
// are at least half empty it needs no completion of its own.
func (l *Link) submit(q *queue, rail, peer int) error {
	wr, a := &l.sendWR[0], q.adapter
	halfEmpty := 2*(q.room-1) > a.SendWQE && 4*(a.sendRoom-1) > a.CQ
	if wr.Flags&verbs.SendInline != 0 && q.unsignalled < messaging.MostUnsignalled && halfEmpty {
		q.unsignalled++
	} else {
		wr.ID = uint64(workID(wr.ID).withCovers(q.unsignalled))
		q.unsignalled = 0
		wr.Flags |= verbs.SendSignaled
	}
	wr.RemoteSRQN = q.srqn
	if _, err := q.qp.PostSend(l.sendWR[:]); err != nil {
		return l.failure(rail, peer, err.Error(), q.qp.Cause())
	}
	q.room--
	a.sendRoom--
	return nil
}

// resume does whatever a connection could not for lack of room, credits or an answer.
func (l *Link) resume(c *connection) error {
	if c.due {
		if err := l.greet(c); err != nil {
			return err
		}
	}
	if !c.open {
		return nil
	}
	if err := l.resend(c); err != nil {
		return err
	}
	if err := l.sendCredits(c); err != nil {
		return err
	}
	if err := l.postStripes(c); err != nil {
		return err
	}
	if c.refused && c.credits > 0 && c.canPost() {
		c.refused = false
		l.notices = append(l.notices, protocol.Packet{Header: protocol.Header{Kind: protocol.Writable}, Peer: c.peer})
	}
	return nil
}

// retire gives back what completed sends held, to its own connection first.
func (l *Link) retire(q *queue, c *connection, sends int) error {
	a := q.adapter
	if q.journal != nil {
		q.journal.done += sends
	}
	q.room += sends
	a.sendRoom += sends
	if err := l.resume(c); err != nil {
		return err
	}
	for range len(a.waiting) {
		next := a.waiting[0]
		a.waiting, next.waiting = a.waiting[1:], next.waiting&^a.bit
		if err := l.resume(next); err != nil || next.waiting&a.bit != 0 {
			return err
		}
	}
	return nil
}

// Accounts implements [protocol.Link].
func (l *Link) Accounts() iter.Seq[protocol.Account] {
	return func(yield func(protocol.Account) bool) {
		for _, c := range l.connected {
			account := protocol.Account{
				Peer: c.peer, Window: l.addresses[c.peer].Window, Held: c.credits, Owed: c.owed, Sent: c.sent, Received: c.received,
			}
			if c.bound && !yield(account) {
				return
			}
		}
	}
}
