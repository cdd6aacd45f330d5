package emu

import (
	"cmp"
	"fmt"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// wqeSize is the least locked memory of one send request, as on ConnectX.
const wqeSize = 64

type qp struct {
	holding
	node           *node
	pd             *pd
	sendCQ, recvCQ *cq
	srq            *srq
	receives       *receiveQueue
	granted        verbs.QPCap
	attr           verbs.QPAttr // its PSNs move on with the traffic
	path
	sendQueue
	responder responder

	cause     string
	num       uint32
	service   verbs.QPType
	signalAll bool
}

func (p *pd) CreateQP(init verbs.QPInit) (verbs.QP, error) {
	const op = "ibv_create_qp"
	c := p.context
	d := c.device
	sends, _ := init.SendCQ.(*cq)
	receives, _ := init.RecvCQ.(*cq)
	shared, _ := init.SRQ.(*srq)
	switch {
	case p.closed():
		return nil, errClosed(op)
	case init.Type != verbs.RC && init.Type != verbs.UD:
		return nil, refuse(op, syscall.EOPNOTSUPP, "only RC and UD are emulated")
	case init.Type == verbs.UD && d.iwarp:
		return nil, refuse(op, syscall.EOPNOTSUPP, "iWARP has no datagrams")
	case sends == nil || receives == nil || !c.holds(&sends.holding) || !c.holds(&receives.holding):
		return nil, refuse(op, syscall.EINVAL, "a completion queue is missing, closed or another context's")
	case init.SRQ != nil && (shared == nil || !c.holds(&shared.holding)):
		return nil, refuse(op, syscall.EINVAL, "the shared receive queue is closed or another context's")
	}
	granted, locked, err := d.grant(op, init)
	if err != nil {
		return nil, err
	}
	share, err := c.acquire(op, kindQP, locked)
	if err != nil {
		return nil, err
	}
	q := &qp{
		holding: share, node: d.node, pd: p, sendCQ: sends, recvCQ: receives, srq: shared, granted: granted,
		sendQueue: sendQueue{deadline: noDeadline},
		num:       d.firstQPN + uint32(len(d.pairs)), service: init.Type, signalAll: init.SignalAll,
	}
	if shared != nil {
		q.receives = &shared.receiveQueue
	} else {
		q.receives = &receiveQueue{pd: p, capacity: granted.MaxRecvWR, width: granted.MaxRecvSGE}
	}
	d.pairs = append(d.pairs, q)
	q.countUse(1)
	return q, nil
}

func (c *context) holds(h *holding) bool { return h.context == c && !h.released }

// grant returns the capacities of a new pair, and the memory that its queues lock.
func (d *device) grant(op string, init verbs.QPInit) (verbs.QPCap, int64, error) {
	size, limits := init.Cap, &d.spec.Limits
	if init.SRQ != nil {
		size.MaxRecvWR, size.MaxRecvSGE = 0, 0
	}
	err := within(op,
		bound{"sends", size.MaxSendWR, limits.MaxQPWR, "max_qp_wr"},
		bound{"receives", size.MaxRecvWR, limits.MaxQPWR, "max_qp_wr"},
		bound{"elements of a send", size.MaxSendSGE, limits.MaxSGE, "max_sge"},
		bound{"elements of a receive", size.MaxRecvSGE, limits.MaxSGE, "max_sge"},
		bound{"inline bytes", size.MaxInlineData, limits.MaxInlineData, "max_inline_data"},
	)
	size.MaxSendSGE = max(size.MaxSendSGE, 1)
	if init.SRQ == nil {
		size.MaxRecvSGE = max(size.MaxRecvSGE, 1)
	}
	// A send is 32 bytes of control and its elements or inline data, in whole blocks.
	wqe := (32 + max(size.MaxSendSGE*sgeSize, size.MaxInlineData+4) + wqeSize - 1) / wqeSize * wqeSize
	return size, int64(size.MaxSendWR)*int64(wqe) + int64(size.MaxRecvWR)*int64(size.MaxRecvSGE)*sgeSize, err
}

func (q *qp) countUse(change int) {
	q.pd.users += change
	q.sendCQ.users += change
	q.recvCQ.users += change
	if q.srq != nil {
		q.srq.users += change
	}
}

func (q *qp) Num() uint32      { return q.num }
func (q *qp) Cap() verbs.QPCap { return q.granted }

func (q *qp) Cause() string {
	if q.cause == "" && q.parked {
		return starvedCause(q.attr.DestQPN, q.to) + ", and an RNR retry count of 7 waits for ever"
	}
	return q.cause
}

func (q *qp) String() string { return q.context.device.pairName(q.num) }

func (q *qp) inError() string { return fmt.Sprintf("%v is in ERR: %s", q, q.cause) }

func (q *qp) Query() (verbs.QPAttr, error) {
	if q.closed() {
		return verbs.QPAttr{}, errClosed("ibv_query_qp")
	}
	attr := q.attr
	attr.CurState = attr.State
	return attr, nil
}

func (q *qp) raise(t verbs.EventType) { q.context.raise(verbs.AsyncEvent{Type: t, QP: q}) }

// enterError stops the pair and flushes its queues.
func (q *qp) enterError(cause string) {
	if q.attr.State == verbs.QPError {
		return
	}
	q.attr.State, q.cause = verbs.QPError, cause
	q.responder.stop(q.node, q.inError())
	q.recallPair(q.inError(), false)
	if q.srq == nil {
		q.flushReceives()
	}
	q.flushSends()
	if q.srq != nil {
		q.raise(verbs.EventLastWQEReached)
	}
}

// reset forgets the pair's attributes, its work and its completions.
func (q *qp) reset(cause string) {
	q.responder.stop(q.node, cause)
	q.recallPair(cause, true)
	for q.oldest != nil {
		q.node.requests.Put(q.takeOldest())
	}
	q.sendQueue = sendQueue{deadline: noDeadline, epoch: q.epoch + 1, msn: q.msn, unacknowledged: q.msn}
	q.attr, q.path, q.cause = verbs.QPAttr{}, path{}, ""
	if q.srq == nil {
		q.receives.slots = ring[receiveSlot]{}
	}
	own := func(e *cqe) bool { return e.pair == q }
	q.sendCQ.entries.remove(own)
	q.recvCQ.entries.remove(own)
}

func (q *qp) Close() error {
	if !q.closed() {
		q.destroy("")
	}
	return nil
}

// destroy closes the pair. With a cause, it keeps its number, to tell peers why it is silent.
func (q *qp) destroy(cause string) {
	q.reset(cmp.Or(cause, q.String()+" was destroyed"))
	if d := q.context.device; cause == "" {
		d.pairs[q.num-d.firstQPN] = nil
	}
	q.cause = cause
	q.countUse(-1)
	q.context.events.remove(func(e *verbs.AsyncEvent) bool { return e.QP == q })
	_ = q.release("ibv_destroy_qp", 0) // a pair has no users, so this cannot fail
}
