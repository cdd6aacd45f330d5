package protocol

import (
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/match"
	"github.com/simrun/simrun/hw/messaging"
)

// Endpoint is a [host.Endpoint] over links.
type Endpoint struct {
	host    host.Host
	rank    int
	links   []Link
	linkTo  func(peer int) Link
	express Express // may be nil
	turn    int     // the link to poll first

	posted, unexpected, completed match.Queue[request]
	// backlog holds packets that their link was not ready for. Tag.Source is the peer.
	backlog match.Queue[request]
	window  messaging.Window[*entry]
	// arriving has, by peer, the message of which some fragments have come.
	arriving map[int]*entry

	entries []*entry // by transfer number
	free    []*entry

	// Scratch space, which as arguments of interface calls would otherwise be allocated.
	in      Packet
	out     Header
	control [windowSize]byte
	filler  []byte
}

// entry is a send, a receive or an unexpected message.
type entry = match.Entry[request]

type request struct {
	number uint32 // index in Endpoint.entries
	state  state
	mode   host.SendMode // of a send that asks for a receipt
	id     host.RequestID
	peer   int
	link   Link // nil for the rank itself
	buf    []byte
	// message is what was sent: its Kind, Tag and Size, and the sender's Transfer.
	message Header

	next   Header // the packet that the entry waits in the backlog to send
	moved  int64  // bytes sent or received in pieces
	lent   bool   // window or loan is valid
	window Window
	loan   Loan
	copied []byte // the payload of an unexpected message
}

// state says what an entry waits for.
type state uint8

const (
	idle state = iota
	awaitingMessage
	awaitingRoom
	awaitingMatch
	awaitingData
)

// New returns the endpoint of a rank. linkTo gives one of links for every other rank.
// Unless express is nil, that is the link of which it is part for all peers that it serves.
func New(h host.Host, rank int, links []Link, linkTo func(peer int) Link, express Express) *Endpoint {
	return &Endpoint{host: h, rank: rank, links: links, linkTo: linkTo, express: express}
}

func (e *Endpoint) newEntry(id host.RequestID, buf []byte) *entry {
	if len(e.free) == 0 {
		en := &entry{Value: request{number: uint32(len(e.entries))}}
		e.entries = append(e.entries, en)
		e.free = append(e.free, en)
	}
	en := e.free[len(e.free)-1]
	e.free = e.free[:len(e.free)-1]
	en.Mask = host.Exact()
	r := &en.Value
	r.id, r.buf, r.lent, r.moved = id, buf, false, 0
	return en
}

func (e *Endpoint) release(en *entry) {
	en.Value.state, en.Value.buf = idle, nil
	e.free = append(e.free, en)
}

// memory returns what is behind buf. Links move real bytes, so a buffer that is only
// a size borrows some.
func (e *Endpoint) memory(buf host.Buffer) []byte {
	if buf.Carried() || buf.Len() == 0 {
		return buf.Bytes()
	}
	if int64(len(e.filler)) < buf.Len() {
		e.filler = make([]byte, buf.Len())
	}
	return e.filler[:buf.Len()]
}

// Send implements [host.Endpoint].
func (e *Endpoint) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	data := e.memory(buf)
	switch {
	case to == e.rank:
		return e.sendToSelf(id, tag, data, mode)
	case mode&^host.Blocking == host.Standard && e.sendExpress(to, tag, data):
		return true, nil
	}
	link, size := e.linkTo(to), int64(len(data))
	switch {
	case messaging.Rendezvous(size, link.EagerLimit(), mode):
		if messaging.Fragmented(size, link.RendezvousThreshold(), mode) {
			return false, e.sendFragments(e.newSend(id, to, link, tag, data), mode)
		}
		return false, e.offer(e.newSend(id, to, link, tag, data))
	case messaging.Paced(mode):
		return e.sendPaced(id, to, link, tag, data, mode)
	}
	e.out = Header{Kind: Eager, Tag: tag, Size: size}
	return e.sendEager(id, to, link, data)
}

func (e *Endpoint) sendExpress(to int, tag host.Tag, data []byte) bool {
	return e.express != nil && e.backlog.Empty() && e.express.TrySend(to, tag, data)
}

// sendEager sends e.out and its payload, with no request unless it has to wait.
func (e *Endpoint) sendEager(id host.RequestID, to int, link Link, data []byte) (bool, error) {
	if !e.backlogged(to) {
		ready, err := link.Ready(to, e.out.Size)
		if err != nil {
			return false, err
		}
		if ready {
			e.host.Charge(host.Send, to, e.out.Size)
			return true, link.Post(to, &e.out, data)
		}
	}
	send := e.newSend(id, to, link, e.out.Tag, data)
	send.Value.next = e.out
	e.postpone(send)
	return false, nil
}

