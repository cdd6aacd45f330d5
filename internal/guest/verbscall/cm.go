package verbscall

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/verbs/emu"
)

func serveCM(t *wire.Table[*session]) {
	wire.Serve(t, wire.OpenCM, (*session).openCM)
	wire.Serve(t, wire.CloseCM, (*session).closeCM)
	wire.Serve(t, wire.NextCMEvent, (*session).nextCMEvent)
	wire.Serve(t, wire.CreateID, (*session).createID)
	wire.Serve(t, wire.MigrateID, (*session).migrateID)
	wire.Serve(t, wire.SetOption, (*session).setOption)
	wire.Serve(t, wire.BindAddr, (*session).bindAddr)
	wire.Serve(t, wire.Listen, (*session).listen)
	wire.Serve(t, wire.ResolveAddr, (*session).resolveAddr)
	wire.Serve(t, wire.ResolveRoute, onID((*emu.ID).ResolveRoute))
	wire.Serve(t, wire.QueryRoute, (*session).queryRoute)
	wire.Serve(t, wire.InitQPAttr, (*session).initQPAttr)
	wire.Serve(t, wire.Connect, handshake((*emu.ID).Connect))
	wire.Serve(t, wire.Accept, handshake((*emu.ID).Accept))
	wire.Serve(t, wire.Reject, handshake(func(id *emu.ID, p emu.ConnParam) error { return id.Reject(p.PrivateData) }))
	wire.Serve(t, wire.Establish, onID((*emu.ID).Establish))
	wire.Serve(t, wire.NotifyID, onID((*emu.ID).Notify))
	wire.Serve(t, wire.Disconnect, onID((*emu.ID).Disconnect))
	wire.Serve(t, wire.JoinGroup, (*session).joinGroup)
}

func (c *session) withID(h wire.Handle, f func(*emu.ID) error) error {
	_, id, err := find[*emu.ID](c, h)
	if err != nil {
		return err
	}
	return f(id)
}

func onID(f func(*emu.ID) error) func(*session, *wire.Object, *wire.None) error {
	return func(c *session, q *wire.Object, _ *wire.None) error { return c.withID(q.Handle, f) }
}

func handshake(f func(*emu.ID, emu.ConnParam) error) func(*session, *wire.Handshake, *wire.None) error {
	return func(c *session, q *wire.Handshake, _ *wire.None) error {
		o, id, err := find[*emu.ID](c, q.ID)
		if err != nil {
			return err
		}
		o.cookie = cmp.Or(o.cookie, q.Cookie)
		return f(id, q.Param)
	}
}

func (c *session) openCM(_ *wire.None, r *wire.Object) (err error) {
	o := new(object)
	o.value, err = c.library.NewEventChannel(o.updateReadable)
	if err == nil {
		r.Handle, err = c.keepWithEvents(o, nil)
	}
	return err
}

func (c *session) closeCM(q *wire.Object, r *wire.Closed) error {
	o, _, err := find[io.Closer](c, q.Handle)
	if err != nil {
		return err
	}
	return c.closeObject(&wire.Owned{Context: o.context.handle, Handle: o.handle}, r)
}

func (c *session) nextCMEvent(q *wire.Object, r *wire.CMEvent) error {
	parent, channel, err := find[*emu.EventChannel](c, q.Handle)
	if err != nil {
		return err
	}
	e, ok := channel.Next()
	about := c.objectOf[e.ID]
	// An ID that has not yet accepted has no cookie, so Linux drops its events too.
	if !ok || about == nil || about.cookie == 0 {
		return unix.EAGAIN
	}
	*r = wire.CMEvent{Type: e.Type, Status: e.Status, Cookie: about.cookie, Handle: about.handle, Datagram: e.ID.Datagram(), Path: e.Path, Param: e.Param}
	if e.Request != nil {
		if r.Handle, err = c.keep(&object{value: e.Request}, parent); err != nil {
			return err
		}
	}
	about.taken.AsyncEvents++
	if group := c.objectOf[e.Group]; group != nil {
		r.Cookie, r.Handle = group.cookie, group.handle
		group.taken.AsyncEvents++
	}
	c.noteEvent(&e)
	return nil
}

// noteEvent keeps the cause of a failure, which an event has no room for. One that the fabric
// caused is a warning too, since many programs take any disconnection for an orderly end.
func (c *session) noteEvent(e *emu.CMEvent) {
	r, text := &c.ranks[c.rank], fmt.Sprintf("%v: %s", e.Type, e.Cause)
	switch {
	case e.Cause != "":
		r.connection = text
	case e.Type == emu.Established || e.Type == emu.ConnectResponse:
		r.connection = ""
	}
	if e.Status == -int(unix.ETIMEDOUT) {
		c.warn(fmt.Sprintf("rank %d got %s", c.rank, text))
	}
}

