package emu

import (
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// wqeSize is the least locked memory of one send request, as on ConnectX.
const wqeSize = 64

func (p *pd) CreateQP(init verbs.QPInit) (verbs.QP, error) {
	const op = "ibv_create_qp"
	c := p.context
	if init.Type == verbs.XRCSend {
		init.RecvCQ = init.SendCQ
		init.SRQ = nil
		init.Cap.MaxRecvWR = 0
		init.Cap.MaxRecvSGE = 0
	}
	sends, _ := init.SendCQ.(*cq)
	receives, _ := init.RecvCQ.(*cq)
	shared, _ := init.SRQ.(*srq)
	switch lack := c.device.lacks(init.Type); {
	case p.closed():
		return nil, errClosed(op)
	case lack != "":
		return nil, refuse(op, syscall.EOPNOTSUPP, "%s", lack)
	case init.Type == verbs.XRCRecv:
		return nil, refuse(op, syscall.EINVAL, "a receiving XRC pair is made in an XRC domain")
	case sends == nil || receives == nil || !c.holds(&sends.resource) || !c.holds(&receives.resource):
		return nil, refuse(op, syscall.EINVAL, "a completion queue is missing, closed or another context's")
	case init.SRQ != nil && (shared == nil || !c.holds(&shared.resource) || shared.xrcd != nil):
		return nil, refuse(op, syscall.EINVAL, "the shared receive queue is closed, another context's or for XRC")
	}
	granted, locked, err := c.device.grant(op, init)
	if err != nil {
		return nil, err
	}
	q, err := c.newQP(op, init.Type, locked)
	if err != nil {
		return nil, err
	}
	q.pd = p
	q.sendCQ = sends
	q.granted = granted
	q.signalAll = init.SignalAll
	switch {
	case shared != nil:
		q.sink = sink{pd: p, cq: receives, receives: &shared.receiveQueue, srq: shared}
	case init.Type != verbs.XRCSend:
		q.sink = sink{pd: p, cq: receives, receives: &receiveQueue{pd: p, capacity: granted.MaxRecvWR, width: granted.MaxRecvSGE}}
	}
	q.countUse(1)
	return q, nil
}

// lacks says why the device has no pairs of a type, if it has none.
func (d *device) lacks(service verbs.QPType) string {
	switch xrc := service == verbs.XRCSend || service == verbs.XRCRecv; {
	case service == verbs.RC:
		return ""
	case !xrc && service != verbs.UC && service != verbs.UD:
		return "only RC, UC, UD and XRC are emulated"
	case d.iwarp:
		return "iWARP has only reliable connections"
	case xrc && !d.hasXRC():
		return d.spec.Name + " has no XRC"
	}
	return ""
}

func (c *context) newQP(op string, service verbs.QPType, locked int64) (*qp, error) {
	share, err := c.acquire(op, kindQP, locked)
	if err != nil {
		return nil, err
	}
	d := c.device
	q := &qp{resource: share, node: d.node, service: service, sendQueue: sendQueue{deadline: noDeadline}, num: d.firstQPN + uint32(len(d.pairs))}
	d.pairs = append(d.pairs, q)
	return q, nil
}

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
	if q.service == verbs.XRCRecv {
		return
	}
	q.pd.users += change
	q.sendCQ.users += change
	if q.sink.cq != nil {
		q.sink.cq.users += change
	}
	if q.sink.srq != nil {
		q.sink.srq.users += change
	}
}
