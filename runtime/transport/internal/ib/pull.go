package ib

import (
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// maxRead is the longest message that every adapter takes.
const maxRead = 1 << 30

// pull is the reading of one large message.
type pull struct {
	transfer uint32
	region   int
	keys     [maxAdapters]uint32 // of the window
	stripes  int                 // not yet landed
}

// stripe is one RDMA read of a pull.
type stripe struct {
	pull          uint32
	path          int
	length        uint32
	local, remote uint64
}

// register returns the region of a user's buffer, or warns that there can be none.
func (l *Link) register(buf []byte) (region int, ok bool) {
	region, err := l.regions.acquire(buf)
	if err != nil && !l.warnedOfCopy {
		l.warnedOfCopy = true
		// What follows the limit is this rank's figures, which would make each rank's warning its own.
		cause, _, _ := strings.Cut(err.Error(), "; ")
		l.Warn("large messages that cannot be registered are copied in pieces: " + cause)
	}
	return region, err == nil
}

// Lend implements [protocol.Link]. The window has a key for each adapter.
func (l *Link) Lend(buf []byte) (w protocol.Window, _ protocol.Loan, ok bool) {
	region, ok := l.register(buf)
	if !ok {
		return w, 0, false
	}
	w.Addr = verbs.Address(buf)
	for i := range l.adapters {
		w.Keys[i] = l.regions.slots[region].mrs[i].RKey()
	}
	return w, protocol.Loan(region), true
}

// Recall implements [protocol.Link].
func (l *Link) Recall(loan protocol.Loan) error { return l.regions.release(int(loan)) }

// Pull implements [protocol.Link]. Each path reads a stripe in proportion to its rate.
func (l *Link) Pull(peer int, transfer uint32, dst []byte, w *protocol.Window) (protocol.Pulling, error) {
	region, ok := l.register(dst)
	if !ok {
		return protocol.Refused, nil
	}
	if len(l.vacant) == 0 {
		l.vacant = append(l.vacant, uint32(len(l.pulls)))
		l.pulls = append(l.pulls, pull{})
	}
	index := l.vacant[len(l.vacant)-1]
	l.vacant = l.vacant[:len(l.vacant)-1]
	p, c, at := &l.pulls[index], l.peers.get(peer), 0
	*p = pull{transfer: transfer, region: region, keys: w.Keys}
	paths := len(c.paths)
	if int64(len(dst)) <= l.Settings.StripeFrom {
		paths = 1
	}
	for i := range paths {
		for left := int(messaging.Stripe(int64(len(dst)), i, paths, c.rate)); left > 0; p.stripes++ {
			n := min(left, maxRead)
			c.stripes = append(c.stripes, stripe{pull: index, path: i, length: uint32(n), local: verbs.Address(dst[at:]), remote: w.Addr + uint64(at)})
			at, left = at+n, left-n
		}
	}
	return protocol.Begun, l.postStripes(c)
}

func (c *connection) rate(path int) int64 {
	if c.queues[path].lost {
		return 0
	}
	return c.paths[path].Rate
}

// postStripes posts a connection's reads in order, as far as there is room.
func (l *Link) postStripes(c *connection) error {
	posted := 0
	for ; posted < len(c.stripes); posted++ {
		s := &c.stripes[posted]
		if c.queues[s.path].lost {
			s.path = c.main
		}
		q, path, p := &c.queues[s.path], &c.paths[s.path], &l.pulls[s.pull]
		if !c.hasRoom(q) {
			break
		}
		if q.journal != nil {
			q.journal.add().stripe = *s
		}
		lkey := l.regions.slots[p.region].mrs[l.Choice.Rails[path.From].Adapter].LKey()
		l.sendSGE[0] = verbs.SGE{Addr: s.local, Length: s.length, LKey: lkey}
		l.sendWR[0] = verbs.SendWR{
			ID: uint64(pulledStripe.withPath(c.peer, s.path).withIndex(s.pull)), Opcode: verbs.OpRead,
			SGEs: l.sendSGE[:], RemoteAddr: s.remote, RKey: p.keys[c.remote[path.To].Adapter],
		}
		if err := l.submit(q, path.From, c.peer); err != nil {
			return err
		}
	}
	c.stripes = slices.Delete(c.stripes, 0, posted)
	return nil
}

func (l *Link) completeStripe(index uint32) error {
	p := &l.pulls[index]
	p.stripes--
	if p.stripes > 0 {
		return nil
	}
	l.notices = append(l.notices, protocol.Packet{Header: protocol.Header{Kind: protocol.Pulled, Transfer: p.transfer}})
	l.vacant = append(l.vacant, index)
	return l.regions.release(p.region)
}