func (c *session) createID(q *wire.NewID, r *wire.Object) error {
	parent, channel, err := find[*emu.EventChannel](c, q.Channel)
	if err != nil {
		return err
	}
	id, err := channel.NewID(q.Space, q.Type)
	if err == nil {
		r.Handle, err = c.keep(&object{value: id, cookie: q.Cookie}, parent)
	}
	return err
}

func (c *session) migrateID(q *wire.Migration, r *wire.Closed) error {
	o, id, noID := find[*emu.ID](c, q.ID)
	parent, channel, noChannel := find[*emu.EventChannel](c, q.Channel)
	if err := cmp.Or(noID, noChannel); err != nil {
		return err
	}
	id.Migrate(channel)
	o.context, *r = parent, o.taken
	return nil
}

func (c *session) setOption(q *wire.IDOption, _ *wire.None) error {
	const typeOfService, reuseAddress, oneFamily, ackTimeout = 0, 1, 2, 3 // of the level RDMA_OPTION_ID, which is 0
	return c.withID(q.ID, func(id *emu.ID) error {
		switch options := id.Options(); {
		case q.Level != 0:
			return unix.ENOSYS
		case q.Name == typeOfService:
			options.TypeOfService = uint8(q.Value)
		case q.Name == reuseAddress:
			options.ReuseAddress = q.Value != 0
		case q.Name == oneFamily:
			options.OneFamily = q.Value != 0
		case q.Name == ackTimeout:
			options.AckTimeout = uint8(q.Value)
		default:
			return unix.ENOSYS
		}
		return nil
	})
}

func addressFromWire(a wire.SocketAddress) (netip.AddrPort, error) {
	switch a.Family {
	case unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a.IP[:])), a.Port), nil
	case unix.AF_INET6:
		return netip.AddrPortFrom(netip.AddrFrom16(a.IP).Unmap(), a.Port), nil
	}
	return netip.AddrPort{}, unix.EAFNOSUPPORT
}

func addressToWire(a netip.AddrPort) (w wire.SocketAddress) {
	switch {
	case a.Addr().Is4():
		w.Family = unix.AF_INET
	case a.Addr().Is6():
		w.Family = unix.AF_INET6
	}
	w.Port = a.Port()
	copy(w.IP[:], a.Addr().AsSlice())
	return w
}

func (c *session) bindAddr(q *wire.IDAddresses, _ *wire.None) error {
	at, err := addressFromWire(q.Source)
	if err != nil {
		return err
	}
	return c.withID(q.ID, func(id *emu.ID) error { return id.Bind(at) })
}

func (c *session) listen(q *wire.IDNumber, _ *wire.None) error {
	return c.withID(q.ID, func(id *emu.ID) error { return id.Listen(q.Number) })
}

func (c *session) resolveAddr(q *wire.IDAddresses, _ *wire.None) error {
	source, _ := addressFromWire(q.Source) // it may be left out
	to, err := addressFromWire(q.Destination)
	if err != nil {
		return err
	}
	c.clock.start(time.Now())
	return c.withID(q.ID, func(id *emu.ID) error { return id.ResolveAddr(source, to) })
}

func (c *session) queryRoute(q *wire.Object, r *wire.Route) error {
	return c.withID(q.Handle, func(id *emu.ID) error {
		local, remote := id.Addresses()
		*r = wire.Route{Route: id.Route(), Source: addressToWire(local), Destination: addressToWire(remote)}
		return nil
	})
}

func (c *session) initQPAttr(q *wire.IDNumber, r *wire.QPChange) error {
	return c.withID(q.ID, func(id *emu.ID) (err error) {
		r.Attr, r.Mask, err = id.QPAttr(verbs.QPState(q.Number))
		return err
	})
}

func (c *session) joinGroup(q *wire.NewMembership, r *wire.Object) error {
	parent, id, noID := find[*emu.ID](c, q.ID)
	group, noAddress := addressFromWire(q.Group)
	if err := cmp.Or(noID, noAddress); err != nil {
		return err
	}
	membership, err := id.Join(group.Addr())
	if err == nil {
		r.Handle, err = c.keep(&object{value: membership, cookie: q.Cookie}, parent)
	}
	return err
}

// Listening reports whether a rank listens on a port number of the connection manager's.
func (s *Server) Listening(port int) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.config.Fabric.Listening(uint16(port))
}
