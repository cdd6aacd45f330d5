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

// flow is a transfer that ends once each on its link has had so much service.
type flow struct {
	*transfer

	service float64
	// held is how long the work of earlier waves holds it up.
	held float64
}

// share serves a link's queue all at once, each at an equal rate.
func (f *fabric) share(l *link) {
	var now, service, alone float64
	flows, ended := f.flows[:0], 0
	serve := func(until float64) {
		for ; ended < len(flows); ended++ {
			next, sharers := flows[ended], float64(len(flows)-ended)
			end := now + (next.service-service)*sharers
			if end > until {
				service += (until - now) / sharers
				break
			}
			now, service, next.left = end, next.service, max(next.left, end+next.held)
		}
		now = until
	}
	for _, t := range l.queue {
		left, wire := l.book(t)
		alone = max(alone, t.at) + wire
		serve(t.at)
		at, _ := slices.BinarySearchFunc(flows[ended:], service+wire, func(f flow, own float64) int { return cmp.Or(cmp.Compare(f.service, own), -1) })
		flows = slices.Insert(flows, ended+at, flow{t, service + wire, left - alone})
	}
	serve(math.Inf(1))
	f.flows = flows
}
