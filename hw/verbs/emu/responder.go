package emu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/verbs"
)

// responder is the side of a pair that carries out its peer's requests, once each and in order.
type responder struct {
	peer     *qp    // whose requests these are; only compared
	epoch    uint32 // the peer's, as far as is known here
	expected uint64 // the MSN to carry out next
	// held is the requests that have come ahead of their turn, in order. Under adaptive
	// routing one may overtake another, so a gap is not yet a loss.
	held []*packet
	// gap is the earliest request of the epoch that is known to be lost, if it has a sender.
	gap     ticket
	nakSent bool // the requester has been asked for it
	results ring[atomicResult]

	rnrQueue    *receiveQueue // where the peer may be waiting for a receive
	established bool          // a request has come in
}

// atomicResult is what an atomic found, which is kept in case its reply is lost.
type atomicResult struct {
	msn   uint64
	found [atomicSize]byte
}

// take hands a packet that has arrived to the pair that it is for.
func (p *port) take(pk *packet) {
	n := p.device.node
	q, why := p.destination(pk)
	switch {
	case q == nil:
		p.miss(pk)
		n.report(pk, lostTo(cmp.Or(pk.cause, why)), n.now())
	case pk.service == verbs.UD:
		q.takeDatagram(pk)
	default:
		q.responder.arrive(q, pk)
	}
}

// destination returns the pair that takes a packet, or why none does.
func (p *port) destination(pk *packet) (*qp, string) {
	switch q := p.device.pair(pk.destQPN); {
	case q == nil:
		return nil, fmt.Sprintf("%v has no QP %#x", p, pk.destQPN)
	case q.released:
		return nil, q.cause
	case q.attr.State == verbs.QPError:
		return nil, q.inError()
	case q.attr.State < verbs.QPRTR:
		return nil, fmt.Sprintf("%v is in %v", q, q.attr.State)
	case !q.serves(pk) || q.from != p:
		return nil, fmt.Sprintf("%v is of another type, or on another port", q)
	case !q.pkey().Admits(pk.pkey):
		return nil, fmt.Sprintf("%v has P_Key %v, which does not admit %v", q, q.pkey(), pk.pkey)
	case q.service == verbs.UD:
		return q, ""
	case q.to == nil:
		return nil, fmt.Sprintf("%v cannot reply: %s", q, q.broken)
	case !q.connectedTo(pk):
		return nil, fmt.Sprintf("%v is connected to QP %#x on %v instead", q, q.attr.DestQPN, q.to)
	default:
		return q, ""
	}
}

func (q *qp) serves(pk *packet) bool {
	if pk.service == verbs.XRCSend {
		return q.service == verbs.XRCRecv
	}
	return q.service == pk.service
}

func (q *qp) connectedTo(pk *packet) bool { return q.to == pk.from && q.attr.DestQPN == pk.srcQPN }

// miss notes a request that its pair will not carry out, so that a later one shows the gap.
func (p *port) miss(pk *packet) {
	q := p.device.pair(pk.destQPN)
	if q == nil || !q.serves(pk) || q.service == verbs.UD || q.attr.State >= verbs.QPRTR && !q.connectedTo(pk) {
		return
	}
	switch r := &q.responder; {
	case !r.trackSender(q.node, pk):
	case q.service == verbs.UC:
		r.expected = max(r.expected, pk.msn+1)
	default:
		r.noteGap(pk)
		r.sendSeqNAK(q.node)
	}
}

// trackSender brings the responder up to date with a packet's sender. It reports whether the
// packet still counts: what was sent before the requester went back does not.
func (r *responder) trackSender(n *node, pk *packet) bool {
	if pk.sender == r.peer && pk.epoch < r.epoch {
		return false
	}
	if pk.sender != r.peer {
		r.expected, r.results.count = 0, 0
	}
	if pk.sender != r.peer || pk.epoch > r.epoch {
		for _, old := range r.held {
			n.discard(old)
		}
		r.peer = pk.sender
		r.epoch = pk.epoch
		r.held = r.held[:0]
		r.gap = ticket{}
		r.nakSent = false
	}
	r.expected = max(r.expected, pk.unacknowledged)
	for r.results.len() > 0 && r.results.at(0).msn < pk.unacknowledged {
		r.results.pop()
	}
	return true
}

func (r *responder) noteGap(pk *packet) {
	if pk.msn >= r.expected && (r.gap.sender == nil || pk.msn < r.gap.msn) {
		r.gap = pk.ticket
	}
}

