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
	n.resender = &resender{RetryPolicy: p, streams: map[uint64]*stream{}}
}

type resender struct {
	RetryPolicy

	streams map[uint64]*stream
}

// stream is one direction of a connection.
type stream struct {
	*RetryPolicy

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

	arrived, superseded bool
	cause               string // of its loss
}

func (r *resender) send(from *Endpoint, env *envelope, tr *model.Transfer, at sim.Time) {
	s := r.streams[tr.Stream]
	if s == nil {
		s = &stream{RetryPolicy: &r.RetryPolicy, sender: from, receiver: env.to}
		r.streams[tr.Stream] = s
	}
	s.undelivered = append(s.undelivered, s.launch(env, tr, at))
}

func (s *stream) launch(env *envelope, tr *model.Transfer, at sim.Time) *attempt {
	a := &attempt{transfer: *tr, ready: at, envelope: env, stream: s}
	s.sender.host.Core.Node().Send(&a.message, a, tr, at)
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
	if s.retries == s.Retries {
		s.fail(a)
		return
	}
	s.retries++
	for i, old := range s.undelivered {
		old.superseded = true
		s.undelivered[i] = s.launch(old.envelope, &old.transfer, max(p.Now(), old.ready))
	}
}

// fail ends the rank that made the request: of a read, that is the receiver.
func (s *stream) fail(gap *attempt) {
	requester, responder := s.sender.host, s.receiver.host
	if gap.envelope.kind == stripe {
		requester, responder = responder, requester
	}
	requester.Fail(&lossError{
		From: requester.Rank(), To: responder.Rank(), Host: requester.Name(), Retries: s.retries, Status: s.Status, Cause: gap.cause,
	})
}
