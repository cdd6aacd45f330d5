package emu

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

const (
	// datagramQKey is RDMA_UDP_QKEY.
	datagramQKey = 0x01234567
	madSize      = 256
	// A message is tried so often, so far apart. Linux would go on for a minute.
	madTries   = 4
	madTimeout = 250 * sim.Millisecond
	// Programs such as perftest count on their server to listen again before the client is
	// back, which on a busy machine it may not. So a request may be held back this long.
	listenerPatience = 500 * sim.Millisecond
)

// The reasons for a rejection, and the statuses of a datagram's look-up.
const (
	rejectedNoListener = 8
	rejectedByConsumer = 28
	lookUpUnsupported  = 1
	lookUpRejected     = 2
)

// mad is a management datagram, which is sent again while it is lost.
type mad struct {
	message  model.Message
	from     *node
	transfer model.Transfer
	tries    int
	arrive   func()
	giveUp   func(cause string)
}

func (f *Fabric) sendMAD(from, to *Interface, arrive func(), giveUp func(cause string)) {
	const managementQP = 1
	p := f.port(from.port)
	m := &mad{from: p.device.node, arrive: arrive, giveUp: giveUp}
	m.transfer = model.Transfer{From: from.port, To: to.port, Bytes: madSize, Stream: streamOf(p, managementQP)}
	m.Fire(nil)
}

func (m *mad) Fire(*sim.Partition) {
	m.tries++
	m.from.Send(&m.message, m, &m.transfer, m.from.now())
}

func (m *mad) Deliver(*sim.Partition) { m.arrive() }

func (m *mad) Drop(p *sim.Partition, cause string) {
	var next sim.Handler = m
	if m.tries == madTries {
		next = sim.HandlerFunc(func(*sim.Partition) { m.giveUp(cause) })
	}
	m.from.At(p.Now()+madTimeout, next)
}

// send has something happen at the far port. If it cannot, both ends give up: the far one
// would otherwise wait for a timer of its own, or for ever.
func (id *ID) send(arrive func()) {
	id.fabric.sendMAD(id.near, id.far, arrive, func(cause string) {
		id.giveUp(cause)
		if id.peer != nil {
			id.peer.giveUp(cause)
		}
	})
}

func (id *ID) giveUp(cause string) {
	e, next := CMEvent{Status: -int(syscall.ETIMEDOUT), Cause: fmt.Sprintf("%v does not answer: %s", id.remote, cause)}, idEnded
	switch id.state {
	case idResolving:
		e.Type, next = AddrError, idBound
	case idRequesting, idRequested, idReplying, idReplied:
		e.Type = Unreachable
	case idConnected, idDisconnecting:
		e.Type = Disconnected
	default:
		return
	}
	id.state = next
	id.raise(e)
}

// fit pads private data to the room that a message has for it. iWARP's messages have any length.
func (id *ID) fit(op string, data []byte, connected, datagram int) ([]byte, error) {
	room := connected
	switch {
	case id.port().device.iwarp:
		room = min(len(data), madSize-1)
	case id.Datagram():
		room = datagram
	}
	if len(data) > room {
		return nil, refuse(op, syscall.EINVAL, "%d bytes of private data, and there is room for %d", len(data), room)
	}
	return slices.Concat(data, make([]byte, room-len(data))), nil
}

// asHeard returns the parameters from the other end's side.
func (p ConnParam) asHeard() ConnParam {
	const mostRetries = 7
	p.ResponderResources, p.InitiatorDepth = p.InitiatorDepth, p.ResponderResources
	p.RetryCount, p.RNRRetryCount = min(p.RetryCount, mostRetries), min(p.RNRRetryCount, mostRetries)
	return p
}

func (d *directory) nextPSN() uint32 {
	d.lastPSN = (d.lastPSN + 0x9e3779) & psnMask
	return d.lastPSN
}

// Connect sends a request for a connection or, from a datagram ID, for the listener's pair.
func (id *ID) Connect(param ConnParam) (err error) {
	const op = "rdma_connect"
	if id.state != idRouted {
		return id.errState(op)
	}
	if param.PrivateData, err = id.fit(op, param.PrivateData, 56, 180); err != nil {
		return err
	}
	id.own, id.psn, id.state = param, id.fabric.directory.nextPSN(), idRequesting
	id.request(listenerPatience)
	return nil
}

