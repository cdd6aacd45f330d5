package ib

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

// connection is a queue pair on each path to one peer. Packets take one, which
// keeps them in order; reads take all.
type connection struct {
	peer   int
	paths  []Path
	remote []Rail
	queues []queue
	main   int // the path of the packets: the first that is not lost

	bound bool // the pairs here know the peer's
	open  bool // and the peer's are known to be bound too
	handshake

	credits, owed      int
	sent, received     uint64
	numbered, expected uint16   // of the next packet out and in
	unsent             [][]byte // the packets of a lost path that wait for room
	stripes            []stripe // that wait for room
	reserved           int      // buffers of the shared queue, for its paced packets
	refused            bool     // a Writable packet is due
	waiting            uint8    // the bits of the adapters on whose lists it is
}

// queue is a queue pair and what is left of its send queue.
type queue struct {
	qp           verbs.QP
	target       verbs.QP // with XRC, the pair that receives
	srqn         uint32   // with XRC, the peer's shared queue
	adapter      *adapter
	room, inline int
	unsignalled  int  // since the last that was not
	datagram     bool // shared by all connections
	lost         bool
	journal      *journal // nil unless another path could take over
}

// minRNRTimer stands for 10 µs, the shortest. A sender that found the shared queue empty is
// back before the receiver has worked through it, so an incast leaves no core idle.
const minRNRTimer = 1

func (l *Link) newQueue(q *queue, rail int, init verbs.QPInit) error {
	a := &l.adapters[l.Choice.Rails[rail].Adapter]
	init.SendCQ, init.RecvCQ = a.cq, a.cq
	init.Cap.MaxSendWR, init.Cap.MaxSendSGE, init.Cap.MaxInlineData = a.SendWQE, 1, a.inline
	qp, err := a.pd.CreateQP(init)
	if errors.Is(err, syscall.EINVAL) && a.inline > 0 { // no attribute tells the device's inline limit
		a.inline = 0
		return l.newQueue(q, rail, init)
	}
	if err != nil && l.regions.evictAll() {
		return l.newQueue(q, rail, init)
	}
	if err == nil {
		*q = queue{qp: qp, adapter: a, room: a.SendWQE, inline: a.inline}
	}
	return err
}

// newConnection makes the queue pairs to a peer, ready to be bound.
func (l *Link) newConnection(peer int) (*connection, error) {
	c := &connection{peer: peer}
	c.paths, c.remote = l.Route(peer)
	c.queues = make([]queue, len(c.paths))
	for i, path := range c.paths {
		if err := l.preparePair(c, i); err != nil {
			return nil, l.failure(path.From, peer, "cannot make a connection", errors.Join(err, c.close()).Error())
		}
	}
	l.peers.put(c)
	l.connected = append(l.connected, c)
	l.reserve(c.queues[0].adapter, buffersPerPeer)
	return c, nil
}

func (c *connection) close() error {
	var errs []error
	for _, q := range c.queues {
		errs = append(errs, closeAll(q.qp, q.target))
	}
	return errors.Join(errs...)
}

// numbers returns those of the queue pairs, by path.
func (c *connection) numbers() []uint32 {
	var numbers []uint32
	for _, q := range c.queues {
		for _, pair := range q.pairs() {
			numbers = append(numbers, pair.Num())
		}
	}
	return numbers
}

