package ib

import (
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/hw/wire"
	"github.com/simrun/simrun/runtime/transport/internal/protocol"
)

// maxRead is the longest message that every adapter takes.
const maxRead = 1 << 30

// pull is the reading of one large message.
type pull struct {
	transfer uint32
	region   int
	stripes  int // not yet landed
}

// stripe is one RDMA read of a pull.
type stripe struct {
	pull   uint32
	path   int
	into   verbs.SGE
	remote uint64
	rkey   uint32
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
		l.vacant, l.pulls = append(l.vacant, uint32(len(l.pulls))), append(l.pulls, pull{})
	}
	index := l.vacant[len(l.vacant)-1]
	l.vacant = l.vacant[:len(l.vacant)-1]
	p, c, at := &l.pulls[index], l.peers.get(peer), 0
	*p = pull{transfer: transfer, region: region}
	paths := c.paths
	if int64(len(dst)) <= l.Settings.StripeFrom {
		paths = paths[:1]
	}
	for i, path := range paths {
		lkey := l.regions.slots[region].mrs[l.Choice.Rails[path.From].Adapter].LKey()
		for left := int(wire.Stripe(int64(len(dst)), i, paths, func(p Path) int64 { return p.Rate })); left > 0; p.stripes++ {
			n := min(left, maxRead)
			c.stripes = append(c.stripes, stripe{
				pull: index, path: i, into: verbs.SGE{Addr: verbs.Address(dst[at:]), Length: uint32(n), LKey: lkey},
				remote: w.Addr + uint64(at), rkey: w.Keys[c.remote[path.To].Adapter],
			})
			at, left = at+n, left-n
		}
	}
	return protocol.Begun, l.postStripes(c)
}

// postStripes posts a connection's reads in order, as far as there is room.
func (l *Link) postStripes(c *connection) error {
	posted := 0
	for ; posted < len(c.stripes); posted++ {
		s := &c.stripes[posted]
		q := &c.queues[s.path]
		if !c.hasRoom(q) {
			break
		}
		l.sendSGE[0] = s.into
		l.sendWR[0] = verbs.SendWR{
			ID: uint64(pulledStripe.withPath(c.peer, s.path).withIndex(s.pull)), Opcode: verbs.OpRead,
			SGEs: l.sendSGE[:], RemoteAddr: s.remote, RKey: s.rkey,
		}
		if err := l.submit(q, c.paths[s.path].From, c.peer); err != nil {
			return err
		}
	}
	c.stripes = slices.Delete(c.stripes, 0, posted)
	return nil
}

func (l *Link) landed(index uint32) error {
	p := &l.pulls[index]
	p.stripes--
	if p.stripes > 0 {
		return nil
	}
	l.notices = append(l.notices, protocol.Packet{Header: protocol.Header{Kind: protocol.Pulled, Transfer: p.transfer}})
	l.vacant = append(l.vacant, index)
	return l.regions.release(p.region)
}
