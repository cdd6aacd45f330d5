package direct

import "github.com/simrun/simrun/hw/host"

// burst is the eager messages that a rank has sent in a row to one peer, with no word from it.
// Credits come back inside other messages, so only a burst can use them all.
type burst struct {
	peer int32
	// The messages are numbered from 1. The credits of those up to returned have come back.
	sent, returned uint16
}

// account is kept by a rank whose burst has run out of credits, until it sends to another peer.
// Two such ranks tell each other exactly what they have taken, as a transport does.
type account struct {
	waiting []queuedSend
	// taken numbers the last message that it has taken from the peer, and told the last whose
	// credit it has returned. Both are 0 before the first.
	taken, told uint16
}

// queuedSend is a call of Send that waits for a credit.
type queuedSend struct {
	id   host.RequestID
	tag  host.Tag
	buf  host.Buffer
	mode host.SendMode
}

// creditBatch is how many credits a receiver returns in a message of their own: over half.
func creditBatch(route *Route) uint16 { return uint16(route.Credits/2 + 1) }

// outOfCredits reports whether a send to a peer has to be queued.
func (e *Endpoint) outOfCredits(to int, route *Route) bool {
	return int(e.burst.peer) == to && int(e.burst.sent-e.burst.returned) >= route.Credits && route.Credits > 0
}

func (e *Endpoint) awaitsCredits() bool { return e.accounting && len(e.backlog.account.waiting) > 0 }

func (e *Endpoint) queue(s queuedSend) {
	if !e.accounting {
		e.more().account, e.accounting = new(account), true
	}
	a := e.backlog.account
	a.waiting = append(a.waiting, s)
}

// spendCredit numbers an eager message, and has the last of a batch ask for the credits back.
func (e *Endpoint) spendCredit(env *envelope, to int, route *Route) {
	b := &e.burst
	if int(b.peer) != to {
		if e.accounting && !e.closeAccount() {
			return
		}
		*b = burst{peer: int32(to)}
	}
	b.sent++
	env.number = b.sent
	if batch := creditBatch(route); b.sent >= batch && b.sent%batch == 0 {
		env.marks |= asksCredits
	}
	if e.accounting {
		if env.transfer == nil {
			env.transfer = e.keep(nil)
		}
		a := e.backlog.account
		env.transfer.credits, a.told = a.taken, a.taken
	}
}

// closeAccount returns what the peer has asked for in vain. It fails while sends are waiting.
func (e *Endpoint) closeAccount() bool {
	a, peer := e.backlog.account, int(e.burst.peer)
	if len(a.waiting) > 0 {
		return false
	}
	if batch := creditBatch(e.lane.router.Route(int(e.rank), peer)); a.taken/batch != a.told/batch {
		e.returnCredits(peer, a.taken)
	}
	e.accounting = false
	return true
}

// heardFrom ends a burst at a message from its peer, which carries the credits owed.
func (e *Endpoint) heardFrom(peer int, env *envelope) {
	switch {
	case int(e.burst.peer) != peer:
	case e.accounting:
		e.recordMessage(peer, env)
	default:
		e.burst.sent, e.burst.returned = 0, 0
	}
}

// recordMessage enters a message of the peer in the account.
func (e *Endpoint) recordMessage(peer int, env *envelope) {
	a := e.backlog.account
	if env.number != 0 {
		batch := creditBatch(e.lane.router.Route(int(e.rank), peer))
		if a.taken == 0 || env.number == 1 {
			a.told = (env.number - 1) / batch * batch
		}
		a.taken, env.marks = env.number, env.marks&^asksCredits
		if a.taken-a.told >= batch {
			a.told = a.taken
			e.returnCredits(peer, a.taken)
		}
	}
	switch t := env.transfer; {
	case env.number != 0 && t != nil && t.credits != 0:
		e.takeCredits(peer, t.credits)
	case len(a.waiting) == 0:
		e.burst.sent, e.burst.returned = 0, 0
	}
}

// returnCredits returns those of a peer's messages up to a number.
func (e *Endpoint) returnCredits(to int, number uint16) {
	e.post(e.newEnvelope(credits, to, int64(number), nil), to, e.lane.router.Route(int(e.rank), to), 0)
}

// takeCredits takes back those of the messages up to a number, and sends what has waited for them.
func (e *Endpoint) takeCredits(from int, number uint16) {
	b := &e.burst
	if int(b.peer) != from || number-b.returned > b.sent-b.returned {
		return
	}
	b.returned = number
	if !e.accounting {
		return
	}
	route, a := e.lane.router.Route(int(e.rank), from), e.backlog.account
	for ; len(a.waiting) > 0 && !e.outOfCredits(from, route); a.waiting = a.waiting[1:] {
		if s := &a.waiting[0]; e.send(s.id, from, s.tag, s.buf, s.mode, route) {
			e.completeSend(s.id)
		}
	}
}
