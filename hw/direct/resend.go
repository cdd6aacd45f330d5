package direct

import (
	"slices"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Resend makes the network survive losses and changes of route as a reliable connection
// does, by going back to the oldest message that is missing. Each stream's messages still
// arrive once and in order. The machine must not be split.
func (n *Network) Resend(p RetryPolicy) {
	n.resender = &resender{RetryPolicy: p, streams: map[uint64]*stream{}, lostRails: map[connection]uint64{}}
}

type resender struct {
	RetryPolicy

	streams   map[uint64]*stream
	lostRails map[connection]uint64 // a bit for each
}

// stream is one direction of a connection.
type stream struct {
	*resender

	sender, receiver *Endpoint
	undelivered      []*attempt // oldest first
	retries          int        // since the last delivery
	// recovering is the lost attempt for which a timer runs, and reported that for which a NAK has gone.
	recovering, reported *attempt
}

// attempt is one sending of an envelope.
type attempt struct {
	message  model.Message
	transfer model.Transfer
	ready    sim.Time // when the adapter has it
	envelope *envelope
	stream   *stream
	rail     int

	arrived, superseded bool
	cause               string // of its loss
}

func (r *resender) send(from *Endpoint, env *envelope, tr *model.Transfer, at sim.Time) {
	s := r.streams[tr.Stream]
	if s == nil {
		s = &stream{resender: r, sender: from, receiver: env.to}
		r.streams[tr.Stream] = s
	}
	// A read that has waited leaves before what its rank, running ahead, has posted for later.
	place := len(s.undelivered)
	for place > 0 && env.kind == readRequest && s.undelivered[place-1].ready > at {
		place--
	}
	s.undelivered = slices.Insert(s.undelivered, place, s.launch(env, tr, at))
}

func (s *stream) launch(env *envelope, tr *model.Transfer, at sim.Time) *attempt {
	a := &attempt{transfer: *tr, ready: at, envelope: env, stream: s, rail: s.liveRail(env)}
	node := s.sender.host.Core.Node()
	if a.rail != int(env.rail) {
		rail := s.rails()[a.rail]
		a.transfer.From, a.transfer.To, a.transfer.MTU = node.Port(rail.From), s.sender.lane.world.Port(int(s.receiver.rank), rail.To), rail.MTU
	}
	node.Send(&a.message, a, &a.transfer, at)
	return a
}

func (a *attempt) Deliver(p *sim.Partition) {
	if a.superseded {
		return
	}
	a.arrived = true
	s := a.stream
	for len(s.undelivered) > 0 && s.undelivered[0].arrived {
		env := s.undelivered[0].envelope
		s.undelivered, s.retries = s.undelivered[1:], 0
		env.Deliver(p)
	}
	if len(s.undelivered) == 0 || s.undelivered[0].cause == "" {
		return
	}
	gap := s.undelivered[0]
	s.awaitTimeout(p, gap)
	if s.reported != gap && slices.Contains(s.undelivered, a) {
		s.reported = gap
		s.report(p, gap)
	}
}

func (a *attempt) Drop(p *sim.Partition, cause string) {
	if a.superseded {
		return
	}
	a.cause = cause
	if a.stream.undelivered[0] == a {
		a.stream.awaitTimeout(p, a)
	}
}

// awaitTimeout starts the timer that the sender would have had running.
func (s *stream) awaitTimeout(p *sim.Partition, gap *attempt) {
	if s.recovering != gap {
		s.recovering = gap
		s.sender.host.Core.Node().At(p.Now()+s.wait(s.retries), sim.HandlerFunc(gap.goBack))
	}
}

// nak is the receiver's word that a later message has come without this one.
type nak struct {
	message model.Message
	gap     *attempt
}

func (s *stream) report(p *sim.Partition, gap *attempt) {
	const nakSize, nakStream = 4, 1 << 62
	n, tr := &nak{gap: gap}, &gap.transfer
	back := model.Transfer{From: tr.To, To: tr.From, Bytes: nakSize, MTU: tr.MTU, Stream: tr.Stream | nakStream}
	s.receiver.host.Core.Node().Send(&n.message, n, &back, p.Now())
}

func (n *nak) Deliver(p *sim.Partition) { n.gap.goBack(p) }

// Drop leaves the loss to the timer.
func (*nak) Drop(*sim.Partition, string) {}

// goBack sends a lost message again, and all that followed it.
func (a *attempt) goBack(p *sim.Partition) {
	s := a.stream
	if a.superseded {
		return
	}
	switch {
	case s.retries < s.Retries && a.rail == s.liveRail(a.envelope):
		s.retries++
	case s.abandon(a):
		s.retries = 0
	default:
		s.fail(a)
		return
	}
	for i, old := range s.undelivered {
		old.superseded = true
		s.undelivered[i] = s.launch(old.envelope, &old.transfer, max(p.Now(), old.ready))
	}
}

// fail ends the rank that made the request.
func (s *stream) fail(gap *attempt) {
	c := s.connection(gap.envelope)
	h := s.sender.lane.world.Host(int(c.requester))
	h.Fail(&lossError{From: h.Rank(), To: int(c.responder), Host: h.Name(), Retries: s.retries, Status: s.Status, Cause: gap.cause})
}
