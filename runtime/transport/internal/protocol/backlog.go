package protocol

import (
	"encoding/binary"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// dispatch sends an entry's next packet, now if that overtakes nothing.
func (e *Endpoint) dispatch(en *entry) error {
	if !e.backlogged(en.Value.peer) {
		switch sent, err := e.transmit(&en.Value); {
		case err != nil:
			return err
		case sent:
			e.advance(en)
			return nil
		}
	}
	e.postpone(en)
	return nil
}

func (e *Endpoint) backlogged(peer int) bool { return !e.backlog.Empty() && e.oldestFor(peer) != nil }

func (e *Endpoint) oldestFor(peer int) *entry {
	return e.backlog.Find(host.Tag{Source: uint32(peer)}, host.Exact())
}

func (e *Endpoint) postpone(en *entry) {
	en.Mask = host.Exact()
	en.Tag = host.Tag{Source: uint32(en.Value.peer)}
	en.Value.state = awaitingRoom
	e.backlog.Push(en)
}

// flush sends a peer's backlog until its link is full again.
func (e *Endpoint) flush(peer int) error {
	for en := e.oldestFor(peer); en != nil; en = e.oldestFor(peer) {
		if sent, err := e.transmit(&en.Value); !sent {
			return err
		}
		e.backlog.Remove(en)
		e.advance(en)
	}
	return nil
}

// transmit posts a request's next packet, or all its pieces, as far as the link has room.
func (e *Endpoint) transmit(r *request) (sent bool, err error) {
	switch r.next.Kind {
	case Eager, Paced:
		return e.post(r, r.buf, r.next.Size)
	case Offer:
		if r.lent {
			r.window.encode(&e.control)
			return e.post(r, e.control[:], 0)
		}
	case Proceed:
		binary.LittleEndian.PutUint32(e.control[:], r.number)
		return e.post(r, e.control[:4], 0)
	case Piece, Fragment:
		for r.moved < r.next.Size {
			n := min(r.next.Size-r.moved, messaging.PieceSize(r.link.EagerLimit()))
			if sent, err := e.post(r, r.buf[r.moved:][:n], n); !sent {
				return false, err
			}
			r.moved += n
		}
		return true, nil
	}
	return e.post(r, nil, 0)
}

func (e *Endpoint) post(r *request, payload []byte, charged int64) (sent bool, err error) {
	if ready, err := r.link.Ready(r.peer, int64(len(payload))); !ready || err != nil {
		return false, err
	}
	if r.next.Kind != Receipt { // which, like a credit, is no request
		e.host.Charge(host.Send, r.peer, charged)
	}
	err = r.link.Post(r.peer, &r.next, payload)
	return err == nil, err
}

// advance moves on an entry whose packet has gone.
func (e *Endpoint) advance(en *entry) {
	switch r := &en.Value; r.next.Kind {
	case Eager:
		e.completeSend(en)
	case Paced, Fragment:
		r.state = awaitingMatch
		if !e.held(en) {
			e.completeSend(en)
		}
	case Receipt:
		e.release(en)
	case Finished:
		e.complete(en)
	case Proceed:
		r.state = awaitingData
	default:
		r.state = awaitingMatch
	}
}
