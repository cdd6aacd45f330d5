package protocol

import "github.com/simrun/simrun/hw/host"

// A link's credits come back as packets are taken in, matched or not, so they do not bound a
// peer's unexpected messages. A [host.Paced] message does: it goes as a Marked packet, and the
// next stays in the backlog until this one is Matched.

// transmitMarked is transmit for a Marked packet.
func (e *Endpoint) transmitMarked(r *request) (sent bool, err error) {
	switch last, unmatched := e.marks[r.peer]; {
	case !unmatched:
		if sent, err = e.post(r, r.buf, r.next.Size); sent {
			e.marks[r.peer] = r.next.Tag
		}
		return sent, err
	case last == r.next.Tag:
		r.next.Kind = Eager
		return e.post(r, r.buf, r.next.Size)
	}
	return false, nil
}

// answer tells the sender of a message that a receive has taken it, if it has asked.
func (e *Endpoint) answer(receive *request) error {
	if receive.message.Kind != Marked {
		return nil
	}
	reply := e.newSend(0, receive.peer, receive.link, host.Tag{}, nil)
	reply.Value.next = Header{Kind: Matched}
	return e.dispatch(reply)
}

func (e *Endpoint) takeAnswer(link Link, peer int) error {
	e.host.Charge(host.Receive, peer, 0)
	if err := link.Take(nil); err != nil {
		return err
	}
	delete(e.marks, peer)
	return e.flush(peer)
}
