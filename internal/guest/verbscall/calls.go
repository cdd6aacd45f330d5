package verbscall

import (
	"cmp"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

// dispatch carries out a request. Each call reads all its words, and checks them, before it acts.
func (c *session) dispatch(o op, r *request) error {
	switch o {
	case opHello:
		return c.hello(r)
	case opUnsupported:
		return c.unsupported(r)
	case opDevices:
		return c.devices(r)
	case opOpen:
		return c.open(r)
	case opClose:
		return c.closeObject(r)
	case opQueryDevice:
		return c.queryDevice(r)
	case opQueryPort:
		return c.queryPort(r)
	case opQueryGID:
		return c.queryGID(r)
	case opNextEvent:
		return c.nextEvent(r)
	case opAllocPD:
		return c.allocPD(r)
	case opRegMR:
		return c.regMR(r)
	case opCreateAH:
		return c.createAH(r)
	case opCreateChannel:
		return c.createChannel(r)
	case opNextCQEvent:
		return c.nextCQEvent(r)
	case opCreateCQ:
		return c.createCQ(r)
	case opPoll:
		return c.poll(r)
	case opNotify:
		return c.notify(r)
	case opCreateSRQ:
		return c.createSRQ(r)
	case opSetLimit:
		return c.setLimit(r)
	case opQuerySRQ:
		return c.querySRQ(r)
	case opCreateQP:
		return c.createQP(r)
	case opModifyQP:
		return c.modifyQP(r)
	case opQueryQP:
		return c.queryQP(r)
	case opPostSend:
		return c.postSend(r)
	case opPostRecv:
		return c.postRecv(r)
	}
	return errMalformed
}

func (c *session) unsupported(r *request) error {
	const longest = 128
	what := string(r.bytes())
	if !r.whole() || len(what) > longest || strings.ContainsFunc(what, unicode.IsControl) {
		return errMalformed
	}
	c.warn(what + " is not supported, and fails with EOPNOTSUPP")
	return nil
}

func (c *session) devices(r *request) error {
	if err := r.check(true); err != nil {
		return err
	}
	list, err := c.library.Devices()
	c.reply.ints(len(list))
	for _, d := range list {
		c.reply.bytes([]byte(d.Name))
		c.reply.words(d.GUID, uint64(d.Transport))
	}
	return err
}

func (c *session) open(r *request) error {
	name := string(r.bytes())
	if err := r.check(true); err != nil {
		return err
	}
	c.clock.start(time.Now())
	context, err := c.library.Open(name)
	if err != nil {
		return err
	}
	if err := c.keep(&object{value: context}, nil, true); err != nil {
		return err
	}
	attr, err := context.QueryDevice()
	c.reply.ints(attr.CompVectors)
	return err
}

func (c *session) queryDevice(r *request) error {
	_, context, ok := find[verbs.Context](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	a, err := context.QueryDevice()
	c.reply.bytes([]byte(a.Firmware))
	c.reply.words(a.GUID, uint64(a.VendorID), uint64(a.VendorPartID), uint64(a.Caps), bit(a.Atomics), uint64(a.Ports), a.MaxMRSize)
	c.reply.ints(a.MaxQP, a.MaxQPWR, a.MaxSGE, a.MaxCQ, a.MaxCQE, a.MaxMR, a.MaxPD, a.MaxAH,
		a.MaxQPRdAtom, a.MaxQPInitRdAtom, a.MaxSRQ, a.MaxSRQWR, a.MaxSRQSGE)
	return err
}

func (c *session) queryPort(r *request) error {
	_, context, ok := find[verbs.Context](c, r)
	port := r.int()
	if err := r.check(ok); err != nil {
		return err
	}
	a, err := context.QueryPort(port)
	c.reply.ints(int(a.State), int(a.LinkLayer), int(a.MaxMTU), int(a.ActiveMTU), int(a.LID), int(a.SMLID), a.GIDTableLen)
	c.reply.words(uint64(a.MaxMessage), uint64(a.QKeyViolations), uint64(a.Width), uint64(a.Speed), uint64(a.PhysState))
	return err
}

func (c *session) queryGID(r *request) error {
	_, context, ok := find[verbs.Context](c, r)
	port, index := r.int(), r.int()
	if err := r.check(ok); err != nil {
		return err
	}
	entry, err := context.QueryGID(port, index)
	c.reply.words(uint64(entry.Type))
	c.reply.bytes(entry.GID[:])
	return err
}

func (c *session) nextEvent(r *request) error {
	o, context, ok := find[verbs.Context](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	event, ok := context.NextEvent()
	if o.ring(); !ok {
		return unix.EAGAIN
	}
	var cookie uint64
	if about := cmp.Or(c.holders[event.CQ], c.holders[event.QP], c.holders[event.SRQ]); about != nil {
		cookie = about.cookie
		about.asyncEvents++
	}
	c.reply.words(uint64(event.Type), cookie, uint64(event.Port))
	return nil
}

func (c *session) allocPD(r *request) error {
	parent, context, ok := find[verbs.Context](c, r)
	if err := r.check(ok); err != nil {
		return err
	}
	pd, err := context.AllocPD()
	if err != nil {
		return err
	}
	return c.keep(&object{value: pd}, parent, false)
}

func (c *session) regMR(r *request) error {
	parent, pd, ok := find[verbs.PD](c, r)
	start, length, iova, access := r.word(), r.word(), r.word(), verbs.Access(r.word())
	if err := r.check(ok && start+length >= start && access&^verbs.AccessAll == 0); err != nil {
		return err
	}
	mr, err := emu.Register(pd, region{&c.memory, start}, iova, length, access)
	if err == nil {
		err = c.keep(&object{value: mr}, parent, false)
	}
	if err == nil {
		c.reply.words(uint64(mr.LKey()), uint64(mr.RKey()))
	}
	return err
}

func (c *session) createAH(r *request) error {
	parent, pd, ok := find[verbs.PD](c, r)
	path := r.path()
	if err := r.check(ok); err != nil {
		return err
	}
	ah, err := pd.CreateAH(path)
	if err != nil {
		return err
	}
	return c.keep(&object{value: ah}, parent, false)
}

func (r *request) path() verbs.AHAttr {
	a := verbs.AHAttr{
		Port: r.int(), DLID: uint16(r.word()), SL: r.uint8(), Global: r.bool(),
		SGIDIndex: r.int(), HopLimit: r.uint8(), TrafficClass: r.uint8(), FlowLabel: r.uint32(),
	}
	copy(a.DGID[:], r.bytes())
	return a
}

func (r *reply) path(a *verbs.AHAttr) {
	r.words(uint64(a.Port), uint64(a.DLID), uint64(a.SL), bit(a.Global),
		uint64(a.SGIDIndex), uint64(a.HopLimit), uint64(a.TrafficClass), uint64(a.FlowLabel))
	r.bytes(a.DGID[:])
}
