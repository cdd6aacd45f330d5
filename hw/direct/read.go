package direct

import (
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/sim"
)

// reads is the RDMA reads that a rank has posted on one rail to one peer. Its adapter has
// only [Route.ReadDepth] of them in flight.
type reads struct {
	inFlight int
	waiting  []waitingRead
}

type waitingRead struct {
	request *envelope
	ready   sim.Time
}

// read asks the sender's adapter for each stripe of a message.
func (e *Endpoint) read(t *transfer, from int, size int64, route *Route) {
	rails := len(route.Rails)
	if size <= route.StripeFrom {
		rails = 1
	}
	rate := func(rail int) int64 {
		if e.lane.resender.lost(connection{e.rank, int32(from)}, rail) {
			return 0
		}
		return route.Rails[rail].Rate
	}
	t.parts = 0
	for i := range rails {
		length := messaging.Stripe(size, i, rails, rate)
		if length == 0 {
			continue
		}
		t.parts++
		env := e.newEnvelope(readRequest, from, length, t)
		env.marks = remote | marks(i)<<firstRailBit
		ready := e.host.Core.Doorbell(0)
		if !e.host.Core.Halted() && e.admitRead(env, from, route, ready) {
			e.transmit(env, from, route, messaging.HeaderSize, ready)
		}
	}
}

// admitRead reports whether a read may go at once. If not, it goes when an earlier one ends.
func (e *Endpoint) admitRead(env *envelope, from int, route *Route, ready sim.Time) bool {
	if route.ReadDepth == 0 {
		return true
	}
	key := e.stream(from, env.rail())
	r := e.lane.reads[key]
	admitted := r.inFlight < route.ReadDepth
	if admitted {
		r.inFlight++
	} else {
		r.waiting = append(r.waiting, waitingRead{env, ready})
		e.more().waitingReads++
	}
	e.lane.reads[key] = r
	return admitted
}

// answerRead is the sender's adapter at work: the rank takes no part.
func (e *Endpoint) answerRead(env *envelope, now sim.Time) {
	reader := int(env.tag.Source)
	env.kind, env.to, env.tag.Source = stripe, &e.lane.endpoints[reader], uint32(e.rank)
	e.transmit(env, reader, e.lane.router.Route(int(e.rank), reader), env.size, now)
}

// endRead is the reader's adapter at work when a stripe has landed.
func (e *Endpoint) endRead(env *envelope, now sim.Time) {
	from := int(env.tag.Source)
	key := e.stream(from, env.rail())
	switch r := e.lane.reads[key]; {
	case len(r.waiting) > 0:
		next := r.waiting[0]
		e.more().waitingReads--
		e.lane.reads[key] = reads{r.inFlight, r.waiting[1:]}
		e.transmit(next.request, from, e.lane.router.Route(int(e.rank), from), messaging.HeaderSize, max(now, next.ready))
	case r.inFlight > 1:
		e.lane.reads[key] = reads{inFlight: r.inFlight - 1}
	default:
		delete(e.lane.reads, key)
	}
}
