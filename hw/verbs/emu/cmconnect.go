package emu

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/simrun/simrun/sim"
)

const (
	// datagramQKey is RDMA_UDP_QKEY.
	datagramQKey = 0x01234567
	// Programs such as perftest count on their server to listen again before the client is
	// back, which on a busy machine it may not. So a request may be held back this long.
	listenerGrace = 500 * sim.Millisecond
)

// privateRoom is how many bytes of private data a message holds, after the connection manager's own.
type privateRoom struct{ connected, datagram int }

var (
	requestRoom = privateRoom{connected: 56, datagram: 180}
	replyRoom   = privateRoom{connected: 196, datagram: 136}
	rejectRoom  = privateRoom{connected: 148, datagram: 136}
)

// The reasons for a rejection, and the statuses of a datagram's look-up.
const (
	rejectedNoListener = 8
	rejectedByConsumer = 28
	lookUpUnsupported  = 1
	lookUpRejected     = 2
)

// padPrivateData pads private data to the room that a message has for it. iWARP's messages have any length.
func (id *ID) padPrivateData(op string, data []byte, in privateRoom) ([]byte, error) {
	room := in.connected
	switch {
	case id.port().device.iwarp:
		room = min(len(data), madSize-1)
	case id.Datagram():
		room = in.datagram
	}
	if len(data) > room {
		return nil, refuse(op, syscall.EINVAL, "%d bytes of private data, and there is room for %d", len(data), room)
	}
	return slices.Concat(data, make([]byte, room-len(data))), nil
}

// forPeer returns the parameters from the other end's side.
func (p ConnParam) forPeer() ConnParam {
	const mostRetries = 7
	p.ResponderResources, p.InitiatorDepth = p.InitiatorDepth, p.ResponderResources
	p.RetryCount = min(p.RetryCount, mostRetries)
	p.RNRRetryCount = min(p.RNRRetryCount, mostRetries)
	return p
}

func (d *cmState) nextPSN() uint32 {
	d.lastPSN = (d.lastPSN + 0x9e3779) & psnMask
	return d.lastPSN
}

// Connect sends a request for a connection or, from a datagram ID, for the listener's pair.
func (id *ID) Connect(param ConnParam) (err error) {
	const op = "rdma_connect"
	if id.state != idRouted {
		return id.errState(op)
	}
	if param.PrivateData, err = id.padPrivateData(op, param.PrivateData, requestRoom); err != nil {
		return err
	}
	id.psn = id.fabric.cmState.nextPSN()
	id.own = param
	id.state = idRequesting
	id.sendREQ(listenerGrace)
	return nil
}

// sendREQ sends the ID's request once something listens, or the grace has run out.
func (id *ID) sendREQ(grace sim.Time) {
	const interval = 10 * sim.Millisecond
	switch l := id.listener(); {
	case id.state != idRequesting:
	case l == nil && grace > 0:
		id.after(interval, func() { id.sendREQ(grace - interval) })
	case l != nil && namesNoPort(id.remote.Addr()) && !id.choosePorts(id.fabric.Interfaces(l.node())):
		id.giveUp(fmt.Sprintf("%v reaches no port of %s", id.port(), l.node().Name()))
	default:
		id.send(id.receiveREQ)
	}
}

func (id *ID) after(delay sim.Time, f func()) {
	id.node().At(id.node().Partition().Now()+delay, sim.HandlerFunc(func(*sim.Partition) { f() }))
}

// receiveREQ is the arrival of the ID's request.
func (id *ID) receiveREQ() {
	f, l := id.fabric, id.listener()
	switch {
	case id.state != idRequesting:
	case l == nil || l.node() != f.machine.PortInfo(id.far.port).Node:
		cause := fmt.Sprintf("nothing listens on %v", id.remote)
		f.sendMAD(id.far, id.near, func() { id.receiveREJ(rejectedNoListener, nil, cause) }, id.giveUp)
	case l.backlog == 0:
		// Linux drops the request, and it is repeated.
		id.after(madTimeout, func() { id.sendREQ(0) })
	default:
		l.backlog--
		id.peer = &ID{
			channel: l.channel, fabric: f, space: l.space, service: l.service, state: idRequested, options: l.options,
			local: id.remote, remote: id.local, near: id.far, far: id.near, peer: id, theirs: id.own.forPeer(), psn: f.cmState.nextPSN(),
		}
		l.channel.ids = append(l.channel.ids, id.peer)
		l.raise(CMEvent{Type: ConnectRequest, Request: id.peer, Param: id.peer.theirs})
	}
}

