package verbscall

import (
	"cmp"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
)

func (c *session) resizeCQ(q *wire.CreatedCQ, r *wire.CreatedCQ) error {
	_, cq, err := find[verbs.CQEx](c, q.Handle)
	if err == nil {
		err = cq.Resize(q.Entries)
		r.Entries = cq.Size()
	}
	return err
}

func (c *session) readClock(q *wire.Object, r *wire.Ticks) error {
	_, context, err := find[verbs.ContextEx](c, q.Handle)
	if err == nil {
		r.Ticks, err = context.Clock()
	}
	return err
}

func (c *session) multicast(q *wire.Membership, _ *wire.None) error {
	_, qp, err := find[verbs.QPEx](c, q.QP)
	switch {
	case err != nil:
		return err
	case q.Attach:
		return qp.AttachMcast(q.Group, q.LID)
	}
	return qp.DetachMcast(q.Group, q.LID)
}

func (c *session) openXRCD(q *wire.NewXRCD, r *wire.Object) error {
	parent, context, err := find[verbs.ContextEx](c, q.Context)
	if err != nil {
		return err
	}
	xrcd, err := context.OpenXRCD(q.XRCDInit)
	if err == nil {
		r.Handle, err = c.keep(&object{value: xrcd}, parent)
	}
	return err
}

func (c *session) createXRCSRQ(q *wire.NewXRCSRQ, r *wire.CreatedSRQ) error {
	parent, xrcd, noDomain := find[verbs.XRCD](c, q.XRCD)
	_, pd, noPD := find[verbs.PD](c, q.PD)
	_, cq, noCQ := find[verbs.CQ](c, q.CQ)
	if err := cmp.Or(noDomain, noPD, noCQ); err != nil {
		return err
	}
	srq, err := xrcd.CreateSRQ(pd, cq, q.Attr)
	if err == nil {
		r.Number = srq.Num()
		r.Handle, err = c.keep(&object{value: srq, cookie: q.Cookie}, parent)
	}
	if err == nil {
		r.Attr, err = srq.Query()
	}
	return err
}

func (c *session) openXRCQP(q *wire.XRCPair, r *wire.CreatedQP) error {
	parent, xrcd, err := find[verbs.XRCD](c, q.XRCD)
	if err != nil {
		return err
	}
	var qp verbs.QP
	if q.Create {
		qp, err = xrcd.CreateQP()
	} else {
		qp, err = xrcd.OpenQP(q.Number)
	}
	if err == nil {
		r.Number = qp.Num()
		r.Handle, err = c.keep(&object{value: qp, cookie: q.Cookie}, parent)
	}
	return err
}
