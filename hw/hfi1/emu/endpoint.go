package emu

import (
	"cmp"
	"time"

	"github.com/simrun/simrun/hw/direct"
	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/hfi1/internal/shared"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
)

type endpoint struct {
	library *library
	address hfi1.Address
	key     hfi1.JobKey
	devices shared.Devices
	node    *model.Node
	ipc     int
	port    int // counted across the node's adapters; only with the hfi device
	portID  model.PortID

	eagerLimit int64
	local      direct.Route
	remote     []direct.Route // by the peer's port
	queue      queue
	guarded    hfi1.Queue
}

func (l *library) Open(o hfi1.Options) (hfi1.Endpoint, error) {
	const call = "psm2_ep_open"
	switch {
	case l.users == 0:
		return nil, failure(call, hfi1.NotInitialized, host.NoPeer)
	case l.open:
		return nil, failure(call, hfi1.TooManyEndpoints, host.NoPeer)
	case o.LocalRank < 0 || o.LocalRank >= o.LocalRanks:
		return nil, failure(call, hfi1.BadParameter, host.NoPeer)
	}
	h, spec := l.host, l.spec()
	e := &endpoint{
		library: l, address: hfi1.Address(l.opened)<<32 | hfi1.Address(h.Rank()+1), key: o.Key,
		devices: shared.ReadDevices(h.LookupEnv), node: h.Core.Node(), ipc: h.Container().IPC,
		eagerLimit: cmp.Or(o.EagerLimit, hfi1.DefaultEagerLimit),
		local:      direct.Route{EagerLimit: cmp.Or(o.ShmEagerLimit, hfi1.DefaultShmEagerLimit), SingleCopy: spec.SingleCopy},
	}
	if e.devices.HFI {
		port, contexts := usable(spec, h.Position())
		if o.LocalRanks > contexts*hfi1.MaxRanksPerContext {
			return nil, failure(call, hfi1.DeviceFailure, host.NoPeer)
		}
		e.port, e.portID = port, e.node.Port(port)
	}
	e.queue = queue{owner: e, Endpoint: l.fabric.network.Endpoint(h.Rank())}
	e.queue.Reset()
	e.guarded = shared.Guard(&e.queue, o)
	l.endpoint, l.open = e, true
	l.opened++
	return e, nil
}

// usable returns the first active Omni-Path port of those nearest to a rank, and the contexts of all units that have one.
func usable(spec *model.NodeSpec, rank ladder.Position) (port, contexts int) {
	index, least := 0, ladder.Network
	for i := range spec.Adapters {
		adapter := &spec.Adapters[i]
		for p := range adapter.Ports {
			if adapter.OmniPath() && adapter.Openable && adapter.Ports[p].State == model.PortActive {
				home, _ := spec.Home(adapter)
				if d := rank.Distance(home); d < least {
					port, least = index+p, d
				}
				contexts += cmp.Or(adapter.Contexts, spec.Cores())
				break
			}
		}
		index += len(adapter.Ports)
	}
	return port, contexts
}

func (e *endpoint) Address() hfi1.Address { return e.address }

func (e *endpoint) Queue() hfi1.Queue { return e.guarded }

func (e *endpoint) closed() bool { return !e.library.open || e.library.endpoint != e }

// Connect takes no virtual time: an open endpoint answers at once, and another never.
func (e *endpoint) Connect(addresses []hfi1.Address, _ time.Duration) error {
	const call = "psm2_ep_connect"
	libraries := e.library.fabric.libraries
	switch {
	case e.closed():
		return failure(call, hfi1.Closed, host.NoPeer)
	case len(addresses) > len(libraries):
		return failure(call, hfi1.BadParameter, host.NoPeer)
	}
	for rank, address := range addresses {
		if address == 0 {
			continue
		}
		if code := e.reach(libraries[rank].endpoint, address); code != 0 {
			return failure(call, code, rank)
		}
		e.route(libraries[rank].endpoint) // made now, as the peer's thread reads it too
	}
	e.queue.peers = addresses
	return nil
}

// reach returns why a peer cannot be connected to, or 0.
func (e *endpoint) reach(peer *endpoint, address hfi1.Address) hfi1.Code {
	switch {
	case peer == nil || !peer.library.open || peer.address != address:
		return hfi1.Timeout
	case peer == e && e.devices.Self, e.sharesMemory(peer):
		return 0
	case !e.devices.HFI:
		return hfi1.Unreachable
	case !peer.devices.HFI || !e.node.Machine().Reaches(e.portID, peer.portID):
		return hfi1.Timeout
	case peer.key != e.key:
		return hfi1.WrongJobKey
	}
	return 0
}

func (e *endpoint) sharesMemory(peer *endpoint) bool {
	return e.node == peer.node && e.ipc == peer.ipc && e.devices.Shm && peer.devices.Shm
}

func (e *endpoint) route(peer *endpoint) *direct.Route {
	if e.sharesMemory(peer) {
		return &e.local
	}
	for port := len(e.remote); port <= peer.port; port++ {
		e.remote = append(e.remote, direct.Route{Rails: []direct.Rail{{From: e.port, To: port}}, EagerLimit: e.eagerLimit, SDMA: true})
	}
	return &e.remote[peer.port]
}

func (e *endpoint) Close() error {
	if !e.closed() {
		e.library.open = false
	}
	return nil
}
