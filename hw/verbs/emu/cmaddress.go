package emu

import (
	"cmp"
	"net/netip"
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

// The port numbers that an ID is given if it asks for none.
const firstEphemeral, ephemerals = 32768, 28232

// portKey is a port number of a space, on any node.
type portKey struct {
	space PortSpace
	port  uint16
}

// cmState is what the connection managers of all nodes know.
type cmState struct {
	channels  []*EventChannel
	bound     map[portKey][]*ID
	holders   map[netip.Addr][]Interface // made on first use
	ephemeral int
	lastPSN   uint32
}

// namesNoPort reports whether an address names no port. Ranks share one machine's loopback.
func namesNoPort(a netip.Addr) bool { return a.IsUnspecified() || a.IsLoopback() }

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
	d := &id.fabric.cmState
	for tries := 0; at.Port() == 0 && tries < ephemerals; tries++ {
		d.ephemeral++
		if number := uint16(firstEphemeral + d.ephemeral%ephemerals); len(d.bound[portKey{id.space, number}]) == 0 {
			at = netip.AddrPortFrom(at.Addr(), number)
		}
	}
	if at.Port() == 0 || id.addressInUse(at, id.options.ReuseAddress) {
		return refuse(op, syscall.EADDRINUSE, "%v is taken on %s", at, id.node().Name())
	}
	if d.bound == nil {
		d.bound = map[portKey][]*ID{}
	}
	key := portKey{id.space, at.Port()}
	d.bound[key] = append(d.bound[key], id)
	id.local = at
	id.near = near
	id.state = idBound
	return nil
}

func (id *ID) addressInUse(at netip.AddrPort, reuse bool) bool {
	return slices.ContainsFunc(id.fabric.cmState.bound[portKey{id.space, at.Port()}], func(other *ID) bool {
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
	bound, key := id.fabric.cmState.bound, portKey{id.space, id.local.Port()}
	if !slices.Contains(bound[key], id) {
		return
	}
	bound[key] = without(bound[key], id)
	if len(bound[key]) == 0 {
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
	case id.addressInUse(id.local, false):
		return refuse(op, syscall.EADDRINUSE, "%v is taken on %s", id.local, id.node().Name())
	}
	id.state = idListening
	id.backlog = cmp.Or(min(max(backlog, 0), mostWaiting), mostWaiting)
	return nil
}

// Listening reports whether any ID listens on a port number.
func (f *Fabric) Listening(port uint16) bool {
	return slices.ContainsFunc([]PortSpace{SpaceTCP, SpaceUDP, SpaceIB, SpaceIPoIB}, func(space PortSpace) bool {
		return slices.ContainsFunc(f.cmState.bound[portKey{space, port}], func(id *ID) bool { return id.state == idListening })
	})
}

// listener returns the ID that would take this one's request, or nil. For a loopback
// address, that is one on its own node, or else the first on any other.
func (id *ID) listener() (found *ID) {
	to := id.remote.Addr()
	for _, l := range id.fabric.cmState.bound[portKey{id.space, id.remote.Port()}] {
		at := l.local.Addr()
		switch {
		case l.state != idListening || l.Datagram() != id.Datagram():
		case namesNoPort(to):
			if namesNoPort(at) && (found == nil || l.node() == id.node()) {
				found = l
			}
		case l.node() != id.fabric.machine.PortInfo(id.far.port).Node:
		case at == to, at.IsUnspecified() && (at.Is4() == to.Is4() || at.Is6() && !l.options.OneFamily):
			return l
		}
	}
	return found
}
