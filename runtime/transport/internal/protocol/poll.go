package protocol

import "github.com/simrun/simrun/hw/host"

// SpinRecv implements [host.SpinReceiver]. It gives way to whatever else the endpoint has in hand.
func (e *Endpoint) SpinRecv(tag, mask host.Tag, buf host.Buffer, c *host.Completion) bool {
	return e.express != nil && e.Idle() && int(tag.Source) != e.rank && e.express.SpinRecv(tag, mask, buf, c)
}

// Idle implements [host.SpinReceiver].
func (e *Endpoint) Idle() bool { return len(e.free) == len(e.entries) }

// Poll implements [host.Endpoint].
func (e *Endpoint) Poll(c *host.Completion) (bool, error) {
	for empty := 0; e.completed.Empty(); {
		if empty == len(e.links) {
			return false, nil
		}
		link := e.links[e.turn]
		e.turn++
		if e.turn == len(e.links) {
			e.turn = 0
		}
		arrived, err := link.Next(&e.in)
		empty++
		if arrived {
			// An eager message for the oldest receive is most of all traffic, and needs no queueing.
			if en := e.posted.First(); en != nil && e.in.Kind == Eager && e.in.Tag.Matches(en.Tag, en.Mask) {
				// Field by field: a copy of the whole would wait for these narrow stores to retire.
				c.ID, c.Size, c.Room = en.Value.id, e.in.Size, int64(len(en.Value.buf))
				c.Tag.User, c.Tag.Source, c.Tag.Context = e.in.Tag.User, e.in.Tag.Source, e.in.Tag.Context
				err = e.deliver(en, link, &e.in)
				return err == nil, err
			}
			empty, err = 0, e.handle(link, &e.in)
		}
		if err != nil {
			return false, err
		}
	}
	en := e.completed.First()
	e.completed.Remove(en)
	r := &en.Value
	c.ID = r.id
	c.Tag = r.message.Tag
	c.Size = r.message.Size
	c.Room = int64(len(r.buf))
	e.release(en)
	return true, nil
}

// deliver gives an eager packet to a posted receive, and ends that.
func (e *Endpoint) deliver(en *entry, link Link, p *Packet) error {
	e.host.Charge(host.Receive, p.Peer, p.Length)
	buf := en.Value.buf
	e.posted.Remove(en)
	e.release(en)
	return link.Take(buf)
}

func (e *Endpoint) handle(link Link, p *Packet) error {
	switch p.Kind {
	case Eager, Paced:
		e.host.Charge(host.Receive, p.Peer, p.Length)
		en, matched := e.admit(&p.Header, p.Peer, link)
		if !matched {
			return link.Take(en.Value.makeRoom(p.Length))
		}
		e.complete(en)
		if err := link.Take(en.Value.buf); err != nil {
			return err
		}
		return e.sendReceipt(&en.Value)
	case Fragment:
		return e.takeFragment(link, p)
	case Receipt:
		return e.takeReceipt(link, p)
	case Writable:
		return e.flush(p.Peer)
	}
	return e.continueRendezvous(link, p)
}