// Accept answers a request.
func (id *ID) Accept(param ConnParam) (err error) {
	const op = "rdma_accept"
	if id.state != idRequested {
		return id.errState(op)
	}
	if param.PrivateData, err = id.padPrivateData(op, param.PrivateData, replyRoom); err != nil {
		return err
	}
	id.own, id.state = param, idReplying
	if id.Datagram() {
		id.state = idEnded
	}
	id.send(func() { id.peer.receiveREP(param.forPeer()) })
	return nil
}

func (id *ID) receiveREP(param ConnParam) {
	switch {
	case id.state != idRequesting:
	case id.Datagram():
		id.state, param.QKey = idEnded, datagramQKey
		id.raise(CMEvent{Type: Established, Param: param, Path: id.pathTo(id.fabric.addressOf(id.far))})
	default:
		param.RetryCount = id.own.forPeer().RetryCount // the request's serves both ends
		id.state, id.theirs = idReplied, param
		id.raise(CMEvent{Type: ConnectResponse, Param: param})
	}
}

// Establish tells the end that has accepted that this one is ready too.
func (id *ID) Establish() error {
	if id.state != idReplied {
		return id.errState("rdma_establish")
	}
	id.state = idConnected
	id.send(func() { _ = id.peer.Notify() }) // its first message may have told it already
	return nil
}

// Notify tells the end that has accepted that the other is ready.
func (id *ID) Notify() error {
	switch id.state {
	case idReplying:
		id.state = idConnected
		id.raise(CMEvent{Type: Established})
		return nil
	case idConnected:
		return syscall.EISCONN
	default:
		return syscall.EINVAL
	}
}

// Reject turns down a request or a reply.
func (id *ID) Reject(data []byte) error {
	const op = "rdma_reject"
	if id.state != idRequested && id.state != idReplied {
		return id.errState(op)
	}
	data, err := id.padPrivateData(op, data, rejectRoom)
	if err != nil {
		return err
	}
	id.sendREJ(rejectedByConsumer, data, "the peer called rdma_reject")
	return nil
}

func (id *ID) sendREJ(reason int, data []byte, cause string) {
	id.state = idEnded
	if id.peer != nil {
		id.send(func() { id.peer.receiveREJ(reason, data, cause) })
	}
}

func (id *ID) receiveREJ(reason int, data []byte, cause string) {
	if id.state < idRequesting || id.state > idConnected {
		return
	}
	e := CMEvent{Type: Rejected, Status: reason, Param: ConnParam{PrivateData: data}, Cause: cause}
	switch {
	case id.Datagram() && reason == rejectedNoListener:
		e.Type, e.Status = Unreachable, lookUpUnsupported
	case id.Datagram():
		e.Type, e.Status = Unreachable, lookUpRejected
	case id.port().device.iwarp:
		e.Status = -int(syscall.ECONNREFUSED)
	}
	id.state = idEnded
	id.raise(e)
}

// Disconnect ends the connection. Each end then gets its event once, whichever calls first.
func (id *ID) Disconnect() error {
	switch {
	case id.state < idRequesting || id.Datagram():
		return id.errState("rdma_disconnect")
	case id.state == idConnected || id.state == idReplying:
		id.sendDREQ()
	}
	return nil
}

func (id *ID) sendDREQ() {
	id.state = idDisconnecting
	id.send(func() {
		id.peer.receiveDREQ()
		id.peer.send(id.receiveDREQ)
	})
}

func (id *ID) receiveDREQ() {
	if id.state >= idRequesting && id.state < idEnded {
		id.state = idEnded
		id.raise(CMEvent{Type: Disconnected})
	}
}
