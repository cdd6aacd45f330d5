package verbscall

import (
	"cmp"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

func (c *session) createChannel(q *wire.Object, r *wire.Object) error {
	parent, context, err := find[verbs.Context](c, q.Handle)
	if err != nil {
		return err
	}
	channel, err := context.CreateChannel()
	if err == nil {
		r.Handle, err = c.keepWithEvents(&object{value: channel}, parent)
	}
	return err
}

func (c *session) nextCQEvent(q *wire.Object, r *wire.Event) error {
	o, channel, err := find[verbs.Channel](c, q.Handle)
	if err != nil {
		return err
	}
	cq, ok := channel.Next()
	o.updateReadable()
	if !ok {
		return unix.EAGAIN
	}
	about := c.objectOf[cq]
	about.taken.CompletionEvents++
	r.Cookie = about.cookie
	return nil
}

func (c *session) createCQ(q *wire.NewCQ, r *wire.CreatedCQ) error {
	parent, context, err := find[verbs.ContextEx](c, q.Context)
	on, channel, unknown := findOptional[verbs.Channel](c, q.Channel)
	if err := cmp.Or(err, unknown); err != nil {
		return err
	}
	create := context.CreateCQ
	if q.Timestamps {
		create = context.CreateTimestampCQ
	}
	cq, err := create(q.Entries, channel, q.Vector)
	if err == nil {
		r.Entries = cq.Size()
		r.Handle, err = c.keep(&object{value: cq, cookie: q.Cookie, channel: on}, parent)
	}
	return err
}

func (c *session) poll(q *wire.PollCQ, r *wire.Polled) error {
	o, cq, err := find[verbs.CQ](c, q.CQ)
	if err != nil || q.Most < 0 || q.Most > wire.MostPolled {
		return unix.EINVAL
	}
	n, err := cq.Poll(c.completions[:q.Most])
	if err != nil {
		return err
	}
	r.Drained = !emu.Notice{CQ: cq}.Pending()
	r.Count = c.completionCount(o).Load()
	r.Completions = c.completions[:n]
	for i := range n {
		c.noteOutcome(o.context, &c.completions[i])
	}
	return nil
}

func (c *session) noteOutcome(context *object, wc *verbs.WC) {
	switch r := &c.ranks[c.rank]; {
	case wc.Status == verbs.Success && wc.QPNum == r.failedQP:
		r.failure = ""
	case wc.Status != verbs.Success && wc.Status != verbs.WRFlushErr && r.failure == "":
		r.failure = c.explain(context, wc)
		r.failedQP = wc.QPNum
	}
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

func (c *session) notify(q *wire.ArmCQ, _ *wire.None) error {
	_, cq, err := find[verbs.CQ](c, q.CQ)
	if err != nil {
		return err
	}
	return cq.Notify(q.SolicitedOnly)
}

func (c *session) createSRQ(q *wire.NewSRQ, r *wire.CreatedSRQ) error {
	parent, pd, err := find[verbs.PD](c, q.PD)
	if err != nil {
		return err
	}
	srq, err := pd.CreateSRQ(q.Attr)
	if err == nil {
		r.Handle, err = c.keep(&object{value: srq, cookie: q.Cookie}, parent)
	}
	if err == nil {
		r.Attr, err = srq.Query()
	}
	return err
}

func (c *session) querySRQ(q *wire.Object, r *verbs.SRQAttr) error {
	_, srq, err := find[verbs.SRQ](c, q.Handle)
	if err == nil {
		*r, err = srq.Query()
	}
	return err
}

func (c *session) setLimit(q *wire.ArmSRQ, _ *wire.None) error {
	_, srq, err := find[verbs.SRQ](c, q.SRQ)
	if err != nil {
		return err
	}
	return srq.SetLimit(q.Limit)
}

func (c *session) createQP(q *wire.NewQP, r *wire.CreatedQP) error {
	parent, pd, err := find[verbs.PD](c, q.PD)
	_, srq, unknown := findOptional[verbs.SRQ](c, q.SRQ)
	if err := cmp.Or(err, unknown); err != nil {
		return err
	}
	init := q.QPInit
	init.SRQ = srq
	// The emulation refuses a missing completion queue itself, after a type that needs none.
	_, init.SendCQ, _ = find[verbs.CQ](c, q.SendCQ)
	_, init.RecvCQ, _ = find[verbs.CQ](c, q.RecvCQ)
	qp, err := pd.CreateQP(init)
	if err == nil {
		r.Number, r.Cap = qp.Num(), qp.Cap()
		r.Handle, err = c.keep(&object{value: qp, cookie: q.Cookie}, parent)
	}
	return err
}

func (c *session) modifyQP(q *wire.QPChange, _ *wire.None) error {
	_, qp, err := find[verbs.QP](c, q.QP)
	if err != nil {
		return err
	}
	return qp.Modify(q.Attr, q.Mask)
}

func (c *session) queryQP(q *wire.Object, r *verbs.QPAttr) error {
	_, qp, err := find[verbs.QP](c, q.Handle)
	if err == nil {
		*r, err = qp.Query()
	}
	return err
}