func (e *Endpoint) newSend(id host.RequestID, to int, link Link, tag host.Tag, data []byte) *entry {
	send := e.newEntry(id, data)
	r := &send.Value
	r.peer, r.link = to, link
	r.message = Header{Kind: Eager, Tag: tag, Size: int64(len(data)), Transfer: r.number}
	return send
}

func (e *Endpoint) sendToSelf(id host.RequestID, tag host.Tag, data []byte, mode host.SendMode) (bool, error) {
	message := Header{Kind: Eager, Tag: tag, Size: int64(len(data))}
	if mode == host.Synchronous {
		send := e.newSend(id, e.rank, nil, tag, data)
		send.Value.state = awaitingMatch
		message.Kind, message.Transfer = Offer, send.Value.number
		if en, matched := e.admit(&message, e.rank, nil); matched {
			return false, e.pull(en)
		}
		return false, nil
	}
	e.host.Charge(host.Copy, host.NoPeer, message.Size)
	if en, matched := e.admit(&message, e.rank, nil); matched {
		copy(en.Value.buf, data)
		e.complete(en)
	} else {
		copy(en.Value.makeRoom(message.Size), data)
	}
	return true, nil
}

// admit returns the receive that a message matches, or else files it as unexpected.
func (e *Endpoint) admit(message *Header, peer int, link Link) (en *entry, matched bool) {
	en = e.posted.Take(message.Tag, host.Exact())
	matched = en != nil
	if !matched {
		en = e.newEntry(0, nil)
		en.Tag = message.Tag
		e.unexpected.Push(en)
	}
	r := &en.Value
	r.message, r.peer, r.link = *message, peer, link
	return en, matched
}

func (r *request) makeRoom(n int64) []byte {
	r.copied = slices.Grow(r.copied[:0], int(n))[:n]
	return r.copied
}

// Recv implements [host.Endpoint].
func (e *Endpoint) Recv(id host.RequestID, tag, mask host.Tag, buf host.Buffer) error {
	data := e.memory(buf)
	en := e.unexpected.Take(tag, mask)
	if en == nil {
		en = e.newEntry(id, data)
		en.Tag, en.Mask, en.Value.state = tag, mask, awaitingMessage
		e.posted.Push(en)
		return nil
	}
	r := &en.Value
	r.id, r.buf = id, data
	if r.message.Kind == Offer {
		return e.pull(en)
	}
	if r.message.Kind == Fragment && r.moved < r.message.Size {
		e.host.Charge(host.Copy, host.NoPeer, int64(copy(data, r.copied[:r.moved])))
		r.state = awaitingData
		return nil
	}
	e.host.Charge(host.Copy, host.NoPeer, int64(copy(data, r.copied)))
	e.complete(en)
	return e.sendReceipt(r)
}

func (e *Endpoint) complete(en *entry) {
	en.Value.state = idle
	e.completed.Push(en)
}

func (e *Endpoint) completeSend(send *entry) {
	send.Value.message, send.Value.buf = Header{}, nil
	e.complete(send)
}

// Probe implements [host.Endpoint].
func (e *Endpoint) Probe(tag, mask host.Tag) (host.Envelope, bool) {
	en := e.unexpected.Find(tag, mask)
	if en == nil {
		return host.Envelope{}, false
	}
	return host.Envelope{Tag: en.Tag, Size: en.Value.message.Size}, true
}

// Cancel implements [host.Endpoint].
func (e *Endpoint) Cancel(id host.RequestID) bool {
	receive := e.posted.TakeFunc(func(r *request) bool { return r.id == id })
	if receive != nil {
		e.release(receive)
	}
	return receive != nil
}

// Waits implements [host.Endpoint].
func (e *Endpoint) Waits() []host.Wait {
	what := [...]string{
		awaitingMessage: "a message", awaitingRoom: match.AwaitsRoom,
		awaitingMatch: match.AwaitsReceive, awaitingData: "the data of a large message",
	}
	var waits []host.Wait
	for _, en := range e.entries {
		switch r := &en.Value; {
		case r.state == idle:
		case r.state != awaitingMessage:
			waits = append(waits, host.Wait{Peer: r.peer, What: what[r.state]})
		case en.Mask.Source == 0:
			waits = append(waits, host.Wait{Peer: host.NoPeer, What: what[r.state]})
		default:
			waits = append(waits, host.Wait{Peer: int(en.Tag.Source), What: what[r.state]})
		}
	}
	return waits
}