func (l *Link) preparePair(c *connection, path int) (err error) {
	rail, q := &l.Choice.Rails[c.paths[path].From], &c.queues[path]
	a := &l.adapters[rail.Adapter]
	init := verbs.QPInit{Type: verbs.RC, SRQ: a.srq}
	if a.srq == nil {
		init.Cap.MaxRecvWR, init.Cap.MaxRecvSGE = a.RecvWQE, a.SGE
	}
	if a.xrcd != nil {
		init = verbs.QPInit{Type: verbs.XRCSend}
	}
	if err := l.newQueue(q, c.paths[path].From, init); err != nil {
		return err
	}
	if a.xrcd != nil {
		if q.target, err = orNil(a.xrcd.CreateQP()); err != nil {
			return err
		}
	}
	if len(c.paths) > 1 {
		q.journal = new(journal)
	}
	attr := verbs.QPAttr{State: verbs.QPInitialized, Port: rail.Port, PKeyIndex: rail.PKeyIndex, Access: verbs.AccessLocalWrite | verbs.AccessRemoteRead}
	for _, pair := range q.pairs() {
		if err := pair.Modify(attr, verbs.MaskRCInit); err != nil {
			return err
		}
	}
	if a.srq != nil {
		return nil
	}
	buffers := l.address.Window + creditBuffers
	if buffers > a.recvRoom {
		return fmt.Errorf("%d completion entries cannot serve another peer: raise %s, or set %s", a.CQ, cqSizeName, useSRQName)
	}
	l.regions.evictAll()
	return a.postBuffers(&a.packets, buffers, receivedPacket.withPath(c.peer, path), q.qp)
}

// bind points the pairs at the peer's, and makes them ready to send.
func (l *Link) bind(c *connection, theirs []uint32) error {
	s := l.Settings
	psn, reads := l.Key&(1<<24-1), min(l.address.ReadDepth, l.addresses[c.peer].ReadDepth)
	each := l.pairsPerPath()
	if len(theirs) != each*len(c.queues) {
		return l.failure(c.paths[0].From, c.peer, "cannot make a connection", "only one of the two has "+xrcName)
	}
	for i := range c.queues {
		q := &c.queues[i]
		attr := verbs.QPAttr{
			AH: l.addressOf(c, i), PathMTU: c.paths[i].MTU, RQPSN: psn, SQPSN: psn,
			MaxRdAtomic: reads, MaxDestRdAtomic: reads,
			MinRNRTimer: minRNRTimer, Timeout: uint8(s.Timeout), RetryCount: uint8(s.RetryCount), RNRRetry: uint8(s.RNRRetry),
		}
		for j, pair := range q.pairs() {
			attr.State, attr.DestQPN = verbs.QPRTR, theirs[(i+1)*each-1-j]
			err := pair.Modify(attr, verbs.MaskRCRTR)
			if err == nil {
				attr.State = verbs.QPRTS
				err = pair.Modify(attr, verbs.MaskRCRTS)
			}
			if err != nil && !l.skipRemovedPath(c, i) {
				return l.failure(c.paths[i].From, c.peer, "cannot make a connection", q.explain(err))
			}
		}
		if q.target != nil {
			q.srqn = l.addresses[c.peer].SRQs[c.remote[c.paths[i].To].Adapter]
		}
	}
	c.bound, c.credits = true, l.addresses[c.peer].Window
	return nil
}

func (l *Link) addressOf(c *connection, path int) verbs.AHAttr {
	p := &c.paths[path]
	from, to := &l.Choice.Rails[p.From], &c.remote[p.To]
	ah := verbs.AHAttr{Port: from.Port, DLID: to.LID, SL: l.Settings.ServiceLevel}
	global := from.Layer != InfiniBand || l.Settings.TrafficClass != 0
	if global && len(from.GIDs) > 0 && len(to.GIDs) > 0 {
		ah.Global, ah.HopLimit, ah.TrafficClass = true, 64, l.Settings.TrafficClass
		ah.SGIDIndex, ah.DGID = from.GIDs[p.FromGID].Index, to.GIDs[p.ToGID].GID
	}
	return ah
}

// canPost reports whether a new packet can follow those before it.
func (c *connection) canPost() bool { return c.hasRoom(&c.queues[c.main]) && len(c.unsent) == 0 }

// hasRoom reports whether q can take a request. If not, c is resumed when it may.
func (c *connection) hasRoom(q *queue) bool {
	if q.room > 0 && q.adapter.canSend() {
		return true
	}
	if a := q.adapter; c.waiting&a.bit == 0 && (q.room > 0 || q.datagram) {
		c.waiting |= a.bit
		a.waiting = append(a.waiting, c)
	}
	return false
}
