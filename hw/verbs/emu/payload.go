package emu

import (
	"sync"

	"github.com/simrun/simrun/sim"
)

// copyLimit is the largest payload that a packet takes along. A larger one is lent, and
// copied once, when it arrives: hardware too reads it while it sends.
const copyLimit = 256

// payload is a packet's data.
type payload struct {
	data []byte
	loan *loan // instead of data
}

// loan is registered memory that a packet in flight will be copied from. It is the one thing
// that two nodes share, and no result depends on which of them comes first within a window.
type loan struct {
	mutex  sync.Mutex
	pair   *qp // the lender
	pieces []piece
	out    bool // a packet refers to it
	reply  bool // the packet answers a read

	// A loan that is recalled while the message is still leaving cuts it short, with this verdict.
	recalled   verdict
	recalledAt sim.Time
}

// load makes the pieces in hand a packet's payload.
func (q *qp) load(pk *packet) *copyFault {
	n := q.node
	if pk.length > copyLimit && !pk.inline() {
		pk.loan = n.from[0].region.context.lend(q, n.from, pk.fetches())
		return nil
	}
	n.to = append(n.to[:0], pieceOf(resize(&pk.data, int(pk.length))))
	return n.move()
}

// lend reuses the loan that was made longest ago, if it is back.
func (c *context) lend(q *qp, pieces []piece, reply bool) *loan {
	l := c.spareLoan()
	l.pair = q
	l.pieces = append(l.pieces[:0], pieces...)
	l.out = true
	l.reply = reply
	l.recalled = verdict{}
	*c.loans.push() = l
	return l
}

func (c *context) spareLoan() *loan {
	// Trying two keeps one slow message from making every later loan a new one.
	for range min(c.loans.len(), 2) {
		l := c.loans.pop()
		l.mutex.Lock()
		out := l.out
		l.mutex.Unlock()
		if !out {
			return l
		}
		*c.loans.push() = l
	}
	return new(loan)
}

// recallPair takes back what a pair has lent, as it stops. One that has only failed still
// finishes its replies, which come before the word of its failure.
func (q *qp) recallPair(cause string, replies bool) {
	q.context.recall(func(l *loan) verdict {
		if l.pair != q || l.reply && !replies {
			return verdict{}
		}
		return lostTo(cause)
	})
}

// recallRegion takes back what is lent from a region, as its key ends.
func (m *mr) recallRegion() {
	m.context.recall(func(l *loan) verdict {
		if !m.among(l.pieces) {
			return verdict{}
		}
		return verdict{kind: finished, cause: unknownKey(m.key)}
	})
}

// recall ends the loans on which judge gives a verdict.
func (c *context) recall(judge func(*loan) verdict) {
	n := c.device.node
	for i := range c.loans.len() {
		l := *c.loans.at(i)
		l.mutex.Lock()
		if l.out && l.recalled.kind == pending {
			l.recalled, l.recalledAt = judge(l), n.now()
			if l.recalled.kind != pending && n.lag > 0 {
				l.detach()
			}
		}
		l.mutex.Unlock()
	}
}

// detach copies the memory, for a message that arrives too soon to hear of the recall.
func (l *loan) detach() {
	size := 0
	for _, p := range l.pieces {
		size += p.size
	}
	kept := pieceOf(make([]byte, size))
	c := copier{from: l.pieces, to: []piece{kept}}
	if c.move() != nil {
		l.recalledAt = -sim.Horizon
	}
	l.pieces = append(l.pieces[:0], kept)
}

// cutShort returns the verdict on a message whose memory was recalled before it had left.
// One that is finished has yet to be given the status of the side that lent.
func (p *payload) cutShort(n *node) verdict {
	l := p.loan
	if l == nil {
		return verdict{}
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.recalledAt+n.lag > n.now() {
		return verdict{}
	}
	return l.recalled
}

// copyOut copies the payload to the pieces that n has in hand.
func (p *payload) copyOut(n *node) *copyFault {
	l := p.loan
	if l == nil {
		n.from = append(n.from[:0], pieceOf(p.data))
		return n.move()
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	n.from = append(n.from[:0], l.pieces...)
	return n.move()
}

// unload gives back what was lent.
func (p *payload) unload() {
	if l := p.loan; l != nil {
		l.mutex.Lock()
		clear(l.pieces)
		l.out, p.loan = false, nil
		l.mutex.Unlock()
	}
}
