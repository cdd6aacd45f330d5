package emu

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

// The port numbers that an ID is given if it asks for none.
const firstEphemeral, ephemerals = 32768, 28232

// service is a port number of a space, on any node.
type service struct {
	space PortSpace
	port  uint16
}

// directory is what the connection managers of all nodes know.
type directory struct {
	channels  []*EventChannel
	bound     map[service][]*ID
	holders   map[netip.Addr][]Interface // made on first use
	ephemeral int
	lastPSN   uint32
}

// anywhere reports whether an address names no port. Ranks share one machine's loopback.
func anywhere(a netip.Addr) bool { return a.IsUnspecified() || a.IsLoopback() }

func (id *ID) node() *model.Node { return id.channel.library.node }

func (id *ID) port() *port { return id.fabric.port(id.near.port) }

// Bind gives the ID an address of its node and a port number, or any free one for 0.
func (id *ID) Bind(at netip.AddrPort) error {
	const op = "rdma_bind_addr"
	if id.state != idIdle {
		return id.errState(op)
	}
	var near *Interface
	if !at.Addr().IsUnspecified() {
		own := id.fabric.Interfaces(id.node())
		i := slices.IndexFunc(own, func(i Interface) bool { return i.Address.Addr() == at.Addr() })
		if i < 0 && at.Addr().IsLoopback() && len(own) > 0 {
			// Programs expect a device of a bound ID, so loopback gets the first that is active, or the first of all.
			i = max(0, slices.IndexFunc(own, func(i Interface) bool { return id.fabric.port(i.port).state == verbs.PortActive }))
		}
		if i < 0 {
			return refuse(op, syscall.ENODEV, "no port of %s has the address %v", id.node().Name(), at.Addr())
		}
		near = &own[i]
	}
	d := &id.fabric.directory
	for tries := 0; at.Port() == 0 && tries < ephemerals; tries++ {
		d.ephemeral++
		if number := uint16(firstEphemeral + d.ephemeral%ephemerals); len(d.bound[service{id.space, number}]) == 0 {
			at = netip.AddrPortFrom(at.Addr(), number)
		}
	}
	if at.Port() == 0 || id.clashes(at, id.options.ReuseAddress) {
		return refuse(op, syscall.EADDRINUSE, "%v is taken on %s", at, id.node().Name())
	}
	if d.bound == nil {
		d.bound = map[service][]*ID{}
	}
	key := service{id.space, at.Port()}
	id.local, id.near, id.state, d.bound[key] = at, near, idBound, append(d.bound[key], id)
	return nil
}

func (id *ID) clashes(at netip.AddrPort, reuse bool) bool {
	return slices.ContainsFunc(id.fabric.directory.bound[service{id.space, at.Port()}], func(other *ID) bool {
		a, b := at.Addr(), other.local.Addr()
		switch {
		case other == id, other.node() != id.node(), reuse && other.options.ReuseAddress && other.state != idListening:
			return false
		case a.Is4() != b.Is4() && (id.options.OneFamily || a.Is4()) && (other.options.OneFamily || b.Is4()):
			return false
		}
		return a == b || a.IsUnspecified() || b.IsUnspecified()
	})
}

func (id *ID) unbind() {
	bound, key := id.fabric.directory.bound, service{id.space, id.local.Port()}
	if !slices.Contains(bound[key], id) {
		return
	}
	if bound[key] = without(bound[key], id); len(bound[key]) == 0 {
		delete(bound, key)
	}
}

// Listen has the ID take requests, of which so many may wait.
func (id *ID) Listen(backlog int) error {
	const op, mostWaiting = "rdma_listen", 1024
	if id.state == idIdle {
		if err := id.Bind(netip.AddrPortFrom(netip.IPv4Unspecified(), 0)); err != nil {
			return err
		}
	}
	switch {
	case id.state != idBound && id.state != idListening:
		return id.errState(op)
	case id.clashes(id.local, false):
		return refuse(op, syscall.EADDRINUSE, "%v is taken on %s", id.local, id.node().Name())
	}
	id.state, id.backlog = idListening, cmp.Or(min(max(backlog, 0), mostWaiting), mostWaiting)
	return nil
}

