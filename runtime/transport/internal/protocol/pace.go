package protocol

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
)

// A link's credits come back as packets are taken in, matched or not, so they do not bound a
// peer's unexpected messages. The window of [host.Paced] messages does.

// sendPaced sends an eager message that counts against the window.
func (e *Endpoint) sendPaced(id host.RequestID, to int, link Link, tag host.Tag, data []byte, mode host.SendMode) (bool, error) {
	receipt := e.window.Count(e.rank, to)
	if receipt == 0 && e.sendExpress(to, tag, data) {
		return true, nil
	}
	e.out = Header{Kind: Paced, Tag: tag, Size: int64(len(data)), Transfer: uint32(receipt)}
	if receipt == 0 {
		return e.sendEager(id, to, link, data)
	}
	send := e.newSend(id, to, link, tag, data)
	send.Value.next, send.Value.mode = e.out, mode
	return false, e.dispatch(send)
}

// held reports whether a send whose packet has gone must wait for a receipt.
func (e *Endpoint) held(send *entry) bool {
	r := &send.Value
	return r.next.Transfer != 0 && e.window.Hold(r.peer, messaging.Receipt(r.next.Transfer), r.mode, send)
}

// sendReceipt tells the sender of a message that a receive has taken it, if it has asked.
func (e *Endpoint) sendReceipt(receive *request) error {
	if kind := receive.message.Kind; kind != Paced && kind != Fragment || receive.message.Transfer == 0 {
		return nil
	}
	reply := e.newSend(0, receive.peer, receive.link, host.Tag{}, nil)
	reply.Value.next = Header{Kind: Receipt, Transfer: receive.message.Transfer}
	return e.dispatch(reply)
}

func (e *Endpoint) takeReceipt(link Link, p *Packet) error {
	if send, ok := e.window.Release(p.Peer, messaging.Receipt(p.Transfer)); ok {
		e.completeSend(send)
	}
	return link.Take(nil)
}

// Rest makes the endpoint start its count afresh. No message may be under way.
func (e *Endpoint) Rest() { e.window = messaging.Window[*entry]{} }
