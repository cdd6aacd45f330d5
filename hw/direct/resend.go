package direct

import (
	"slices"
	"sync"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Resend makes the network survive losses and changes of route as a reliable connection
// does, by going back to the oldest message that is missing. Each stream's messages still
// arrive once and in order.
func (n *Network) Resend(p RetryPolicy) {
	n.resender = &resender{RetryPolicy: p, lostRails: map[connection]uint64{}, lostTo: map[connection]string{}, removed: map[model.PortID]bool{}}
	attempts := sim.NewPool[attempt](n.world.Machine().Kernel)
	acks := sim.NewPool[ack](n.world.Machine().Kernel)
	for i := range n.lanes {
		n.lanes[i].streams = map[uint64]*stream{}
		n.lanes[i].attempts = attempts.Stock(i)
		n.lanes[i].acks = acks.Stock(i)
	}
}

type resender struct {
	RetryPolicy

	lostRails map[connection]uint64 // a bit for each
	lostTo    map[connection]string // the cause of the latest
	removed   map[model.PortID]bool
}

// stream is one direction of a connection. Its sender adds to one end of undelivered and its receiver takes
// from the other, which commute. All that follows from a loss runs [sim.Partition.Alone].
type stream struct {
	*resender

	id               uint64
	sender, receiver *Endpoint
	mu               sync.Mutex // guards undelivered
	undelivered      []*attempt // oldest first
	retries          int        // since the last delivery
	// recovering is the lost attempt for which a timer runs, and reported that for which a NAK has gone.
	recovering, reported *attempt

	// The receiver counts the messages that it has taken, and those since it last sent an ack.
	taken       uint64
	unsignalled int
	// These are the serials of the latest acks that came through, that were sure to, and that were lost.
	acknowledged, certain, unacknowledged uint64
	// unsafeReturn says that the way back may lose acks, on the rail that checkedRail counts from 1.
	checkedRail  int
	unsafeReturn bool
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
	s := from.lane.streams[tr.Stream]
	if s == nil {
		s = &stream{resender: r, id: tr.Stream, sender: from, receiver: env.to}
		from.lane.streams[tr.Stream] = s
	}
	a := s.newAttempt(env, tr, at)
	a.launch(at)
	s.mu.Lock()
	defer s.mu.Unlock()
	// A read that has waited leaves before what its rank, running ahead, has posted for later.
	place := len(s.undelivered)
	for place > 0 && env.kind == readRequest && s.undelivered[place-1].ready > at {
		place--
	}
	s.undelivered = slices.Insert(s.undelivered, place, a)
}

func (s *stream) newAttempt(env *envelope, tr *model.Transfer, at sim.Time) *attempt {
	a := s.sender.lane.attempts.Get()
	*a = attempt{transfer: *tr, ready: at, envelope: env, stream: s, rail: s.liveRail(env)}
	node := s.sender.host.Core.Node()
	if a.rail != int(env.rail()) {
		rail := s.rails()[a.rail]
		a.transfer.From = node.Port(rail.From)
		a.transfer.To = s.sender.lane.world.Port(int(s.receiver.rank), rail.To)
		a.transfer.MTU = rail.MTU
	}
	return a
}

func (a *attempt) launch(at sim.Time) {
	a.stream.sender.host.Core.Node().Send(&a.message, a, &a.transfer, at)
}

func (a *attempt) Deliver(p *sim.Partition) {
	if a.superseded {
		return
	}
	s := a.stream
	if cause := s.closedAtFarEnd(s.connection(a.envelope), a.rail); cause != "" {
		a.Drop(p, cause)
		return
	}
	a.arrived = true
	oldest := s.takeArrived()
	if oldest != nil && oldest.cause != "" {
		s.noteGap(p, oldest)
		return
	}
	for ; oldest != nil && oldest.arrived; oldest = s.takeArrived() {
		env := oldest.envelope
		s.retries = 0
		s.acknowledge(p, oldest)
		s.receiver.lane.attempts.Put(oldest)
		env.Deliver(p)
	}
	if oldest != nil && oldest.cause != "" {
		s.awaitTimeout(p, oldest)
	}
}

// takeArrived returns the oldest undelivered attempt, or nil. If that has arrived, it is taken off the list.
func (s *stream) takeArrived() *attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.undelivered) == 0 {
		return nil
	}
	oldest := s.undelivered[0]
	switch {
	case !oldest.arrived:
	case len(s.undelivered) == 1:
		s.undelivered = s.undelivered[:0]
	default:
		s.undelivered = s.undelivered[1:]
	}
	return oldest
}

// noteGap is what the receiver does when a message comes after one that was lost.
func (s *stream) noteGap(p *sim.Partition, gap *attempt) {
	s.awaitTimeout(p, gap)
	if s.reported != gap {
		s.reported = gap
		s.report(p, gap)
	}
}

func (a *attempt) Drop(p *sim.Partition, cause string) {
	p.Alone(func(p *sim.Partition) {
		if a.superseded {
			return
		}
		a.cause = cause
		if a.stream.undelivered[0] == a {
			a.stream.awaitTimeout(p, a)
		}
	})
}

// flushed reports whether the adapter of the rank that made the request is gone, which that learns at once.
func (a *attempt) flushed() bool {
	if a.stream.id&stripeStream != 0 {
		return a.stream.removed[a.transfer.To]
	}
	return a.stream.removed[a.transfer.From]
}

// awaitTimeout starts the timer that the sender would have had running.
func (s *stream) awaitTimeout(p *sim.Partition, gap *attempt) {
	if s.recovering != gap {
		s.recovering = gap
		wait := s.wait(s.retries)
		if gap.flushed() {
			wait = 0
		}
		s.receiver.host.Core.Node().At(p.Now()+wait, sim.HandlerFunc(func(p *sim.Partition) { p.Alone(gap.timeOut) }))
	}
}

func (a *attempt) timeOut(p *sim.Partition) { a.goBack(p, a.stream.id&stripeStream != 0) }

// goBack sends a lost message again, and all that followed it. Stripes may have to be asked for first.
func (a *attempt) goBack(p *sim.Partition, ask bool) {
	s := a.stream
	if a.superseded {
		return
	}
	switch {
	case s.retries < s.Retries && !a.flushed() && a.rail == s.liveRail(a.envelope):
		s.retries++
	case s.abandon(s.connection(a.envelope), a.rail, a.cause):
		s.retries = 0
	default:
		s.fail(s.connection(a.envelope), a.cause)
		return
	}
	for i, old := range s.undelivered {
		old.superseded = true
		again := s.newAttempt(old.envelope, &old.transfer, max(p.Now(), old.ready))
		s.undelivered[i] = again
		if ask {
			again.askAgain(again.ready)
		} else {
			again.launch(again.ready)
		}
	}
}

// fail ends the rank that made the request.
func (s *stream) fail(c connection, cause string) {
	h := s.sender.lane.world.Host(int(c.requester))
	h.Fail(&lossError{From: h.Rank(), To: int(c.responder), Host: h.Name(), Retries: s.Retries, Status: s.Status, Cause: cause})
}
