package protocol

import (
	"encoding/binary"

	"github.com/simrun/simrun/hw/host"
)

// offer opens a rendezvous.
func (e *Endpoint) offer(send *entry) error {
	r := &send.Value
	if len(r.buf) > 0 {
		r.window, r.loan, r.lent = r.link.Lend(r.buf)
	}
	e.host.Charge(host.Lend, r.peer, int64(len(r.buf)))
	r.next = r.message
	r.next.Kind = Offer
	return e.dispatch(send)
}

// wanted returns how much of the message fits the receive.
func (r *request) wanted() int64 { return min(r.message.Size, int64(len(r.buf))) }

// pull starts the transfer of an offer that a receive has matched.
func (e *Endpoint) pull(recv *entry) error {
	r := &recv.Value
	size := r.wanted()
	if r.link == nil {
		send := e.entries[r.message.Transfer]
		e.host.Charge(host.Copy, host.NoPeer, int64(copy(r.buf, send.Value.buf)))
		e.complete(recv)
		e.completeSend(send)
		return nil
	}
	if size == 0 {
		return e.finish(recv)
	}
	e.host.Charge(host.Rendezvous, r.peer, size)
	if r.lent {
		switch pulling, err := r.link.Pull(r.peer, r.number, r.buf[:size], &r.window); {
		case err != nil:
			return err
		case pulling == Begun:
			r.state = awaitingData
			return nil
		case pulling == Done:
			e.host.Charge(host.Fetch, r.peer, size)
			return e.finish(recv)
		}
	}
	r.next = Header{Kind: Proceed, Size: size, Transfer: r.message.Transfer}
	return e.dispatch(recv)
}

// finish lets the sender go. The receive completes only once that word is out, so that
// a rank with no request left owes nobody anything.
func (e *Endpoint) finish(recv *entry) error {
	recv.Value.next = Header{Kind: Finished, Transfer: recv.Value.message.Transfer}
	return e.dispatch(recv)
}

func (e *Endpoint) continueRendezvous(link Link, p *Packet) error {
	switch p.Kind {
	case Pulled:
		return e.finish(e.entries[p.Transfer])
	case Piece:
		e.host.Charge(host.Receive, p.Peer, p.Length)
		recv := e.entries[p.Transfer]
		r := &recv.Value
		err := link.Take(r.buf[r.moved:])
		r.moved += p.Length
		if err != nil || r.moved < r.wanted() {
			return err
		}
		return e.finish(recv)
	}
	e.host.Charge(host.Receive, p.Peer, 0)
	if err := link.Take(e.control[:]); err != nil {
		return err
	}
	if p.Kind == Offer {
		en, matched := e.admit(&p.Header, p.Peer, link)
		en.Value.lent = p.Length > 0
		en.Value.window.decode(&e.control)
		if matched {
			return e.pull(en)
		}
		return nil
	}
	send := e.entries[p.Transfer]
	r := &send.Value
	if r.lent {
		r.lent = false
		if err := link.Recall(r.loan); err != nil {
			return err
		}
	}
	if p.Kind == Finished {
		e.host.Charge(host.Reclaim, p.Peer, 0)
		e.completeSend(send)
		return nil
	}
	r.next = Header{Kind: Piece, Size: p.Size, Transfer: binary.LittleEndian.Uint32(e.control[:])}
	return e.dispatch(send)
}