// request sends the ID's request once something listens, or its patience has run out.
func (id *ID) request(patience sim.Time) {
	const interval = 10 * sim.Millisecond
	switch l := id.listener(); {
	case id.state != idRequesting:
	case l == nil && patience > 0:
		id.after(interval, func() { id.request(patience - interval) })
	case l != nil && anywhere(id.remote.Addr()) && !id.choosePorts(id.fabric.Interfaces(l.node())):
		id.giveUp(fmt.Sprintf("%v reaches no port of %s", id.port(), l.node().Name()))
	default:
		id.send(id.offer)
	}
}

func (id *ID) after(delay sim.Time, f func()) {
	id.node().At(id.node().Partition().Now()+delay, sim.HandlerFunc(func(*sim.Partition) { f() }))
}

// offer is the arrival of the ID's request.
func (id *ID) offer() {
	f, l := id.fabric, id.listener()
	switch {
	case id.state != idRequesting:
	case l == nil || l.node() != f.machine.PortInfo(id.far.port).Node:
		cause := fmt.Sprintf("nothing listens on %v", id.remote)
		f.sendMAD(id.far, id.near, func() { id.takeRejection(rejectedNoListener, nil, cause) }, id.giveUp)
	case l.backlog == 0:
		// Linux drops the request, and it is repeated.
		id.after(madTimeout, func() { id.request(0) })
	default:
		l.backlog--
		id.peer = &ID{
			channel: l.channel, fabric: f, space: l.space, service: l.service, state: idRequested, options: l.options,
			local: id.remote, remote: id.local, near: id.far, far: id.near, peer: id, theirs: id.own.asHeard(), psn: f.directory.nextPSN(),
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
	if param.PrivateData, err = id.fit(op, param.PrivateData, 196, 136); err != nil {
		return err
	}
	id.own, id.state = param, idReplying
	if id.Datagram() {
		id.state = idEnded
	}
	id.send(func() { id.peer.takeReply(param.asHeard()) })
	return nil
}

func (id *ID) takeReply(param ConnParam) {
	switch {
	case id.state != idRequesting:
	case id.Datagram():
		id.state, param.QKey = idEnded, datagramQKey
		id.raise(CMEvent{Type: Established, Param: param, Path: id.pathTo(id.fabric.addressOf(id.far))})
	default:
		param.RetryCount = id.own.asHeard().RetryCount // the request's serves both ends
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
func (id *ID) Reject(data []byte) (err error) {
	const op = "rdma_reject"
	if id.state != idRequested && id.state != idReplied {
		return id.errState(op)
	}
	if data, err = id.fit(op, data, 148, 136); err == nil {
		id.sendRejection(rejectedByConsumer, data, "the peer called rdma_reject")
	}
	return err
}

func (id *ID) sendRejection(reason int, data []byte, cause string) {
	id.state = idEnded
	if id.peer != nil {
		id.send(func() { id.peer.takeRejection(reason, data, cause) })
	}
}

func (id *ID) takeRejection(reason int, data []byte, cause string) {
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
		id.hangUp()
	}
	return nil
}

func (id *ID) hangUp() {
	id.state = idDisconnecting
	id.send(func() {
		id.peer.takeHangUp()
		id.peer.send(id.takeHangUp)
	})
}

func (id *ID) takeHangUp() {
	if id.state >= idRequesting && id.state < idEnded {
		id.state = idEnded
		id.raise(CMEvent{Type: Disconnected})
	}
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
		attr.AH, attr.PathMTU, attr.DestQPN, attr.RQPSN = id.pathTo(r.DGID, r.DLID), r.MTU, id.theirs.QPN, id.psn
		attr.MaxDestRdAtomic = id.theirs.ResponderResources
		return attr, rtr, nil
	case state == verbs.QPRTS:
		attr.SQPSN, attr.Timeout, attr.MaxRdAtomic = id.peer.psn, id.options.AckTimeout, id.theirs.InitiatorDepth
		attr.RetryCount, attr.RNRRetry = id.theirs.RetryCount, id.theirs.RNRRetryCount
		return attr, rts, nil
	}
	return attr, 0, id.errState("rdma_init_qp_attr")
}
