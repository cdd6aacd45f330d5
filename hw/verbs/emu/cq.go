package emu

import (
	"fmt"
	"math/bits"
	"syscall"
	"time"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/sim"
)

// cqeSize is the locked memory of one entry, as on ConnectX.
const cqeSize = 64

type channel struct {
	context *context
	events  ring[*cq]
	users   int
	closed  bool
}

func (c *context) CreateChannel() (verbs.Channel, error) {
	if c.closed {
		return nil, errClosed("ibv_create_comp_channel")
	}
	return &channel{context: c}, nil
}

func (h *channel) Next() (verbs.CQ, bool) {
	if h.context.closed || h.events.len() == 0 {
		return nil, false
	}
	return h.events.pop(), true
}

func (h *channel) Wait(limit time.Duration) error {
	if h.closed || h.context.closed {
		return errClosed("ppoll")
	}
	if sleep := h.context.library.owner.Sleep; sleep != nil && h.events.len() == 0 {
		sleep(min(sim.Time(max(limit, 0)), sim.Horizon/sim.Nanosecond) * sim.Nanosecond)
	}
	return nil
}

func (h *channel) Close() error {
	if h.users > 0 && !h.context.closed {
		return refuse("ibv_destroy_comp_channel", syscall.EBUSY, "completion queues that use it: %d", h.users)
	}
	h.closed = true
	return nil
}

type arming uint8

const (
	unarmed arming = iota
	armedSolicited
	armedAll
)

type cq struct {
	holding
	channel *channel
	entries ring[cqe]
	size    int
	users   int
	armed   arming
	overrun bool
}

type cqe struct {
	verbs.WC
	pair *qp
	// frees is how many of the pair's sends are over once this is polled; 0 for a receive.
	frees uint64
}

func (c *context) CreateCQ(entries int, on verbs.Channel, vector int) (verbs.CQ, error) {
	const op = "ibv_create_cq"
	h, _ := on.(*channel)
	switch {
	case c.closed:
		return nil, errClosed(op)
	case on != nil && (h == nil || h.closed || h.context != c):
		return nil, refuse(op, syscall.EINVAL, "the channel is closed or another context's")
	case entries == 0:
		return nil, refuse(op, syscall.EINVAL, "a queue needs an entry")
	}
	most := c.device.spec.MaxCQE
	if err := within(op, bound{"entries", entries, most, "max_cqe"}, bound{"as the vector", vector, compVectors - 1, "the last"}); err != nil {
		return nil, err
	}
	size := min(1<<bits.Len(uint(entries))-1, most)
	share, err := c.acquire(op, kindCQ, int64(size+1)*cqeSize)
	if err != nil {
		return nil, err
	}
	if h != nil {
		h.users++
	}
	return &cq{holding: share, channel: h, size: size}, nil
}

func (q *cq) Size() int { return q.size }

func (q *cq) Poll(into []verbs.WC) (int, error) {
	const op = "ibv_poll_cq"
	if q.closed() {
		return 0, errClosed(op)
	}
	l := q.context.library
	l.now()
	if q.entries.len() == 0 {
		if q.overrun {
			return 0, refuse(op, syscall.EOVERFLOW, "%s", q.overrunCause())
		}
		l.owner.Core.Probe(1)
		l.idle()
		return 0, nil
	}
	n := min(len(into), q.entries.len())
	for i := range n {
		e := q.entries.pop()
		into[i], e.pair.freed = e.WC, max(e.pair.freed, e.frees)
	}
	return n, nil
}

func (q *cq) Notify(solicitedOnly bool) error {
	switch {
	case q.closed():
		return errClosed("ibv_req_notify_cq")
	case solicitedOnly:
		q.armed = max(q.armed, armedSolicited)
	default:
		q.armed = armedAll
	}
	return nil
}

func (q *cq) add(e cqe, solicited bool) {
	l := q.context.library
	switch {
	case q.overrun:
		return
	case q.entries.len() == q.size:
		q.overrun = true
		q.context.raise(verbs.AsyncEvent{Type: verbs.EventCQErr, CQ: q})
		l.node.At(0, sim.HandlerFunc(q.failPairs)) // not now: the caller is in the midst of a queue
		return
	}
	*q.entries.push() = e
	l.notify(Notice{CQ: q})
	if q.armed == armedAll || q.armed == armedSolicited && (solicited || e.Status != verbs.Success) {
		q.armed = unarmed
		if q.channel != nil {
			*q.channel.events.push() = q
			l.notify(Notice{Channel: q.channel})
		}
	}
}

func (q *cq) failPairs(*sim.Partition) {
	for pair := range q.context.eachPair {
		if (pair.sendCQ == q || pair.recvCQ == q) && pair.attr.State != verbs.QPReset && pair.attr.State != verbs.QPError {
			pair.raise(verbs.EventQPFatal)
			pair.enterError(q.overrunCause())
		}
	}
}

func (q *cq) overrunCause() string {
	return fmt.Sprintf("a completion queue of %d entries overran", q.size)
}

func (q *cq) Close() error {
	if q.closed() {
		return nil
	}
	if err := q.release("ibv_destroy_cq", q.users); err != nil {
		return err
	}
	q.context.events.remove(func(e *verbs.AsyncEvent) bool { return e.CQ == q })
	if q.channel != nil {
		q.channel.users--
		q.channel.events.remove(func(e **cq) bool { return *e == q })
	}
	return nil
}
