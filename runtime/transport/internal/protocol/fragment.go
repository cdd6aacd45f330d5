package protocol

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// sendFragments sends a [messaging.Fragmented] message.
func (e *Endpoint) sendFragments(send *entry, mode host.SendMode) error {
	r := &send.Value
	r.mode, r.next = mode, Header{Kind: Fragment, Tag: r.message.Tag, Size: r.message.Size}
	if messaging.Paced(mode) {
		r.next.Transfer = uint32(e.window.Count(e.rank, r.peer))
	}
	return e.dispatch(send)
}

// takeFragment matches a message at its first fragment. The fragments go to the receive's buffer
// once there is one, and until then to a copy.
func (e *Endpoint) takeFragment(link Link, p *Packet) error {
	e.host.Charge(host.Receive, p.Peer, p.Length)
	en := e.arriving[p.Peer]
	if en == nil {
		en = e.admitFragments(link, p)
	}
	r := &en.Value
	room := r.copied
	if r.state == awaitingData {
		room = r.buf
	}
	err := link.Take(room[min(r.moved, int64(len(room))):])
	r.moved += p.Length
	if err != nil || r.moved < r.message.Size {
		return err
	}
	delete(e.arriving, p.Peer)
	if r.state != awaitingData {
		return nil
	}
	e.complete(en)
	return e.sendReceipt(r)
}

func (e *Endpoint) admitFragments(link Link, first *Packet) *entry {
	en, matched := e.admit(&first.Header, first.Peer, link)
	if matched {
		en.Value.state = awaitingData
	} else {
		en.Value.makeRoom(first.Size)
	}
	if e.arriving == nil {
		e.arriving = map[int]*entry{}
	}
	e.arriving[first.Peer] = en
	return en
}
