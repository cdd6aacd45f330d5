package direct

import "github.com/simrun/simrun/hw/host"

// burst is the credits that a rank has spent on eager messages in a row to one peer, with no
// word from it. Credits come back inside other messages, so only a burst can use them all.
type burst struct {
	peer int32
	// Those that are unclaimed were spent since a message last asked for them back.
	spent, unclaimed uint16
}

// queuedSend is a call of Send that waits for a credit.
type queuedSend struct {
	id   host.RequestID
	tag  host.Tag
	buf  host.Buffer
	mode host.SendMode
}

// creditBatch is how many credits a receiver returns at once: over half.
func creditBatch(route *Route) uint16 { return uint16(route.Credits/2 + 1) }

// outOfCredits reports whether a send to a peer has to be queued.
func (e *Endpoint) outOfCredits(to int, route *Route) bool {
	return int(e.burst.peer) == to && int(e.burst.spent) >= route.Credits && route.Credits > 0
}

func (e *Endpoint) queue(s queuedSend) {
	e.lane.queued[e.rank] = append(e.lane.queued[e.rank], s)
	e.starved = true
}

// spendCredit counts an eager message, and has the last of a batch ask for it back.
func (e *Endpoint) spendCredit(env *envelope, to int, route *Route) {
	b := &e.burst
	if int(b.peer) != to {
		if e.starved {
			return
		}
		*b = burst{peer: int32(to)}
	}
	b.spent++
	b.unclaimed++
	if b.unclaimed == creditBatch(route) {
		b.unclaimed = 0
		env.marks |= asksCredits
	}
}

// heardFrom ends a burst at a message from its peer, which carries the credits owed.
func (e *Endpoint) heardFrom(peer int) {
	if int(e.burst.peer) == peer && !e.starved {
		e.burst.spent, e.burst.unclaimed = 0, 0
	}
}

func (e *Endpoint) returnCredits(to int) {
	e.post(e.newEnvelope(credits, to, 0, nil), to, e.lane.router.Route(int(e.rank), to), 0)
}

// takeCredits sends what has waited for them.
func (e *Endpoint) takeCredits(from int) {
	if int(e.burst.peer) != from {
		return
	}
	route, queued := e.lane.router.Route(int(e.rank), from), e.lane.queued[e.rank]
	e.burst.spent -= min(e.burst.spent-e.burst.unclaimed, creditBatch(route))
	for ; len(queued) > 0 && !e.outOfCredits(from, route); queued = queued[1:] {
		if s := &queued[0]; e.send(s.id, from, s.tag, s.buf, s.mode, route) {
			e.completeSend(s.id)
		}
	}
	e.lane.queued[e.rank], e.starved = queued, len(queued) > 0
	if !e.starved {
		delete(e.lane.queued, e.rank)
	}
}
