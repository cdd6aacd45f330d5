package ib

import (
	"cmp"
	"encoding/binary"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// Next implements [protocol.Link].
func (l *Link) Next(p *protocol.Packet) (bool, error) {
	for empty := 0; ; {
		if last := len(l.notices) - 1; last >= 0 {
			*p, l.notices = l.notices[last], l.notices[:last]
			return true, nil
		}
		if early, ok := l.nextEarly(); ok {
			if arrived, err := l.unpack(early, p); arrived || err != nil {
				return err == nil, err
			}
			continue
		}
		if empty == len(l.adapters) {
			if l.flushed != nil || len(l.connecting) == 0 {
				return false, l.flushed
			}
			return false, l.retry()
		}
		a := &l.adapters[l.turn]
		l.turn = (l.turn + 1) % len(l.adapters)
		wc, err := a.poll()
		switch {
		case err != nil:
			return false, l.failure(a.firstRail, host.NoPeer, err.Error(), "")
		case wc == nil:
			empty++
		case wc.Status != verbs.Success:
			empty, err = 0, l.failed(a, wc)
		default:
			var arrived bool
			arrived, err = l.completed(a, wc, p)
			if arrived && err == nil {
				return true, nil
			}
			empty = 0
		}
		if err != nil {
			return false, err
		}
	}
}

func (l *Link) completed(a *adapter, wc *verbs.WC, p *protocol.Packet) (arrived bool, err error) {
	id := workID(wc.ID)
	switch id.purpose() {
	case receivedPacket:
		b := a.packets.buffers[id.index()].bytes[:wc.ByteLen]
		sender := int(binary.LittleEndian.Uint32(b[senderAt:]) >> 8)
		return l.unpack(arrival{from: l.peers.get(sender), adapter: a, id: id, bytes: b}, p)
	case receivedGreeting:
		if err := l.takeGreeting(id.path(), a.greetings.buffers[id.index()].bytes[verbs.GRHSize:wc.ByteLen]); err != nil {
			return false, err
		}
		return false, a.post(&a.greetings, id, l.listeners[id.path()].qp)
	case pulledStripe:
		if err := l.completeStripe(id.index()); err != nil {
			return false, err
		}
	default:
		a.reclaim(id)
	}
	c := l.peers.get(id.peer())
	if id.purpose() == sentGreeting {
		return false, l.retire(&l.listeners[id.path()], c, 1+id.covers())
	}
	return false, l.retire(&c.queues[id.path()], c, 1+id.covers())
}

// arrival is a packet in a receive buffer.
type arrival struct {
	from    *connection
	adapter *adapter
	id      workID
	bytes   []byte
}

// lead returns by how many packets it is early. Below 0, it has come before.
func (a *arrival) lead() int16 {
	return int16(binary.LittleEndian.Uint16(a.bytes[numberAt:]) - a.from.expected)
}

func (l *Link) unpack(a arrival, p *protocol.Packet) (arrived bool, err error) {
	c, b := a.from, a.bytes
	l.current, c.open = a, true
	switch lead := a.lead(); {
	case lead > 0:
		l.early = append(l.early, a)
		return false, nil
	case lead < 0:
		return false, l.repost()
	}
	c.expected++
	credits := binary.LittleEndian.Uint16(b[creditsAt:])
	c.credits += int(credits &^ creditsOnly)
	if credits&creditsOnly != 0 {
		return false, l.repost()
	}
	p.Decode(b)
	p.Peer, p.Length = c.peer, int64(len(b)-messaging.HeaderSize)
	if p.Kind == protocol.Paced || p.Kind == protocol.Fragment {
		l.expectMore(c, a.adapter)
	}
	return true, nil
}

// Take implements [protocol.Link].
func (l *Link) Take(dst []byte) error {
	copy(dst, l.current.bytes[messaging.HeaderSize:])
	l.current.from.owed++
	l.current.from.received++
	return l.repost()
}

// repost gives the current packet's buffer back to the device.
func (l *Link) repost() error {
	c, a, path := l.current.from, l.current.adapter, l.current.id.path()
	q := &c.queues[path]
	to := receiver(q.qp)
	if a.srq != nil {
		to = a.srq
	}
	if err := a.post(&a.packets, l.current.id, to); err != nil {
		return l.failure(c.paths[path].From, c.peer, err.Error(), q.qp.Cause())
	}
	l.watchLowWater(a)
	return l.resume(c)
}

// failed turns a completion with an error into one that names the peer and the cause, unless
// another path takes over.
// A flush is only the echo of another failure, so it is reported if nothing else is.
func (l *Link) failed(a *adapter, wc *verbs.WC) error {
	l.takeEvents(a)
	if a.removed {
		if survived, err := l.absorbFlush(a, workID(wc.ID)); survived {
			return err
		}
	}
	rail, peer, cause := a.firstRail, host.NoPeer, ""
	for _, c := range l.connected {
		for i, q := range c.queues {
			if q.adapter != a || q.qp.Num() != wc.QPNum {
				continue
			}
			if survived, err := l.failOver(c, i, wc); survived {
				return err
			}
			rail = c.paths[i].From
			peer = c.peer
			cause = q.qp.Cause()
		}
	}
	err := l.failure(rail, peer, wc.Status.String(), cmp.Or(cause, usualCause(wc.Status)))
	if wc.Status != verbs.WRFlushErr {
		return err
	}
	l.flushed = cmp.Or(l.flushed, err)
	return nil
}

// usualCause stands in where the device does not know the cause.
func usualCause(s verbs.Status) string {
	switch s {
	case verbs.RetryExcErr:
		return "the peer's adapter did not answer: check its process, its port and the links between"
	case verbs.RNRRetryErr:
		return "the peer had no receive buffer: raise verbs.srq_size or verbs.rnr_retry"
	}
	return ""
}
