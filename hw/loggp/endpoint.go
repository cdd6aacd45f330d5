package loggp

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/match"
	"github.com/simrun/simrun/hw/messaging"
	rule "github.com/simrun/simrun/model/loggp"
	"github.com/simrun/simrun/sim"
)

// Endpoint is one rank's [host.Endpoint].
type Endpoint struct {
	net             *Network
	host            *emu.Host
	out, in         rule.Line[*entry]
	outFree, inFree sim.Time

	posted, unexpected, completed match.Queue[request]
	// unmatched is the destinations of the rendezvous sends that no receive has taken.
	unmatched match.Queue[request]
}

// Send queues a message until the CPU and the adapter are free.
func (e *Endpoint) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	n := e.net
	r := request{
		id: id, buf: buf, size: buf.Len(), from: int32(e.host.Rank()), to: int32(to),
		rendezvous: messaging.Rendezvous(buf.Len(), int64(n.params.EagerLimit), mode),
	}
	if r.rendezvous {
		e.unmatched.Push(n.newEntry(host.Tag{Source: uint32(to)}, host.Exact(), request{}))
	}
	n.schedule(e.out.Free(), &e.out, n.newEntry(tag, host.Exact(), r), leaving)
	return false, nil
}

// Recv posts a receive, or gives it the oldest unexpected message that matches. It is free.
func (e *Endpoint) Recv(id host.RequestID, tag, mask host.Tag, buf host.Buffer) error {
	receive := e.net.newEntry(tag, mask, request{id: id, buf: buf})
	if message := e.unexpected.Take(tag, mask); message != nil {
		e.deliver(message, receive, e.host.Core.Now)
	} else {
		e.posted.Push(receive)
	}
	return nil
}

func (e *Endpoint) deliver(message, receive *entry, at sim.Time) {
	n, m := e.net, &message.Value
	receive.Value.buf.CopyFrom(m.buf)
	receive.Tag, receive.Value.size = message.Tag, m.size
	e.completed.Push(receive)
	if !m.rendezvous {
		n.entries.Put(0, message)
		return
	}
	n.entries.Put(0, n.endpoints[m.from].unmatched.Take(host.Tag{Source: uint32(m.to)}, host.Exact()))
	message.Tag, m.size, m.buf = host.Tag{}, 0, host.Buffer{}
	n.schedule(at, nil, message, releasing)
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
		e.net.entries.Put(0, receive)
	}
	return receive != nil
}

// Poll returns the oldest completion. Messages are taken in whether or not a rank polls.
func (e *Endpoint) Poll(c *host.Completion) (bool, error) {
	done := e.completed.First()
	if done == nil {
		return false, nil
	}
	e.completed.Remove(done)
	e.net.entries.Put(0, done)
	r := &done.Value
	c.Room = r.buf.Len()
	c.ID = r.id
	c.Tag = done.Tag
	c.Size = r.size
	return true, nil
}

// Waits lists the posted receives and the sends that no receive has taken.
func (e *Endpoint) Waits() []host.Wait { return match.Waits(&e.posted, &e.unmatched) }
