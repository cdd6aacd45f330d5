package emu

import (
	"fmt"
	"syscall"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

const (
	madSize = 256
	// A message is tried so often, so far apart. Linux would go on for a minute.
	madTries   = 4
	madTimeout = 250 * sim.Millisecond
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
	e := CMEvent{Status: -int(syscall.ETIMEDOUT), Cause: fmt.Sprintf("%v does not answer: %s", id.remote, cause)}
	next := idEnded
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
