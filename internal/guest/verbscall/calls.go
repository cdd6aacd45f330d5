package verbscall

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
)

func newTable() *wire.Table[*session] {
	t := new(wire.Table[*session])
	wire.Serve(t, wire.Unsupported, (*session).unsupported)
	wire.Serve(t, wire.Devices, (*session).devices)
	wire.Serve(t, wire.Open, (*session).open)
	wire.Serve(t, wire.Close, (*session).closeObject)
	wire.Serve(t, wire.QueryDevice, (*session).queryDevice)
	wire.Serve(t, wire.QueryPort, (*session).queryPort)
	wire.Serve(t, wire.QueryGID, (*session).queryGID)
	wire.Serve(t, wire.QueryPKey, (*session).queryPKey)
	wire.Serve(t, wire.NextEvent, (*session).nextEvent)
	wire.Serve(t, wire.AllocPD, (*session).allocPD)
	wire.Serve(t, wire.RegMR, (*session).regMR)
	wire.Serve(t, wire.CreateAH, (*session).createAH)
	wire.Serve(t, wire.CreateChannel, (*session).createChannel)
	wire.Serve(t, wire.NextCQEvent, (*session).nextCQEvent)
	wire.Serve(t, wire.CreateCQ, (*session).createCQ)
	wire.Serve(t, wire.Poll, (*session).poll)
	wire.Serve(t, wire.Notify, (*session).notify)
	wire.Serve(t, wire.CreateSRQ, (*session).createSRQ)
	wire.Serve(t, wire.SetLimit, (*session).setLimit)
	wire.Serve(t, wire.QuerySRQ, (*session).querySRQ)
	wire.Serve(t, wire.CreateQP, (*session).createQP)
	wire.Serve(t, wire.ModifyQP, (*session).modifyQP)
	wire.Serve(t, wire.QueryQP, (*session).queryQP)
	wire.Serve(t, wire.PostSend, (*session).postSend)
	wire.Serve(t, wire.PostRecv, (*session).postRecv)
	wire.Serve(t, wire.WatchMappings, (*session).watchMappings)
	wire.Serve(t, wire.ReregMR, (*session).reregMR)
	wire.Serve(t, wire.AllocMW, (*session).allocMW)
	wire.Serve(t, wire.ResizeCQ, (*session).resizeCQ)
	wire.Serve(t, wire.Clock, (*session).readClock)
	wire.Serve(t, wire.Multicast, (*session).multicast)
	wire.Serve(t, wire.OpenXRCD, (*session).openXRCD)
	wire.Serve(t, wire.CreateXRCSRQ, (*session).createXRCSRQ)
	wire.Serve(t, wire.OpenXRCQP, (*session).openXRCQP)
	wire.Serve(t, wire.DrawView, (*session).drawView)
	wire.Serve(t, wire.Publish, (*session).publish)
	wire.Serve(t, wire.Lookup, (*session).lookup)
	wire.Serve(t, wire.AwaitFence, (*session).fence)
	serveCM(t)
	return t
}

func (c *session) unsupported(q *wire.Feature, _ *wire.None) error {
	if strings.ContainsFunc(q.Name, unicode.IsControl) {
		return wire.ErrMalformed
	}
	c.warn(q.Name + " is not supported, and fails with EOPNOTSUPP")
	return nil
}

func (c *session) devices(_ *wire.None, r *wire.DeviceList) (err error) {
	c.reached = true
	r.Devices, err = c.library.Devices()
	return err
}

func (c *session) open(q *wire.DeviceName, r *wire.Opened) error {
	c.clock.start(time.Now())
	context, err := c.library.Open(q.Name)
	if err != nil {
		return err
	}
	if r.Handle, err = c.keepWithEvents(&object{value: context}, nil); err != nil {
		return err
	}
	attr, err := context.QueryDevice()
	r.CompVectors = attr.CompVectors
	return err
}

func (c *session) queryDevice(q *wire.Object, r *verbs.DeviceAttr) error {
	_, context, err := find[verbs.Context](c, q.Handle)
	if err == nil {
		*r, err = context.QueryDevice()
	}
	return err
}

func (c *session) queryPort(q *wire.PortQuery, r *verbs.PortAttr) error {
	_, context, err := find[verbs.Context](c, q.Context)
	if err == nil {
		*r, err = context.QueryPort(q.Port)
	}
	return err
}

func (c *session) queryGID(q *wire.GIDQuery, r *verbs.GIDEntry) error {
	_, context, err := find[verbs.Context](c, q.Context)
	if err == nil {
		*r, err = context.QueryGID(q.Port, q.Index)
	}
	return err
}

func (c *session) queryPKey(q *wire.GIDQuery, r *wire.PKeyEntry) error {
	_, context, err := find[verbs.PKeyQuerier](c, q.Context)
	if err != nil {
		return err
	}
	key, err := context.QueryPKey(q.Port, q.Index)
	r.Key = uint16(key)
	return err
}

func (c *session) nextEvent(q *wire.Object, r *wire.Event) error {
	o, context, err := find[verbs.Context](c, q.Handle)
	if err != nil {
		return err
	}
	event, ok := context.NextEvent()
	o.updateReadable()
	if !ok {
		return unix.EAGAIN
	}
	r.Type, r.Port = event.Type, event.Port
	if about := cmp.Or(c.objectOf[event.CQ], c.objectOf[event.QP], c.objectOf[event.SRQ]); about != nil {
		r.Cookie = about.cookie
		about.taken.AsyncEvents++
	}
	return nil
}

func (c *session) allocPD(q *wire.Object, r *wire.Object) error {
	parent, context, err := find[verbs.Context](c, q.Handle)
	if err != nil {
		return err
	}
	pd, err := context.AllocPD()
	if err == nil {
		r.Handle, err = c.keep(&object{value: pd}, parent)
	}
	return err
}

func (c *session) createAH(q *wire.NewAH, r *wire.Object) error {
	parent, pd, err := find[verbs.PD](c, q.PD)
	if err != nil {
		return err
	}
	ah, err := pd.CreateAH(q.Path)
	if err == nil {
		r.Handle, err = c.keep(&object{value: ah}, parent)
	}
	return err
}
