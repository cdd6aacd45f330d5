package ib

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
)

// A connection of several paths outlives the loss of all but one. When a queue pair runs out
// of retries or loses its adapter, whatever it had not completed is posted again on the fastest path that is left.
// Packets are numbered, because some of them will have arrived already.

// posted is a request that may have to be posted again: a packet, or else a stripe.
type posted struct {
	packet []byte // in an outgoing buffer; nil if it is inline
	inline [messaging.InlineSize]byte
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
		j.entries = slices.Delete(j.entries, 0, j.done)
		j.done = 0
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
	pathIsDead := wc.Status == verbs.RetryExcErr || q.adapter.removed
	if !q.lost && (!pathIsDead || !l.abandon(c, path, wc.Status)) {
		return false, nil
	}
	id := workID(wc.ID)
	if id.purpose() == receivedPacket {
		return true, nil
	}
	if id.purpose() == sentPacket {
		q.adapter.reclaim(id)
	}
	return true, l.retire(q, c, 1)
}

// absorbFlush deals with a request that a removed adapter has flushed, if no message is lost with
// it. A peer finds that it has no answer, and a greeting is repeated on the next path.
func (l *Link) absorbFlush(a *adapter, id workID) (survived bool, err error) {
	switch id.purpose() {
	case receivedPacket, receivedGreeting:
		return true, nil
	case sentGreeting:
		a.reclaim(id)
		return true, l.retire(&l.listeners[id.path()], l.peers.get(id.peer()), 1)
	}
	return false, nil
}

// skipRemovedPath gives up a path that cannot be connected, if that is because its adapter is gone and there is another.
func (l *Link) skipRemovedPath(c *connection, path int) bool {
	q := &c.queues[path]
	l.takeEvents(q.adapter)
	return q.lost || q.adapter.removed && l.abandon(c, path, verbs.WRFlushErr)
}

// explain says why a call on a queue pair has failed.
func (q *queue) explain(err error) string {
	if q.adapter.removed {
		return cmp.Or(q.qp.Cause(), "its adapter has been removed")
	}
	return err.Error()
}

// abandon moves a path's requests to another, unless it is the last.
func (l *Link) abandon(c *connection, path int, status verbs.Status) bool {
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
	c.unsent = append(packets, c.unsent...)
	q.journal = nil
	l.Warn(messaging.RailLost(status.String(), cmp.Or(q.qp.Cause(), "no answer through "+l.Choice.Rails[c.paths[path].From].String())))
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