// Listening reports whether any ID listens on a port number.
func (f *Fabric) Listening(port uint16) bool {
	return slices.ContainsFunc([]PortSpace{SpaceTCP, SpaceUDP, SpaceIB, SpaceIPoIB}, func(space PortSpace) bool {
		return slices.ContainsFunc(f.directory.bound[service{space, port}], func(id *ID) bool { return id.state == idListening })
	})
}

// listener returns the ID that would take this one's request, or nil. For a loopback
// address, that is one on its own node, or else the first on any other.
func (id *ID) listener() (found *ID) {
	to := id.remote.Addr()
	for _, l := range id.fabric.directory.bound[service{id.space, id.remote.Port()}] {
		at := l.local.Addr()
		switch {
		case l.state != idListening || l.Datagram() != id.Datagram():
		case anywhere(to):
			if anywhere(at) && (found == nil || l.node() == id.node()) {
				found = l
			}
		case l.node() != id.fabric.machine.PortInfo(id.far.port).Node:
		case at == to, at.IsUnspecified() && (at.Is4() == to.Is4() || at.Is6() && !l.options.OneFamily):
			return l
		}
	}
	return found
}

func (f *Fabric) holdersOf(a netip.Addr) []Interface {
	d := &f.directory
	if d.holders == nil {
		d.holders = map[netip.Addr][]Interface{}
		for n := range f.nodes {
			for _, i := range f.Interfaces(f.machine.Node(n)) {
				d.holders[i.Address.Addr()] = append(d.holders[i.Address.Addr()], i)
			}
		}
	}
	return d.holders[a]
}

// choosePorts finds a port for the ID from which one of the others is reached, an active one if it can.
func (id *ID) choosePorts(others []Interface) bool {
	f, own := id.fabric, id.fabric.Interfaces(id.node())
	if id.near != nil {
		own = []Interface{*id.near}
	}
	for _, mustBeActive := range [...]bool{true, false} {
		for _, near := range own {
			for _, far := range others {
				active := f.port(near.port).state == verbs.PortActive && f.port(far.port).state == verbs.PortActive
				if (active || !mustBeActive) && near.Address.Contains(far.Address.Addr()) && f.machine.Reaches(near.port, far.port) {
					id.near, id.far = &near, &far
					return true
				}
			}
		}
	}
	return false
}

// ResolveAddr finds the ports that lead to an address, and asks the far one as ARP does. The source may be invalid.
func (id *ID) ResolveAddr(source, to netip.AddrPort) error {
	if id.state == idIdle {
		if err := id.Bind(cmp.Or(source, netip.AddrPortFrom(netip.IPv6Unspecified(), 0))); err != nil {
			return err
		}
	}
	if id.state != idBound {
		return id.errState("rdma_resolve_addr")
	}
	local := anywhere(to.Addr()) || to.Addr().IsMulticast()
	others := id.fabric.Interfaces(id.node())
	if !local {
		others = id.fabric.holdersOf(to.Addr())
	}
	if !id.choosePorts(others) {
		cause := fmt.Sprintf("no port that %s reaches has the address %v", id.node().Name(), to.Addr())
		id.raise(CMEvent{Type: AddrError, Status: -int(syscall.EHOSTUNREACH), Cause: cause})
		return nil
	}
	if id.local.Addr().IsUnspecified() {
		own := id.near.Address.Addr()
		if anywhere(to.Addr()) {
			own = to.Addr()
		}
		id.local = netip.AddrPortFrom(own, id.local.Port())
	}
	id.remote, id.state = to, idResolving
	resolved := func() {
		if id.state == idResolving {
			id.state = idAddressed
			id.raise(CMEvent{Type: AddrResolved})
		}
	}
	if local {
		resolved()
	} else {
		id.send(func() { id.fabric.sendMAD(id.far, id.near, resolved, id.giveUp) })
	}
	return nil
}

