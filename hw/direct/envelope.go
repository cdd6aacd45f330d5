package direct

import (
	"fmt"
	"unsafe"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

type kind uint8

const (
	eager       kind = iota
	fragment         // is part of a longer eager message
	readyToSend      // opens a rendezvous
	readRequest      // asks the sender's adapter for a stripe
	stripe           // is its answer
	clearToSend      // asks a sender to copy through shared memory
	pieces           // is a batch of what it copies
	finished         // closes a rendezvous
	credits          // returns them; its size is the number of the last
	receipt          // says that a paced message was matched; its size is the number
)

// envelope is one message on its way to an endpoint, or waiting to be polled.
type envelope struct {
	model.Message

	to       *Endpoint
	next     *envelope
	transfer *transfer
	size     int64
	tag      host.Tag
	number   uint16 // in its burst, or 0
	kind     kind
	marks    marks
}

// marks share a byte, so that an envelope is two cache lines.
type marks uint8

const (
	remote marks = 1 << iota // it has come through an adapter
	asksCredits
	inRing              // it holds a slot of a ring
	firstRailBit = iota // the remaining bits number its rail
)

func (env *envelope) rail() uint8 { return uint8(env.marks >> firstRailBit) }

func (e *Endpoint) newEnvelope(k kind, to int, size int64, t *transfer) *envelope {
	env := e.lane.envelopes.Get()
	env.address(k, e, to, size, t)
	env.tag = host.Tag{Source: uint32(e.rank)}
	return env
}

func (env *envelope) address(k kind, from *Endpoint, to int, size int64, t *transfer) {
	env.to = &from.lane.endpoints[to]
	env.transfer = t
	env.size = size
	env.kind = k
	env.number = 0
	env.marks = 0
}

// post sends an envelope with so many bytes of payload, at the rank's own time.
func (e *Endpoint) post(env *envelope, to int, route *Route, payload int64) {
	core := &e.host.Core
	if len(route.Rails) > 0 {
		env.marks |= remote
		if ready := core.Doorbell(payload); !core.Halted() {
			e.transmit(env, to, route, messaging.HeaderSize+payload, ready)
		}
	} else if !core.Halted() {
		node := core.Node()
		visible := core.Now + node.Machine().StoreLatency(e.host.Distance(to))
		e.host.NoteQueued(to, visible, payload)
		node.At(visible, env)
	}
}

// stripeStream marks the stream in which a queue pair answers reads, alongside its own sends.
const stripeStream = 1 << 63

// stream names the connection to a peer on one rail.
func (e *Endpoint) stream(to int, rail uint8) uint64 {
	return uint64(rail)<<56 | uint64(e.rank)<<28 | uint64(to)
}

func (e *Endpoint) transmit(env *envelope, to int, route *Route, bytes int64, at sim.Time) {
	node, rail := e.host.Core.Node(), &route.Rails[env.rail()]
	stream := e.stream(to, env.rail())
	if env.kind == stripe {
		stream |= stripeStream
	}
	tr := &model.Transfer{From: node.Port(rail.From), To: e.lane.world.Port(to, rail.To), Bytes: bytes, MTU: rail.MTU, Stream: stream}
	if e.lane.resender != nil {
		e.lane.resender.send(e, env, tr, at)
		return
	}
	// The adapter may have a read to send or answer first.
	tr.Next = e.backlog == nil || e.backlog.sending.Empty() && e.backlog.waitingReads == 0
	if e.lane.sequencer != nil && env.kind <= readyToSend {
		node.Send(&env.Message, e.lane.sequencer.next(stream, env), tr, at)
		return
	}
	node.Send(&env.Message, env, tr, at)
}

// Fire delivers an envelope that went through shared memory.
func (env *envelope) Fire(p *sim.Partition) { env.Deliver(p) }

// Warm fetches what Deliver will touch.
func (env *envelope) Warm() sim.Warmer {
	sim.Prefetch(unsafe.Pointer(env.to), unsafe.Sizeof(*env.to))
	return (*coldEndpoint)(env.to)
}

type coldEndpoint Endpoint

func (e *coldEndpoint) Warm() sim.Warmer {
	sim.Prefetch(unsafe.Pointer(e.host), unsafe.Sizeof(*e.host))
	return e.host
}

// Deliver puts the envelope in its endpoint's inbox and runs the rank.
func (env *envelope) Deliver(p *sim.Partition) {
	e := env.to
	if env.kind == readRequest {
		e.answerRead(env, p.Now())
		return
	}
	if env.kind == stripe {
		e.endRead(env, p.Now())
	}
	if e.inbox == nil {
		env.next = env
	} else {
		env.next, e.inbox.next = e.inbox.next, env
	}
	e.inbox = env
	e.host.Core.Notice()
	e.host.Resume(p)
}

// Drop ends the sender: there is no device here to send the message again.
func (env *envelope) Drop(p *sim.Partition, cause string) {
	p.Alone(func(*sim.Partition) {
		env.to.lane.world.Host(int(env.tag.Source)).Fail(fmt.Errorf("a message to rank %d was lost: %s", env.to.rank, cause))
	})
}
