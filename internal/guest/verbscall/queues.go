package verbscall

import (
	"fmt"
	"math"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

func (c *session) createChannel(r *request) error {
	parent, context, ok := find[verbs.Context](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	channel, err := context.CreateChannel()
	if err != nil {
		return err
	}
	return c.keep(&object{value: channel}, parent, true)
}

func (c *session) nextCQEvent(r *request) error {
	o, channel, ok := find[verbs.Channel](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	cq, ok := channel.Next()
	if o.ring(); !ok {
		return unix.EAGAIN
	}
	about := c.holders[cq]
	about.completionEvents++
	c.reply.words(about.cookie)
	return nil
}

func (c *session) createCQ(r *request) error {
	parent, context, ok := find[verbs.Context](c, r)
	cookie, entries := r.word(), r.int()
	on, channel, known := findOptional[verbs.Channel](c, r)
	vector := r.int()
	if err := r.check(ok && known); err != nil {
		return err
	}
	cq, err := context.CreateCQ(entries, channel, vector)
	if err == nil {
		err = c.keep(&object{value: cq, cookie: cookie, channel: on}, parent, false)
	}
	if err == nil {
		c.reply.ints(cq.Size())
	}
	return err
}

// poll also gives the board's count for the queue, if it is empty now.
func (c *session) poll(r *request) error {
	const notDrained = math.MaxUint64
	o, cq, ok := find[verbs.CQ](c, r)
	most := r.word()
	if err := r.check(ok && most <= mostPolled); err != nil {
		return err
	}
	n, err := cq.Poll(c.completions[:most])
	drainedAt := uint64(c.board.count(o.handle).Load())
	if (emu.Notice{CQ: cq}).Stands() {
		drainedAt = notDrained
	}
	if err != nil {
		return err
	}
	c.reply.words(drainedAt, uint64(n))
	for i := range n {
		wc := &c.completions[i]
		c.reply.words(wc.ID, uint64(wc.Status), uint64(wc.Opcode), uint64(wc.Flags), uint64(wc.ByteLen), uint64(wc.Imm),
			uint64(wc.QPNum), uint64(wc.SrcQP), uint64(wc.SLID))
		if wc.Status != verbs.Success && wc.Status != verbs.WRFlushErr && c.ranks[c.rank].failure == "" {
			c.ranks[c.rank].failure = c.explain(o.context, wc)
		}
	}
	return nil
}

func (c *session) explain(context *object, wc *verbs.WC) string {
	text := fmt.Sprintf("%v on QP %#x at %v", wc.Status, wc.QPNum, c.clock.now)
	for _, o := range c.objects {
		if qp, ok := o.value.(verbs.QP); ok && o.context == context && qp.Num() == wc.QPNum && qp.Cause() != "" {
			return text + ": " + qp.Cause()
		}
	}
	return text
}

func (c *session) notify(r *request) error {
	_, cq, ok := find[verbs.CQ](c, r)
	solicitedOnly := r.bool()
	if err := r.check(ok); err != nil {
		return err
	}
	return cq.Notify(solicitedOnly)
}

func (c *session) createSRQ(r *request) error {
	parent, pd, ok := find[verbs.PD](c, r)
	cookie, attr := r.word(), verbs.SRQAttr{MaxWR: r.int(), MaxSGE: r.int()}
	if err := r.check(ok); err != nil {
		return err
	}
	srq, err := pd.CreateSRQ(attr)
	if err == nil {
		err = c.keep(&object{value: srq, cookie: cookie}, parent, false)
	}
	if err != nil {
		return err
	}
	return c.describeSRQ(srq)
}

func (c *session) querySRQ(r *request) error {
	_, srq, ok := find[verbs.SRQ](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	return c.describeSRQ(srq)
}

func (c *session) describeSRQ(srq verbs.SRQ) error {
	attr, err := srq.Query()
	c.reply.ints(attr.MaxWR, attr.MaxSGE, attr.Limit)
	return err
}

func (c *session) setLimit(r *request) error {
	_, srq, ok := find[verbs.SRQ](c, r)
	limit := r.int()
	if err := r.check(ok); err != nil {
		return err
	}
	return srq.SetLimit(limit)
}

func (c *session) createQP(r *request) error {
	parent, pd, ok := find[verbs.PD](c, r)
	cookie, init := r.word(), verbs.QPInit{Type: verbs.QPType(r.int())}
	// The emulation refuses a missing completion queue itself, after a type that needs none.
	_, init.SendCQ, _ = find[verbs.CQ](c, r)
	_, init.RecvCQ, _ = find[verbs.CQ](c, r)
	_, srq, known := findOptional[verbs.SRQ](c, r)
	init.SRQ, init.SignalAll = srq, r.bool()
	init.Cap = verbs.QPCap{MaxSendWR: r.int(), MaxRecvWR: r.int(), MaxSendSGE: r.int(), MaxRecvSGE: r.int(), MaxInlineData: r.int()}
	if err := r.check(ok && known); err != nil {
		return err
	}
	qp, err := pd.CreateQP(init)
	if err == nil {
		err = c.keep(&object{value: qp, cookie: cookie}, parent, false)
	}
	if err == nil {
		size := qp.Cap()
		c.reply.ints(int(qp.Num()), size.MaxSendWR, size.MaxRecvWR, size.MaxSendSGE, size.MaxRecvSGE, size.MaxInlineData)
	}
	return err
}

func (c *session) modifyQP(r *request) error {
	_, qp, ok := find[verbs.QP](c, r)
	mask, attr := verbs.QPMask(r.word()), verbs.QPAttr{
		State: verbs.QPState(r.int()), CurState: verbs.QPState(r.int()), NotifyDrained: r.bool(), Access: verbs.Access(r.word()),
		PKeyIndex: uint16(r.word()), Port: r.int(), QKey: r.uint32(), PathMTU: verbs.MTU(r.int()),
		DestQPN: r.uint32(), RQPSN: r.uint32(), SQPSN: r.uint32(), MaxRdAtomic: r.uint8(), MaxDestRdAtomic: r.uint8(),
		MinRNRTimer: r.uint8(), Timeout: r.uint8(), RetryCount: r.uint8(), RNRRetry: r.uint8(), AH: r.path(),
	}
	if err := r.check(ok); err != nil {
		return err
	}
	return qp.Modify(attr, mask)
}

func (c *session) queryQP(r *request) error {
	_, qp, ok := find[verbs.QP](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	a, err := qp.Query()
	c.reply.words(uint64(a.State), uint64(a.CurState), bit(a.NotifyDrained), uint64(a.Access),
		uint64(a.PKeyIndex), uint64(a.Port), uint64(a.QKey), uint64(a.PathMTU),
		uint64(a.DestQPN), uint64(a.RQPSN), uint64(a.SQPSN), uint64(a.MaxRdAtomic), uint64(a.MaxDestRdAtomic),
		uint64(a.MinRNRTimer), uint64(a.Timeout), uint64(a.RetryCount), uint64(a.RNRRetry))
	c.reply.path(&a.AH)
	return err
}
