package direct

import (
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// ack is the acknowledgement of a message that has arrived, or else that message sent again for
// lack of it. The way back may be another than the way there, so a connection can fail though
// all its messages arrive. No rank waits for an ack.
type ack struct {
	message model.Message
	stream  *stream
	serial  uint64 // of its message, among the stream's
	rail    int
	retries int
	repeats bool // it goes forward, as the message
	cause   string
}

// acknowledge is what the receiver's adapter does with a message that it has taken in order.
func (s *stream) acknowledge(p *sim.Partition, a *attempt) {
	if kind := a.envelope.kind; !s.Acknowledged || kind == readRequest || kind == stripe {
		return
	}
	s.taken++
	if a.transfer.Bytes <= messaging.InlineSize && s.unsignalled < messaging.MostUnsignalled && !a.flushed() {
		s.unsignalled++
		return
	}
	s.unsignalled = 0
	if !s.needsAcks(a) {
		s.certain = s.taken
		return
	}
	k := s.receiver.lane.acks.Get()
	*k = ack{stream: s, serial: s.taken, rail: a.rail}
	k.send(p)
}

// RemovePort says that a port's adapter is gone. A reliable connection then flushes even the sends that want no ack.
// No rank may be running on another thread.
func (n *Network) RemovePort(id model.PortID) { n.resender.removed[id] = n.resender.Acknowledged }

// needsAcks reports whether the way back of an attempt can lose one. Elsewhere they would change nothing that matters.
func (s *stream) needsAcks(a *attempt) bool {
	if s.checkedRail != 1+a.rail {
		s.unsafeReturn = s.sender.lane.world.Machine().MayLose(a.transfer.To, a.transfer.From)
		s.checkedRail = 1 + a.rail
	}
	return s.unsafeReturn
}

// send sends the ack back or, as a repetition, forward.
func (k *ack) send(p *sim.Partition) {
	s := k.stream
	rail, world := s.rails()[k.rail], s.sender.lane.world
	near := world.Port(int(s.sender.rank), rail.From)
	far := world.Port(int(s.receiver.rank), rail.To)
	from := s.receiver
	tr := model.Transfer{From: far, To: near, Bytes: replySize, MTU: rail.MTU, Stream: s.id | replyStream, Ack: true}
	if k.repeats {
		from = s.sender
		tr = model.Transfer{From: near, To: far, Bytes: messaging.HeaderSize, MTU: rail.MTU, Stream: s.id}
	}
	from.host.Core.Node().Send(&k.message, k, &tr, p.Now())
}

func (k *ack) Deliver(p *sim.Partition) {
	s := k.stream
	if k.repeats {
		k.repeats = false
		if cause := s.closedAtFarEnd(connection{s.sender.rank, s.receiver.rank}, k.rail); cause != "" {
			k.Drop(p, cause)
		} else {
			k.send(p)
		}
		return
	}
	s.acknowledged = max(s.acknowledged, k.serial)
	s.sender.lane.acks.Put(k)
}

func (k *ack) Drop(p *sim.Partition, cause string) {
	p.Alone(func(p *sim.Partition) {
		s := k.stream
		k.cause, s.unacknowledged = cause, max(s.unacknowledged, k.serial)
		s.sender.host.Core.Node().At(p.Now()+s.wait(k.retries), sim.HandlerFunc(func(p *sim.Partition) { p.Alone(k.timeOut) }))
	})
}

// timeOut sends the message again, unless a later one has been acknowledged or has its own timer.
func (k *ack) timeOut(p *sim.Partition) {
	s := k.stream
	c := connection{s.sender.rank, s.receiver.rank}
	switch {
	case max(s.acknowledged, s.certain) >= k.serial || s.unacknowledged > k.serial:
		return
	case k.retries < s.Retries && k.rail == s.railFor(c, k.rail):
		k.retries++
	case s.abandon(c, k.rail, k.cause):
		k.retries, k.rail = 0, s.railFor(c, k.rail)
	default:
		s.fail(c, k.cause)
		return
	}
	k.repeats = true
	k.send(p)
}