// ResolveRoute asks for the path, which fails if the ID's own port is not active.
func (id *ID) ResolveRoute() error {
	if id.state != idAddressed {
		return id.errState("rdma_resolve_route")
	}
	if p := id.port(); p.state != verbs.PortActive {
		id.raise(CMEvent{Type: RouteError, Status: -int(syscall.ENETUNREACH), Cause: fmt.Sprintf("%v is %v", p, p.state)})
		return nil
	}
	id.state = idRouted
	id.raise(CMEvent{Type: RouteResolved})
	return nil
}

// Route is what an ID knows of its path. GUID is 0 until it has a device, and MTU until it has a route.
type Route struct {
	GUID       uint64
	Port       int
	SGID, DGID verbs.GID
	SLID, DLID uint16
	PKey       uint16
	MTU        verbs.MTU
}

// Addresses returns the ID's own address and its peer's. Either may be invalid.
func (id *ID) Addresses() (local, remote netip.AddrPort) { return id.local, id.remote }

// Route returns the path as far as it is known.
func (id *ID) Route() (r Route) {
	if id.near == nil {
		return r
	}
	p := id.port()
	r.GUID, r.Port, r.PKey = p.device.guid, p.number, uint16(p.pkey(0))
	r.SGID, r.SLID = id.fabric.addressOf(id.near)
	if id.far != nil {
		r.DGID, r.DLID = id.fabric.addressOf(id.far)
	}
	if id.far != nil && id.state >= idRouted {
		r.MTU = min(p.mtu(), id.fabric.port(id.far.port).mtu())
	}
	return r
}

func (f *Fabric) addressOf(i *Interface) (gid verbs.GID, lid uint16) {
	p := f.port(i.port)
	entry, _ := f.plan.entry("", p, i.gidIndex) // an empty entry leads nowhere, which is found when it is used
	if !p.ethernet() {
		lid = f.plan.lid(p.id, p.spec)
	}
	return entry.GID, lid
}

// pathTo returns the address vector from the ID's port to a GID and LID.
func (id *ID) pathTo(gid verbs.GID, lid uint16) verbs.AHAttr {
	const hopLimit = 64
	p := id.port()
	path := verbs.AHAttr{Port: p.number, DLID: lid}
	if p.ethernet() || gid.Addr().IsMulticast() {
		path.Global, path.DGID, path.SGIDIndex = true, gid, id.near.gidIndex
		path.HopLimit, path.TrafficClass = hopLimit, id.options.TypeOfService
	}
	return path
}

// Membership is an ID's place in a multicast group. The pair still has to be attached.
type Membership struct{ id *ID }

// Join raises the event that gives the group's GID and LID.
func (id *ID) Join(group netip.Addr) (*Membership, error) {
	const op = "rdma_join_multicast"
	switch {
	case id.near == nil || id.state != idBound && id.state != idAddressed:
		return nil, id.errState(op)
	case !id.Datagram() || !group.IsMulticast():
		return nil, refuse(op, syscall.EINVAL, "it takes a datagram ID and a multicast address")
	}
	gid, lid := verbs.GID(group.As16()), uint16(0)
	if !id.port().ethernet() {
		// RFC 4391 maps the address to a GID of the default partition.
		copy(gid[:], []byte{0xff, 0x12, 0x60, 0x1b, 0xff, 0xff})
		if group.Is4() {
			gid[2], gid[10], gid[11], gid[12] = 0x40, 0, 0, gid[12]&0xf
		}
		lid = firstMcastLID + uint16(gid[15])
	}
	m := &Membership{id}
	id.raise(CMEvent{Type: MulticastJoin, Group: m, Path: id.pathTo(gid, lid), Param: ConnParam{QPN: verbs.McastQPN, QKey: datagramQKey}})
	return m, nil
}

// Close leaves the group.
func (m *Membership) Close() error {
	m.id.channel.extract(func(e CMEvent) bool { return e.Group == m })
	return nil
}
