package estimate

import (
	"cmp"
	"math"
	"slices"
)

// link is one direction of a cable.
type link struct {
	perByte, gap, latency float64
	calendar              calendar
	queue                 []*transfer // of the wave in hand
}

// book adds a transfer to the link's work, and returns when it would leave if each went whole in its turn.
func (l *link) book(t *transfer) (left, wire float64) {
	wire = t.bytes * l.perByte
	work := max(wire, l.gap)
	return l.calendar.book(t.at, work) - work + wire, wire
}

func (l *link) serveInTurn() {
	for _, t := range l.queue {
		left, _ := l.book(t)
		t.left = max(t.left, left)
	}
}

// flow is a transfer that ends once each connection on its link has had so much service.
type flow struct {
	*transfer

	service float64
	// held is how long the work of earlier waves holds it up.
	held float64
}

// connection is the flows between two ranks, which go one after another.
type connection struct {
	flows   int
	service float64 // of the last
}

// share serves a link's queue all at once, each connection at an equal rate.
func (f *fabric) share(l *link) {
	var now, service, alone, sharers float64
	flows, ended := f.flows[:0], 0
	serve := func(until float64) {
		for ; ended < len(flows); ended++ {
			next := flows[ended]
			end := now + (next.service-service)*sharers
			if end > until {
				service += (until - now) / sharers
				break
			}
			now, service, next.left = end, next.service, max(next.left, end+next.held)
			c := &f.connections[next.connection]
			if c.flows--; c.flows == 0 {
				sharers--
			}
		}
		now = until
	}
	for _, t := range l.queue {
		left, wire := l.book(t)
		alone = max(alone, t.at) + wire
		serve(t.at)
		c := &f.connections[t.connection]
		if c.flows++; c.flows == 1 {
			c.service, sharers = service, sharers+1
		}
		c.service += wire
		at, _ := slices.BinarySearchFunc(flows[ended:], c.service, func(f flow, own float64) int { return cmp.Or(cmp.Compare(f.service, own), -1) })
		flows = slices.Insert(flows, ended+at, flow{t, c.service, left - alone})
	}
	serve(math.Inf(1))
	f.flows = flows
}
