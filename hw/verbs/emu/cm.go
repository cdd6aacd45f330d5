package emu

import (
	"net/netip"
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// The connection manager is what Linux does behind librdmacm. It joins the two ends of a
// connection directly, so it needs a machine that is not split.

// PortSpace is a set of port numbers, as TCP and UDP each have one.
type PortSpace uint16

// The port spaces of rdma_cma.h.
const (
	SpaceIPoIB PortSpace = 0x0002
	SpaceTCP   PortSpace = 0x0106
	SpaceUDP   PortSpace = 0x0111
	SpaceIB    PortSpace = 0x013f
)

// CMEventType is an rdma_cm_event_type.
type CMEventType int

// The events that are raised.
const (
	AddrResolved    CMEventType = 0
	AddrError       CMEventType = 1
	RouteResolved   CMEventType = 2
	RouteError      CMEventType = 3
	ConnectRequest  CMEventType = 4
	ConnectResponse CMEventType = 5
	Unreachable     CMEventType = 7
	Rejected        CMEventType = 8
	Established     CMEventType = 9
	Disconnected    CMEventType = 10
	DeviceRemoval   CMEventType = 11
	MulticastJoin   CMEventType = 12
)

func (t CMEventType) String() string {
	return "RDMA_CM_EVENT_" + [...]string{
		"ADDR_RESOLVED", "ADDR_ERROR", "ROUTE_RESOLVED", "ROUTE_ERROR", "CONNECT_REQUEST", "CONNECT_RESPONSE", "CONNECT_ERROR",
		"UNREACHABLE", "REJECTED", "ESTABLISHED", "DISCONNECTED", "DEVICE_REMOVAL", "MULTICAST_JOIN",
	}[t]
}

// ConnParam is what one end tells the other.
type ConnParam struct {
	QPN, QKey                          uint32
	ResponderResources, InitiatorDepth uint8
	RetryCount, RNRRetryCount          uint8
	FlowControl, SRQ                   bool
	PrivateData                        []byte
}

// CMEvent is news of an ID.
type CMEvent struct {
	Type CMEventType
	// Status is a negative errno, or the reason for a rejection.
	Status int
	Param  ConnParam
	// Path leads to the peer or the group of a datagram ID.
	Path verbs.AHAttr
	// Cause explains a failure.
	Cause string

	ID *ID
	// Request is the new ID that a listener is offered, and Group the group that ID has joined.
	Request *ID
	Group   *Membership
}

// EventChannel is a queue of the events of some IDs.
type EventChannel struct {
	library *Library
	notify  func()
	events  []CMEvent
	ids     []*ID
}

// NewEventChannel returns a channel that calls notify, which must not call it, when its events change.
func (l *Library) NewEventChannel(notify func()) (*EventChannel, error) {
	if l.fabric.node(l.node).lag > 0 {
		return nil, refuse("rdma_create_event_channel", syscall.EOPNOTSUPP, "connections span nodes, so they need a machine that is not split")
	}
	h := &EventChannel{library: l, notify: notify}
	l.fabric.cmState.channels = append(l.fabric.cmState.channels, h)
	return h, nil
}

func (l *Library) closeEventChannels() {
	for _, h := range slices.Clone(l.fabric.cmState.channels) {
		if h.library == l {
			_ = h.Close() // it cannot fail
		}
	}
}

// Ready reports whether an event waits.
func (h *EventChannel) Ready() bool { return len(h.events) > 0 }

// Next takes the oldest event.
func (h *EventChannel) Next() (CMEvent, bool) {
	if !h.Ready() {
		return CMEvent{}, false
	}
	event := h.events[0]
	h.events = h.events[1:]
	if event.Request != nil {
		event.ID.backlog++
	}
	h.notify()
	return event, true
}

// extract removes the events that match, and returns them.
func (h *EventChannel) extract(match func(CMEvent) bool) (taken []CMEvent) {
	h.events = slices.DeleteFunc(h.events, func(e CMEvent) bool {
		if match(e) {
			taken = append(taken, e)
		}
		return match(e)
	})
	h.notify()
	return taken
}

// Close closes the channel's IDs too.
func (h *EventChannel) Close() error {
	for len(h.ids) > 0 {
		_ = h.ids[0].Close() // it cannot fail
	}
	d := &h.library.fabric.cmState
	d.channels = without(d.channels, h)
	return nil
}

type idState uint8

const (
	idIdle idState = iota
	idBound
	idListening
	idResolving
	idAddressed
	idRouted
	idRequesting // it has sent a request
	idRequested  // it has been offered, and is neither accepted nor rejected
	idReplying   // it has accepted
	idReplied    // the peer has accepted
	idConnected
	idDisconnecting
	idEnded
)

// ID is an rdma_cm_id: a listener, or one end of a connection.
type ID struct {
	channel *EventChannel
	fabric  *Fabric
	space   PortSpace
	service verbs.QPType
	state   idState
	options IDOptions
	backlog int // how many more requests may wait

	local, remote netip.AddrPort
	// near and far are the ports at the two ends, once they are known.
	near, far   *Interface
	peer        *ID
	own, theirs ConnParam
	psn         uint32
}

// IDOptions holds what rdma_set_option sets.
type IDOptions struct {
	TypeOfService, AckTimeout uint8
	ReuseAddress, OneFamily   bool
}

// defaultAckTimeout is 67 ms. A subnet manager would choose it, by the fabric's size.
const defaultAckTimeout = 14

// NewID makes an ID for pairs of one type.
func (h *EventChannel) NewID(space PortSpace, service verbs.QPType) (*ID, error) {
	switch space {
	case SpaceTCP:
		service = verbs.RC
	case SpaceUDP, SpaceIPoIB:
		service = verbs.UD
	case SpaceIB:
	default:
		return nil, refuse("rdma_create_id", syscall.EINVAL, "%#x is no port space", space)
	}
	id := &ID{channel: h, fabric: h.library.fabric, space: space, service: service, options: IDOptions{AckTimeout: defaultAckTimeout}}
	h.ids = append(h.ids, id)
	return id, nil
}

// Options returns the ID's options, which the caller may change.
func (id *ID) Options() *IDOptions { return &id.options }

// Datagram reports whether the ID is for UD pairs.
func (id *ID) Datagram() bool { return id.service == verbs.UD }

func (id *ID) raise(e CMEvent) {
	e.ID = id
	id.channel.events = append(id.channel.events, e)
	id.channel.notify()
}

// Migrate moves the ID and its events to another channel.
func (id *ID) Migrate(to *EventChannel) {
	events := id.channel.extract(func(e CMEvent) bool { return e.ID == id })
	id.moveTo(to)
	for _, e := range events {
		if e.Request != nil {
			e.Request.moveTo(to)
		}
		id.raise(e)
	}
}

func (id *ID) moveTo(h *EventChannel) {
	id.channel.ids = without(id.channel.ids, id)
	id.channel, h.ids = h, append(h.ids, id)
}

// Close ends the ID's connection, and rejects the requests that wait for it.
func (id *ID) Close() error {
	switch id.state {
	case idConnected:
		id.sendDREQ()
	case idRequesting, idRequested, idReplying, idReplied:
		id.sendREJ(rejectedByConsumer, nil, "the peer destroyed its ID")
	default:
	}
	id.state = idEnded
	id.unbind()
	id.channel.ids = without(id.channel.ids, id)
	for _, e := range id.channel.extract(func(e CMEvent) bool { return e.ID == id }) {
		if e.Request != nil {
			_ = e.Request.Close() // it cannot fail
		}
	}
	return nil
}

func (id *ID) errState(op string) error {
	return refuse(op, syscall.EINVAL, "the ID is %s", [...]string{
		"not bound", "only bound", "listening", "resolving an address", "without a route", "routed, and not connected", "waiting for a reply",
		"waiting to be accepted", "already accepted", "waiting to be established", "connected", "disconnecting", "no longer connected",
	}[id.state])
}
