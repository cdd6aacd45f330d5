package emu

import (
	"cmp"
	"fmt"
	"net/netip"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

func (f *Fabric) interfacesWith(a netip.Addr) []Interface {
	d := &f.cmState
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
	local := namesNoPort(to.Addr()) || to.Addr().IsMulticast()
	others := id.fabric.Interfaces(id.node())
	if !local {
		others = id.fabric.interfacesWith(to.Addr())
	}
	if !id.choosePorts(others) {
		cause := fmt.Sprintf("no port that %s reaches has the address %v", id.node().Name(), to.Addr())
		id.raise(CMEvent{Type: AddrError, Status: -int(syscall.EHOSTUNREACH), Cause: cause})
		return nil
	}
	if id.local.Addr().IsUnspecified() {
		own := id.near.Address.Addr()
		if namesNoPort(to.Addr()) {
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
	r.PKey = uint16(p.pkey(0))
	r.GUID = p.device.guid
	r.Port = p.number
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

// QPAttr returns the attributes that take the ID's pair to a state.
func (id *ID) QPAttr(state verbs.QPState) (verbs.QPAttr, verbs.QPMask, error) {
	r := id.Route()
	attr := verbs.QPAttr{State: state, Port: r.Port}
	rtr, rts := verbs.MaskRCRTR, verbs.MaskRCRTS
	if id.service == verbs.UC {
		rtr, rts = verbs.MaskUCRTR, verbs.MaskUCRTS
	}
	switch {
	case id.near == nil:
	case id.Datagram():
		attr.QKey = datagramQKey
		return attr, verbs.MaskUDInit, nil
	case state == verbs.QPInitialized:
		attr.Access = verbs.AccessRemoteWrite
		if id.theirs.ResponderResources > 0 || id.port().device.iwarp {
			attr.Access |= verbs.AccessRemoteRead | verbs.AccessRemoteAtomic
		}
		return attr, verbs.MaskRCInit, nil
	case id.peer == nil || id.state == idRequesting:
	case state == verbs.QPRTR:
		attr.AH = id.pathTo(r.DGID, r.DLID)
		attr.PathMTU = r.MTU
		attr.DestQPN = id.theirs.QPN
		attr.RQPSN = id.psn
		attr.MaxDestRdAtomic = id.theirs.ResponderResources
		return attr, rtr, nil
	case state == verbs.QPRTS:
		attr.SQPSN = id.peer.psn
		attr.Timeout = id.options.AckTimeout
		attr.MaxRdAtomic = id.theirs.InitiatorDepth
		attr.RetryCount, attr.RNRRetry = id.theirs.RetryCount, id.theirs.RNRRetryCount
		return attr, rts, nil
	}
	return attr, 0, id.errState("rdma_init_qp_attr")
}
