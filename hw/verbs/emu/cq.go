package emu

import (
	"cmp"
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
	resource
	channel *channel
	entries ring[cqe]
	size    int
	users   int
	armed   arming
	// unannounced is how many entries have come since the last event. Some may have been polled.
	unannounced int
	timestamps  bool
	overrun     bool
}

type cqe struct {
	verbs.WC
	pair *qp
	// frees is how many of the pair's sends are over once this is polled; 0 for a receive.
	frees     uint64
	solicited bool
}

func (c *context) CreateCQ(entries int, on verbs.Channel, vector int) (verbs.CQ, error) {
	return c.createCQ(entries, on, vector, false)
}

func (c *context) CreateTimestampCQ(entries int, on verbs.Channel, vector int) (verbs.CQ, error) {
	return c.createCQ(entries, on, vector, true)
}

func (c *context) Clock() (uint64, error) {
	if c.closed {
		return 0, errClosed("ibv_query_rt_values_ex")
	}
	return uint64(c.library.now() / sim.Nanosecond), nil
}

func (c *context) createCQ(entries int, on verbs.Channel, vector int, timestamps bool) (verbs.CQ, error) {
	const op = "ibv_create_cq"
	h, _ := on.(*channel)
	switch {
	case c.closed:
		return nil, errClosed(op)
	case on != nil && (h == nil || h.closed || h.context != c):
		return nil, refuse(op, syscall.EINVAL, "the channel is closed or another context's")
	}
	size, err := c.device.cqSize(op, entries)
	if err := cmp.Or(err, within(op, bound{"as the vector", vector, compVectors - 1, "the last"})); err != nil {
		return nil, err
	}
	share, err := c.acquire(op, kindCQ, int64(size+1)*cqeSize)
	if err != nil {
		return nil, err
	}
	if h != nil {
		h.users++
	}
	return &cq{resource: share, channel: h, size: size, timestamps: timestamps}, nil
}

// cqSize returns how many entries a queue is given.
func (d *device) cqSize(op string, entries int) (int, error) {
	if entries == 0 {
		return 0, refuse(op, syscall.EINVAL, "a queue needs an entry")
	}
	most := d.spec.MaxCQE
	return min(1<<bits.Len(uint(entries))-1, most), within(op, bound{"entries", entries, most, "max_cqe"})
}

func (q *cq) Resize(entries int) error {
	const op = "ibv_resize_cq"
	size, err := q.context.device.cqSize(op, entries)
	switch {
	case q.closed():
		return errClosed(op)
	case err != nil:
		return err
	case entries < q.entries.len():
		return refuse(op, syscall.EINVAL, "%d entries asked, and the queue holds %d", entries, q.entries.len())
	}
	if err := q.relock(op, int64(size+1)*cqeSize); err != nil {
		return err
	}
	q.size = size
	return nil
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
		into[i] = e.WC
		e.pair.freed = max(e.pair.freed, e.frees)
		l.checkPolled(&e)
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
	// As on ConnectX, what came too late for the last poll raises the event. UCX relies on it.
	for i := max(q.entries.len()-q.unannounced, 0); i < q.entries.len() && q.armed != unarmed; i++ {
		q.announce(q.entries.at(i))
	}
	return nil
}

// announce raises the event, if the queue is armed for that entry.
func (q *cq) announce(e *cqe) {
	if q.armed == unarmed || q.armed == armedSolicited && !e.solicited && e.Status == verbs.Success {
		return
	}
	q.armed, q.unannounced = unarmed, 0
	if q.channel != nil {
		*q.channel.events.push() = q
		q.context.library.notify(Notice{Channel: q.channel})
	}
}

func (q *cq) add(e cqe) {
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
	if q.timestamps {
		e.Timestamp = uint64(q.context.device.node.now() / sim.Nanosecond)
	}
	*q.entries.push() = e
	q.unannounced++
	l.notify(Notice{CQ: q})
	q.announce(&e)
}

func (q *cq) failPairs(*sim.Partition) {
	for pair := range q.context.eachPair {
		if (pair.sendCQ == q || pair.sink.cq == q) && pair.attr.State != verbs.QPReset && pair.attr.State != verbs.QPError {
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
