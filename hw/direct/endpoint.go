package direct

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/match"
	"github.com/simrun/simrun/hw/messaging"
)

// Endpoint is one rank's [host.Endpoint]. A tag's Source must be the sender's rank.
type Endpoint struct {
	lane  *lane
	host  *emu.Host
	inbox *envelope // the newest, in a ring
	// only is the posted receive while there is no other, as in most rounds of most collectives.
	only  onlyReceive
	burst burst
	rank  int32
	// hasOnly says that only is posted, and accounting that the backlog has an account.
	hasOnly, accounting bool

	completed, unexpected match.Queue[request]
	backlog               *backlog // nil until it is needed
}

type onlyReceive struct {
	tag, mask host.Tag
	id        host.RequestID
	buf       host.Buffer
}

// backlog is what an endpoint needs for several receives at once, and for sends that may wait.
type backlog struct {
	posted       match.Queue[request]
	sending      match.Queue[request] // Tag.Source is the destination
	rings        *ring
	window       messaging.Window[host.RequestID]
	account      *account
	waitingReads int32 // in lane.reads
}

func (e *Endpoint) more() *backlog {
	if e.backlog == nil {
		e.backlog = new(backlog)
	}
	return e.backlog
}

// Recv posts a receive, or gives it the oldest unexpected message that matches.
func (e *Endpoint) Recv(id host.RequestID, tag, mask host.Tag, buf host.Buffer) error {
	switch {
	case !e.unexpected.Empty() && e.claim(id, tag, mask, buf):
	case !e.hasOnly && (e.backlog == nil || e.backlog.posted.Empty()):
		e.only.tag = tag
		e.only.mask = mask
		e.only.id = id
		e.only.buf = buf
		e.hasOnly = true
	default:
		e.posted().Push(e.newEntry(tag, mask, request{id: id, buf: buf}))
	}
	return nil
}

// posted returns the queue of receives, with the only one in it too.
func (e *Endpoint) posted() *match.Queue[request] {
	posted := &e.more().posted
	if e.hasOnly {
		posted.Push(e.takeOnly())
	}
	return posted
}

func (e *Endpoint) awaitsOnly(tag host.Tag) bool {
	return e.hasOnly && e.only.tag.Matches(tag, e.only.mask)
}

func (e *Endpoint) takeOnly() *entry {
	e.hasOnly = false
	return e.newEntry(e.only.tag, e.only.mask, request{id: e.only.id, buf: e.only.buf})
}

// claim gives a receive the oldest unexpected message that matches, if there is one.
func (e *Endpoint) claim(id host.RequestID, tag, mask host.Tag, buf host.Buffer) bool {
	message := e.unexpected.Take(tag, mask)
	if message == nil {
		return false
	}
	r := &message.Value
	r.id, r.buf = id, buf
	if t := r.transfer; t == nil {
		e.host.Charge(host.Copy, host.NoPeer, min(r.size, buf.Len()))
	} else if !t.rendezvous {
		e.host.Charge(host.Copy, host.NoPeer, min(r.size-t.missing, buf.Len()))
	}
	e.matched(message, r.transfer)
	return true
}

func (e *Endpoint) newEntry(tag, mask host.Tag, r request) *entry {
	en := e.lane.entries.Get()
	en.Tag, en.Mask, en.Value = tag, mask, r
	return en
}

// take matches a message that has come in, or keeps it as unexpected.
func (e *Endpoint) take(tag host.Tag, size int64, t *transfer) {
	var receive *entry
	if e.awaitsOnly(tag) {
		receive = e.takeOnly()
	} else if e.backlog != nil {
		receive = e.backlog.posted.Take(tag, host.Exact())
	}
	if arrived := e.lane.Arrived; arrived != nil {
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
		if t.missing > 0 {
			t.receive = receive
			return
		}
		copy(receive.Value.buf.Bytes(), t.payload)
		if t.receipt != 0 {
			e.sendReceipt(int(receive.Tag.Source), t.receipt)
		}
		e.lane.transfers.Put(t)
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
	receive := e.posted().TakeFunc(func(r *request) bool { return r.id == id })
	if receive != nil {
		e.lane.entries.Put(receive)
	}
	return receive != nil
}

// Poll takes in messages until one completes a request.
func (e *Endpoint) Poll(c *host.Completion) (bool, error) {
	for e.completed.Empty() {
		newest := e.inbox
		if newest == nil {
			return false, nil
		}
		env := newest.next
		if env == newest {
			e.inbox = nil
		} else {
			newest.next = env.next
		}
		if env.kind != credits {
			e.heardFrom(int(env.tag.Source), env)
		}
		// A size for the only receive is most of all traffic, and needs no queueing.
		if env.kind == eager && env.transfer == nil && env.marks&^remote == 0 && e.awaitsOnly(env.tag) && e.lane.Arrived == nil {
			c.Room = e.only.buf.Len()
			c.ID = e.only.id
			c.Tag = env.tag
			c.Size = env.size
			e.hasOnly = false
			if env.marks == remote {
				e.host.ChargeRemoteReceive(int(c.Tag.Source), c.Size)
			} else {
				e.host.Charge(host.Receive, int(c.Tag.Source), c.Size)
			}
			e.lane.envelopes.Put(env)
			return true, nil
		}
		e.handle(env)
		e.lane.envelopes.Put(env)
	}
	en := e.completed.First()
	c.Room = en.Value.buf.Len()
	c.ID = en.Value.id
	c.Tag = en.Tag
	c.Size = en.Value.size
	e.completed.Remove(en)
	e.lane.entries.Put(en)
	return true, nil
}

func (e *Endpoint) handle(env *envelope) {
	from := int(env.tag.Source)
	switch env.kind {
	case eager, fragment:
		e.host.Charge(host.Receive, from, env.size)
		if env.marks&asksCredits != 0 {
			e.returnCredits(from, env.number)
		}
		if env.marks&inRing != 0 {
			e.lane.endpoints[from].ringTo(int(e.rank)).vacate(e)
		}
		if env.kind == fragment {
			e.takeFragment(env)
		} else {
			e.take(env.tag, env.size, env.transfer)
		}
	case readyToSend:
		e.host.Charge(host.Receive, from, 0)
		e.take(env.tag, env.size, env.transfer)
	case credits:
		e.takeCredits(from, uint16(env.size))
	case receipt:
		e.takeReceipt(from, messaging.Receipt(env.size))
	default:
		e.continueRendezvous(env, from)
	}
}

// Waits lists the posted receives and the sends that no receive has taken.
func (e *Endpoint) Waits() []host.Wait {
	waits := match.Waits(e.posted(), &e.backlog.sending)
	for _, peer := range e.backlog.window.Full() {
		waits = append(waits, host.Wait{Peer: peer, What: match.AwaitsReceive})
	}
	if e.awaitsCredits() {
		waits = append(waits, host.Wait{Peer: int(e.burst.peer), What: match.AwaitsRoom})
	}
	for r := e.backlog.rings; r != nil; r = r.next {
		if len(r.held) > 0 {
			waits = append(waits, host.Wait{Peer: int(r.peer), What: match.AwaitsRoom})
		}
	}
	return waits
}
