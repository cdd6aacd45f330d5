package emu

import (
	"github.com/simrun/simrun/hw/verbs"
)

type srq struct {
	resource
	receiveQueue
	limit, users int

	// For XRC:
	xrcd *xrcd
	cq   *cq
	num  uint32
}

func (p *pd) CreateSRQ(attr verbs.SRQAttr) (verbs.SRQ, error) {
	s, err := p.newSRQ("ibv_create_srq", attr)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *srq) Num() uint32 { return s.num }

func (p *pd) newSRQ(op string, attr verbs.SRQAttr) (*srq, error) {
	if p.closed() {
		return nil, errClosed(op)
	}
	limits := &p.context.device.spec.Limits
	if err := within(op,
		bound{"receives", attr.MaxWR, limits.MaxSRQWR, "max_srq_wr"},
		bound{"elements", attr.MaxSGE, limits.MaxSRQSGE, "max_srq_sge"},
	); err != nil {
		return nil, err
	}
	attr.MaxWR = max(attr.MaxWR, 1)
	width := max(attr.MaxSGE, 1)
	share, err := p.context.acquire(op, kindSRQ, int64(attr.MaxWR)*int64(width+1)*sgeSize)
	if err != nil {
		return nil, err
	}
	p.users++
	return &srq{resource: share, receiveQueue: receiveQueue{pd: p, capacity: attr.MaxWR, width: width}}, nil
}

func (s *srq) PostRecv(wrs []verbs.RecvWR) (int, error) {
	const op = "ibv_post_srq_recv"
	if s.closed() {
		return 0, errClosed(op)
	}
	return s.post(op, wrs)
}

func (s *srq) SetLimit(limit int) error {
	const op = "ibv_modify_srq"
	if s.closed() {
		return errClosed(op)
	}
	if err := within(op, bound{"as the limit", limit, s.capacity, "the queue's size"}); err != nil {
		return err
	}
	s.limit = limit
	return nil
}

func (s *srq) Query() (verbs.SRQAttr, error) {
	if s.closed() {
		return verbs.SRQAttr{}, errClosed("ibv_query_srq")
	}
	return verbs.SRQAttr{MaxWR: s.capacity, MaxSGE: s.width, Limit: s.limit}, nil
}

func (s *srq) Close() error {
	if s.closed() {
		return nil
	}
	if err := s.release("ibv_destroy_srq", s.users); err != nil {
		return err
	}
	s.pd.users--
	if s.xrcd != nil {
		s.leaveDomain()
	}
	s.context.events.remove(func(e *verbs.AsyncEvent) bool { return e.SRQ == s })
	return nil
}
