package emu

import (
	"fmt"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Sizes on the wire of what carries no payload.
const (
	readRequestSize   = 16
	atomicRequestSize = 28
	ackSize           = 4
)

// packet is all that passes between a requester and a responder: a whole message on its way
// out, and then the answer on its way back. It belongs to the node that has it in hand.
//
// An answer crosses the wire as a reply, or passes beside it as a report. Reports say what
// hardware would learn from timers and coalesced acknowledgements: that a packet was lost,
// that an unsignalled request is done, or that an endless wait for a receive is worth ending.
// So a timer runs only when it will expire, and nothing ticks for ever.
type packet struct {
	message model.Message
	key     sim.Key // for the report of its loss
	bytes   int64   // on the wire
	ticket
	header
	payload
	answer
}

// ticket names a request to the requester, which alone may follow its pointers.
type ticket struct {
	sender  *qp
	request *request // valid only while the sender is in the epoch
	serial  uint64
	epoch   uint32
	msn     uint64 // the request's place among all that the sender has ever sent
}

// header is what a request tells the responder.
type header struct {
	operation
	from, to        *port
	service         verbs.QPType
	srcQPN, destQPN uint32
	psn             uint32
	pkey            verbs.PKey
	mtu             int
	unacknowledged  uint64 // the sender is done with every MSN below it
	fetching        int    // the sender's earlier reads and atomics in flight
	endlessRNR      bool   // the sender waits for a receive without end
	library         *Library
	received        verbs.WC // of a datagram: what its receiver is told of its origin
}

// answer is what the responder tells the requester.
type answer struct {
	verdict
	expected uint64   // the MSN that the responder will carry out next
	rnrTimer uint8    // of notReady
	at       sim.Time // when what a report tells of happened
}

// verdict is the outcome of an attempt.
type verdict struct {
	kind   verdictKind
	status verbs.Status
	cause  string
}

type verdictKind uint8

const (
	pending  verdictKind = iota
	finished             // with its status
	notReady             // there was no receive
	missed               // later requests arrived without it
	lost                 // it or its reply will not arrive
	ready                // no verdict on a request: another attempt may now end otherwise
)

func succeeded() verdict { return verdict{kind: finished} }

func failed(status verbs.Status, cause string) verdict { return verdict{finished, status, cause} }

func lostTo(cause string) verdict { return verdict{kind: lost, cause: cause} }

func (h *header) requester() string { return h.from.device.pairName(h.srcQPN) }

func (n *node) newPacket(t ticket, h *header) *packet {
	pk := n.packets.Get()
	pk.ticket = t
	pk.header = *h
	pk.payload = payload{data: pk.data[:0]}
	pk.answer = answer{}
	return pk
}

func (n *node) discard(pk *packet) {
	pk.unload()
	n.packets.Put(pk)
}

func (n *node) launch(pk *packet, as model.Receiver, tr model.Transfer, at sim.Time) {
	pk.bytes, pk.key = tr.Bytes, n.Key()
	n.counters.Sent += tr.Bytes
	n.Send(&pk.message, as, &tr, at)
}

// Each pair has a stream for its requests, and the next for its replies. The top bit keeps
// them apart from the streams of the model's other users.
func streamOf(p *port, qpn uint32) uint64 { return 1<<63 | uint64(p.id)<<33 | uint64(qpn)<<1 }

// send puts a request on the wire.
func (n *node) send(pk *packet, at sim.Time) {
	tr := model.Transfer{From: pk.from.id, To: pk.to.id, Bytes: int64(pk.length), MTU: pk.mtu, Stream: streamOf(pk.from, pk.srcQPN)}
	switch {
	case pk.atomic():
		tr.Bytes = atomicRequestSize
	case pk.fetches():
		tr.Bytes = readRequestSize
	}
	if cause := pk.oversize(); cause != "" {
		pk.bytes, pk.key = 0, n.Key()
		(*outbound)(pk).Drop(n.Partition(), cause)
		return
	}
	n.launch(pk, (*outbound)(pk), tr, at)
}

// oversize says why a port would not pass the request's packets, if one would not.
func (h *header) oversize() string {
	narrowest := h.from
	if h.to.spec.MTU < h.from.spec.MTU {
		narrowest = h.to
	}
	if fits := int(narrowest.spec.MTU); min(h.mtu, int(h.length)) > fits {
		return fmt.Sprintf("the path MTU of %d exceeds the MTU of %v, which is %d", h.mtu, narrowest, fits)
	}
	return ""
}

// outbound is a packet on its way to the responder.
type outbound packet

func (o *outbound) Deliver(*sim.Partition) {
	o.to.device.node.counters.Delivered += o.bytes
	o.to.take((*packet)(o))
}

func (o *outbound) Drop(p *sim.Partition, cause string) {
	o.verdict, o.at = lostTo(cause), p.Now()
	o.to.device.node.Report(p, o.key, o)
}

// Fire tells the responder of a request that it will miss, and then the requester.
func (o *outbound) Fire(*sim.Partition) {
	n := o.to.device.node
	n.counters.Dropped += o.bytes
	if o.service == verbs.UC {
		o.to.take((*packet)(o)) // those behind it wait for its turn to pass
		return
	}
	o.to.miss((*packet)(o))
	n.report((*packet)(o), o.verdict, o.at)
}

// reply sends a verdict back over the wire, with what a read or atomic fetched.
func (n *node) reply(pk *packet, v verdict) {
	tr := model.Transfer{From: pk.to.id, To: pk.from.id, Bytes: ackSize, MTU: pk.mtu, Stream: streamOf(pk.to, pk.destQPN) + 1}
	if v == succeeded() && pk.fetches() {
		tr.Bytes = int64(pk.length)
	} else {
		tr.Ack = v == succeeded()
		pk.unload()
	}
	pk.verdict = v
	n.launch(pk, (*inbound)(pk), tr, n.now())
}

// report sends a verdict back beside the wire.
func (n *node) report(pk *packet, v verdict, at sim.Time) {
	pk.unload()
	pk.verdict, pk.at, pk.bytes = v, at, 0
	pk.from.device.node.Report(n.Partition(), n.Key(), (*inbound)(pk))
}

// inbound is a packet on its way back to the requester.
type inbound packet

func (i *inbound) Deliver(*sim.Partition) {
	n := i.from.device.node
	n.counters.Delivered += i.bytes
	i.sender.takeReply((*packet)(i))
	n.discard((*packet)(i))
}

func (i *inbound) Drop(p *sim.Partition, cause string) {
	i.verdict, i.at = lostTo(cause), p.Now()
	i.from.device.node.Report(p, i.key, i)
}

// Fire delivers a report.
func (i *inbound) Fire(*sim.Partition) {
	n := i.from.device.node
	n.counters.Dropped += i.bytes
	i.sender.takeReport((*packet)(i))
	n.discard((*packet)(i))
}
