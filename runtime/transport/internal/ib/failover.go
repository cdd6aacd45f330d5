package ib

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
)

// A connection of several paths outlives the loss of all but one. When a queue pair runs out
// of retries, whatever it had not completed is posted again on the fastest path that is left.
// Packets are numbered, because some of them will have arrived already.

// posted is a request that may have to be posted again: a packet, or else a stripe.
type posted struct {
	packet []byte // in an outgoing buffer; nil if it is inline
	inline [wantedInline]byte
	length int
	stripe stripe
}

// journal is the requests of a queue that have not completed, oldest first.
type journal struct {
	entries []posted
	done    int
}

func (j *journal) add() *posted {
	if 2*j.done > len(j.entries) {
		j.entries, j.done = slices.Delete(j.entries, 0, j.done), 0
	}
	j.entries = append(j.entries, posted{})
	return &j.entries[len(j.entries)-1]
}

func (j *journal) addPacket(b []byte, inline bool) {
	p := j.add()
	p.length = len(b)
	if inline {
		copy(p.inline[:], b)
	} else {
		p.packet = b
	}
}

// failOver deals with a request that has failed, if its connection has another path.
func (l *Link) failOver(c *connection, path int, wc *verbs.WC) (survived bool, err error) {
	q := &c.queues[path]
	if !q.lost && (wc.Status != verbs.RetryExcErr || !l.abandon(c, path)) {
		return false, nil
	}
	id := workID(wc.ID)
	if id.purpose() == receivedPacket {
		return true, nil
	}
	if id.purpose() == sentPacket && id.index() != noBuffer {
		q.adapter.outgoing.free = append(q.adapter.outgoing.free, id.index())
	}
	return true, l.retire(q, c, 1)
}

// abandon moves a path's requests to another, unless it is the last.
func (l *Link) abandon(c *connection, path int) bool {
	q := &c.queues[path]
	q.lost = true
	next := slices.IndexFunc(c.queues, func(q queue) bool { return !q.lost })
	if next < 0 {
		q.lost = false
		return false
	}
	c.main, l.flushed = next, nil
	var packets [][]byte
	for _, p := range q.journal.entries[q.journal.done:] {
		switch {
		case p.length == 0:
			c.stripes = append(c.stripes, p.stripe)
		case p.packet == nil:
			packets = append(packets, p.inline[:p.length])
		default:
			packets = append(packets, slices.Clone(p.packet))
		}
	}
	c.unsent, q.journal = append(packets, c.unsent...), nil
	l.Warn(messaging.RailLost(verbs.RetryExcErr.String(), cmp.Or(q.qp.Cause(), "no answer through "+l.Choice.Rails[c.paths[path].From].String())))
	return true
}

// resend posts the packets of a lost path, as far as there is room.
func (l *Link) resend(c *connection) error {
	for q := &c.queues[c.main]; len(c.unsent) > 0 && c.hasRoom(q); c.unsent = c.unsent[1:] {
		b := l.compose(q, sentPacket.withPath(c.peer, c.main), len(c.unsent[0]))
		copy(b, c.unsent[0])
		if err := l.submitPacket(c, b); err != nil {
			return err
		}
	}
	return nil
}

// nextEarly returns a packet that was polled before its turn, and whose turn it now is.
func (l *Link) nextEarly() (arrival, bool) {
	i := slices.IndexFunc(l.early, func(a arrival) bool { return a.lead() <= 0 })
	if i < 0 {
		return arrival{}, false
	}
	a := l.early[i]
	l.early = slices.Delete(l.early, i, i+1)
	return a, true
}
