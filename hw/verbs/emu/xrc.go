package emu

import (
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// xrcDomain is what the processes that open one file share.
type xrcDomain struct {
	file string
	// context holds the receiving pairs, which belong to no one process.
	context *context
	queues  map[uint32]*srq
	opened  int
}

// xrcd is one process's hold on a domain.
type xrcd struct {
	resource
	domain  *xrcDomain
	queues  []*srq
	handles []*sharedQP
}

func (c *context) OpenXRCD(init verbs.XRCDInit) (verbs.XRCD, error) {
	const op = "ibv_open_xrcd"
	d := c.device
	domain := d.domains[init.File]
	switch {
	case c.closed:
		return nil, errClosed(op)
	case !d.hasXRC():
		return nil, refuse(op, syscall.EOPNOTSUPP, "%s has no XRC", d.spec.Name)
	case domain != nil && init.Exclusive:
		return nil, refuse(op, syscall.EINVAL, "the file has a domain already")
	case domain == nil && !init.Create:
		return nil, refuse(op, syscall.EAGAIN, "the file has no domain, and O_CREAT is not set")
	}
	share, err := c.acquire(op, kindPD, 0)
	if err != nil {
		return nil, err
	}
	if domain == nil {
		kernel := &Library{fabric: c.library.fabric, node: c.library.node, owner: Owner{Core: new(c.library.node.Core(0))}}
		domain = &xrcDomain{file: init.File, context: &context{library: kernel, device: d}, queues: map[uint32]*srq{}}
	}
	if init.File != "" {
		d.domains[init.File] = domain
	}
	domain.opened++
	x := &xrcd{resource: share, domain: domain}
	c.domains = append(c.domains, x)
	return x, nil
}

func (x *xrcd) Close() error {
	if x.closed() {
		return nil
	}
	if err := x.release("ibv_close_xrcd", len(x.queues)+len(x.handles)); err != nil {
		return err
	}
	x.context.domains = without(x.context.domains, x)
	x.domain.opened--
	if x.domain.opened == 0 {
		delete(x.context.device.domains, x.domain.file)
	}
	return nil
}

// abandon closes the hold with all that was made from it, as its context ends.
func (x *xrcd) abandon(cause string) {
	for len(x.handles) > 0 {
		x.handles[0].leave(cause)
	}
	for len(x.queues) > 0 {
		_ = x.queues[0].Close() // no pair counts as its user, so this cannot fail
	}
	_ = x.Close() // nor can this, now
}

func (x *xrcd) CreateSRQ(domain verbs.PD, completions verbs.CQ, attr verbs.SRQAttr) (verbs.XRCSRQ, error) {
	const op = "ibv_create_srq_ex"
	p, _ := domain.(*pd)
	queue, _ := completions.(*cq)
	if x.closed() || p == nil || queue == nil || !x.context.holds(&p.resource) || !x.context.holds(&queue.resource) {
		return nil, refuse(op, syscall.EINVAL, "a domain or the completion queue is missing, closed or another context's")
	}
	s, err := p.newSRQ(op, attr)
	if err != nil {
		return nil, err
	}
	d := x.context.device
	d.lastSRQN++
	s.xrcd, s.cq, s.num = x, queue, d.lastSRQN
	x.queues = append(x.queues, s)
	x.domain.queues[s.num] = s
	queue.users++
	return s, nil
}

// leaveDomain follows the closing of a queue that was made by an [xrcd].
func (s *srq) leaveDomain() {
	s.xrcd.queues = without(s.xrcd.queues, s)
	delete(s.xrcd.domain.queues, s.num)
	s.cq.users--
	s.wakeRNRWaiters(s.context.device.node, s.context.device.node.now())
}

// sharedQP is one process's hold on a receiving pair.
type sharedQP struct {
	pair *qp
	xrcd *xrcd // nil once it is closed
}

func (x *xrcd) CreateQP() (verbs.QP, error) {
	const op = "ibv_create_qp_ex"
	if x.closed() {
		return nil, errClosed(op)
	}
	q, err := x.domain.context.newQP(op, verbs.XRCRecv, 0)
	if err != nil {
		return nil, err
	}
	q.domain = x.domain
	return x.share(q), nil
}

func (x *xrcd) OpenQP(number uint32) (verbs.QP, error) {
	q := x.context.device.pair(number)
	if x.closed() || q == nil || q.released || q.domain != x.domain {
		return nil, refuse("ibv_open_qp", syscall.EINVAL, "the domain is closed, or has no QP %#x", number)
	}
	return x.share(q), nil
}

func (x *xrcd) share(q *qp) *sharedQP {
	h := &sharedQP{pair: q, xrcd: x}
	x.handles = append(x.handles, h)
	q.handles = append(q.handles, h)
	return h
}

func (h *sharedQP) Num() uint32      { return h.pair.num }
func (h *sharedQP) Cap() verbs.QPCap { return verbs.QPCap{} }
func (h *sharedQP) Cause() string    { return h.pair.Cause() }

func (h *sharedQP) Modify(attr verbs.QPAttr, mask verbs.QPMask) error {
	if h.xrcd == nil {
		return errClosed(opModify)
	}
	return h.pair.Modify(attr, mask)
}

func (h *sharedQP) Query() (verbs.QPAttr, error) {
	if h.xrcd == nil {
		return verbs.QPAttr{}, errClosed("ibv_query_qp")
	}
	return h.pair.Query()
}

func (h *sharedQP) PostSend([]verbs.SendWR) (int, error) {
	return 0, refuse("ibv_post_send", syscall.EINVAL, "a receiving XRC pair has no queues")
}

func (h *sharedQP) PostRecv([]verbs.RecvWR) (int, error) {
	return 0, refuse("ibv_post_recv", syscall.EINVAL, "a receiving XRC pair has no queues")
}

func (h *sharedQP) Close() error {
	if h.xrcd != nil {
		h.leave("")
	}
	return nil
}

func (h *sharedQP) leave(cause string) {
	x, q := h.xrcd, h.pair
	x.context.events.remove(func(e *verbs.AsyncEvent) bool { return e.QP == h })
	h.xrcd = nil
	x.handles = without(x.handles, h)
	q.handles = without(q.handles, h)
	if len(q.handles) == 0 {
		q.destroy(cause)
	}
}
