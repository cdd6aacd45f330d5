package direct

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/match"
)

// Endpoint is one rank's [host.Endpoint]. A tag's Source must be the sender's rank.
type Endpoint struct {
	net           *Network
	host          *emu.Host
	inbox, newest *envelope
	rank, lane    int32

	completed  match.Queue[request]
	posted     match.Queue[request]
	unexpected match.Queue[request]
	sending    match.Queue[request] // Tag.Source is the destination
}

// Send starts a message, eagerly or with a rendezvous.
func (e *Endpoint) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	size := buf.Len()
	if to == int(e.rank) {
		return e.sendToSelf(id, tag, buf, mode), nil
	}
	route := e.net.router.Route(int(e.rank), to)
	if size > route.EagerLimit || mode == host.Synchronous {
		env := e.newEnvelope(readyToSend, to, size, e.offer(id, to, buf))
		env.tag = tag
		e.host.Charge(host.Lend, to, size)
		e.host.Charge(host.Send, to, 0)
		e.post(env, to, route, 0)
		return false, nil
	}
	env := e.newEnvelope(eager, to, size, e.snapshot(buf))
	env.tag = tag
	if route.SDMA && size > PIOLimit {
		e.host.Charge(host.Send, to, 0)
		e.host.Core.SDMA()
	} else {
		e.host.Charge(host.Send, to, size)
	}
	e.post(env, to, route, size)
	return true, nil
}

func (e *Endpoint) sendToSelf(id host.RequestID, tag host.Tag, buf host.Buffer, mode host.SendMode) bool {
	if mode == host.Synchronous {
		e.take(tag, buf.Len(), e.offer(id, int(e.rank), buf))
		return false
	}
	e.host.Charge(host.Copy, host.NoPeer, buf.Len())
	e.take(tag, buf.Len(), e.snapshot(buf))
	return true
}

// snapshot keeps an eager payload, as its sender may reuse the buffer at once.
func (e *Endpoint) snapshot(buf host.Buffer) *transfer {
	if !buf.Carried() {
		return nil
	}
	t := e.net.transfers.Get(int(e.lane))
	t.payload, t.rendezvous = append(t.payload[:0], buf.Bytes()...), false
	return t
}

// Recv posts a receive, or gives it the oldest unexpected message that matches.
func (e *Endpoint) Recv(id host.RequestID, tag, mask host.Tag, buf host.Buffer) error {
	if message := e.unexpected.Take(tag, mask); message != nil {
		r := &message.Value
		r.id, r.buf = id, buf
		if r.transfer == nil || !r.transfer.rendezvous {
			e.host.Charge(host.Copy, host.NoPeer, min(r.size, buf.Len()))
		}
		e.matched(message, r.transfer)
		return nil
	}
	e.posted.Push(e.newEntry(tag, mask, request{id: id, buf: buf}))
	return nil
}

func (e *Endpoint) newEntry(tag, mask host.Tag, r request) *entry {
	en := e.net.entries.Get(int(e.lane))
	en.Tag, en.Mask, en.Value = tag, mask, r
	return en
}

// take matches a message that has come in, or keeps it as unexpected.
func (e *Endpoint) take(tag host.Tag, size int64, t *transfer) {
	receive := e.posted.Take(tag, host.Exact())
	if arrived := e.net.Arrived; arrived != nil {
		arrived(int(e.rank), int(tag.Source), size, receive != nil)
	}
	if receive == nil {
		e.unexpected.Push(e.newEntry(tag, host.Exact(), request{size: size, transfer: t}))
		return
	}
	receive.Tag, receive.Value.size = tag, size
	e.matched(receive, t)
}

func (e *Endpoint) matched(receive *entry, t *transfer) {
	if t != nil {
		if t.rendezvous {
			e.pull(receive, t)
			return
		}
		copy(receive.Value.buf.Bytes(), t.payload)
		e.net.transfers.Put(int(e.lane), t)
	}
	e.completed.Push(receive)
}

// Probe describes the oldest unexpected message that matches.
func (e *Endpoint) Probe(tag, mask host.Tag) (host.Envelope, bool) {
	message := e.unexpected.Find(tag, mask)
	if message == nil {
		return host.Envelope{}, false
	}
	return host.Envelope{Tag: message.Tag, Size: message.Value.size}, true
}

// Cancel withdraws the oldest unmatched receive of that id.
func (e *Endpoint) Cancel(id host.RequestID) bool {
	receive := e.posted.TakeFunc(func(r *request) bool { return r.id == id })
	if receive != nil {
		e.net.entries.Put(int(e.lane), receive)
	}
	return receive != nil
}

// Poll takes in messages until one completes a request.
func (e *Endpoint) Poll() (host.Completion, bool, error) {
	for e.completed.Empty() {
		env := e.inbox
		if env == nil {
			return host.Completion{}, false, nil
		}
		if e.inbox = env.next; e.inbox == nil {
			e.newest = nil
		}
		e.handle(env)
		e.net.envelopes.Put(int(e.lane), env)
	}
	en := e.completed.First()
	e.completed.Remove(en)
	e.net.entries.Put(int(e.lane), en)
	r := &en.Value
	return host.Completion{ID: r.id, Envelope: host.Envelope{Tag: en.Tag, Size: r.size}, Room: r.buf.Len()}, true, nil
}

func (e *Endpoint) handle(env *envelope) {
	from := int(env.tag.Source)
	switch env.kind {
	case eager:
		e.host.Charge(host.Receive, from, env.size)
		e.take(env.tag, env.size, env.transfer)
	case readyToSend:
		e.host.Charge(host.Receive, from, 0)
		e.take(env.tag, env.size, env.transfer)
	default:
		e.continueRendezvous(env, from)
	}
}

// Waits lists the posted receives and the sends that no receive has taken.
func (e *Endpoint) Waits() []host.Wait { return match.Waits(&e.posted, &e.sending) }