// sendSeqNAK asks for a lost request, once, when it is due and a later one has come.
func (r *responder) sendSeqNAK(n *node) {
	if len(r.held) == 0 || r.gap.sender == nil || r.gap.msn != r.expected || r.nakSent {
		return
	}
	r.nakSent = true
	nak := n.newPacket(r.gap, &r.held[0].header)
	nak.expected = r.expected
	n.reply(nak, verdict{kind: missed})
}

func (r *responder) arrive(q *qp, pk *packet) {
	if q.attr.State == verbs.QPRTR && !r.established {
		r.established = true
		q.raise(verbs.EventCommEst)
	}
	switch {
	case !r.trackSender(q.node, pk):
		q.node.discard(pk)
		return
	case pk.msn < r.expected:
		r.respond(q, pk, r.repeat(q, pk))
		return
	}
	place, _ := slices.BinarySearchFunc(r.held, pk.msn, func(other *packet, msn uint64) int { return cmp.Compare(other.msn, msn) })
	r.held = slices.Insert(r.held, place, pk)
	for len(r.held) > 0 && r.held[0].msn == r.expected {
		next := r.held[0]
		r.held = slices.Delete(r.held, 0, 1)
		r.respond(q, next, r.executeInOrder(q, next))
	}
	r.sendSeqNAK(q.node)
}

// executeInOrder executes the request that is due.
func (r *responder) executeInOrder(q *qp, pk *packet) outcome {
	if q.service == verbs.UC {
		r.expected = pk.msn + 1
		return q.executeUnreliably(pk)
	}
	if pk.psn != q.attr.RQPSN {
		return unanswered(fmt.Sprintf("%v expects PSN %#x, not %#x", q, q.attr.RQPSN, pk.psn))
	}
	o := q.execute(pk)
	if o != done() {
		return o
	}
	q.attr.RQPSN = psnAfter(pk.psn, pk.length, pk.mtu)
	r.expected = pk.msn + 1
	if pk.atomic() {
		*r.results.push() = atomicResult{pk.msn, [atomicSize]byte(pk.data)}
	}
	q.observe(pk)
	return o
}

// repeat answers a request whose first reply was lost. Only a read is done again.
func (r *responder) repeat(q *qp, pk *packet) outcome {
	if pk.opcode == verbs.OpRead {
		return q.execute(pk)
	}
	for i := range r.results.len() {
		if result := r.results.at(i); result.msn == pk.msn {
			pk.data = append(pk.data[:0], result.found[:]...)
		}
	}
	return done()
}

// respond answers a request.
func (r *responder) respond(q *qp, pk *packet, o outcome) {
	n := q.node
	pk.expected, pk.rnrTimer = r.expected, q.attr.MinRNRTimer
	switch {
	case q.service == verbs.UC:
		n.report(pk, o.verdict, n.now())
	case o.kind == lost:
		r.noteGap(pk)
		n.report(pk, o.verdict, n.now())
	case o == done() && !pk.fetches() && !pk.signalled():
		n.report(pk, o.verdict, n.now()) // nobody can see when it completes, so it needs no reply of its own
	default:
		if o.kind == notReady && pk.endlessRNR {
			r.rnrQueue = q.sink.receives
			r.rnrQueue.addRNRWaiter(n, n.newPacket(pk.ticket, &pk.header))
		}
		n.reply(pk, o.verdict)
	}
	if o.fatal {
		if o.event != noEvent {
			q.raise(o.event)
		}
		q.enterError(o.cause)
	}
}

// stop lets the peer know that nothing more will be carried out. What has been is remembered,
// so that a peer which is not reset along with the pair finds its place again.
func (r *responder) stop(n *node, cause string) {
	for _, pk := range r.held {
		n.report(pk, lostTo(cause), n.now())
	}
	if r.rnrQueue != nil {
		r.rnrQueue.wakeRNRWaiters(n, n.now())
	}
	r.held, r.rnrQueue, r.established = r.held[:0], nil, false
}

// outcome is a verdict, and how it leaves the responder.
type outcome struct {
	verdict
	fatal bool
	event verbs.EventType // raised if fatal, unless it is noEvent
}

// noEvent is for a failure that a receive's completion reports.
const noEvent verbs.EventType = -1

func done() outcome { return outcome{verdict: succeeded()} }

func unanswered(cause string) outcome { return outcome{verdict: lostTo(cause)} }

func fatal(status verbs.Status, event verbs.EventType, cause string) outcome {
	return outcome{verdict: failed(status, cause), fatal: true, event: event}
}
