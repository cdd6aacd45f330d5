package ib

import (
	"errors"
	"fmt"
	"io"

	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/hw/verbs"
)

// adapter is an open device with its one completion queue.
//
// The queue cannot overrun, because each request that is posted holds one of its
// entries until its completion is polled: receives take theirs out of recvRoom for
// good, and sends out of sendRoom.
type adapter struct {
	Adapter
	bit       uint8 // 1 << its index
	firstRail int

	context verbs.Context
	pd      verbs.PD
	channel verbs.Channel // only in blocking mode
	cq      verbs.CQ
	srq     verbs.SRQ
	xrcd    verbs.XRCD // only with XRC

	recvRoom, sendRoom int
	inline             int // what queue pairs may ask for
	packets, greetings pool
	outgoing           pool
	waiting            []*connection // for sendRoom, a buffer or a datagram queue

	shared, lowWater int // the buffers that the SRQ is kept at, and its limit
	reserved         int // the buffers that its peers are expected to fill
	unwatched        int // packets since events were last asked for
	armed            bool
	removed          bool // the device has reported its own end

	batch   [16]verbs.WC
	polled  []verbs.WC // what is left of batch
	recvWR  [1]verbs.RecvWR
	recvSGE [1]verbs.SGE
}

const (
	firstOutgoing = 8
	mostOutgoing  = 4096
)

func (a *adapter) open(lib verbs.Library, s *Settings, packetSize int) (err error) {
	a.inline = messaging.InlineSize
	a.sendRoom = a.CQ / 2
	a.recvRoom = a.CQ - a.sendRoom
	if a.context, err = orNil(lib.Open(a.Name)); err != nil {
		return err
	}
	if a.pd, err = orNil(a.context.AllocPD()); err != nil {
		return err
	}
	if s.Blocking {
		if a.channel, err = orNil(a.context.CreateChannel()); err != nil {
			return err
		}
	}
	if a.cq, err = orNil(a.context.CreateCQ(a.CQ, a.channel, 0)); err != nil {
		return fmt.Errorf("a completion queue of %d entries, which %s sets: %w", a.CQ, cqSizeName, err)
	}
	if a.SRQ {
		if a.srq, err = orNil(a.createSRQ(s.XRC)); err != nil {
			return fmt.Errorf("a shared receive queue of %d entries, which %s sets: %w", a.SRQMax, srqMaxName, err)
		}
	}
	a.packets = pool{size: packetSize}
	a.outgoing = pool{size: packetSize}
	a.greetings = pool{size: greetingBuffer}
	return a.outgoing.grow(a.pd, firstOutgoing)
}

// orNil keeps what a failed call returned from being closed.
func orNil[T any](made T, err error) (T, error) {
	if err != nil {
		var none T
		return none, err
	}
	return made, nil
}

// receiver is a queue pair or a shared receive queue.
type receiver interface {
	PostRecv(wrs []verbs.RecvWR) (int, error)
}

// postBuffers posts n new buffers.
func (a *adapter) postBuffers(from *pool, n int, id workID, to receiver) error {
	if err := from.grow(a.pd, n); err != nil {
		return err
	}
	a.recvRoom -= n
	for range n {
		if err := a.post(from, id.withIndex(from.take()), to); err != nil {
			return err
		}
	}
	return nil
}

func (a *adapter) post(from *pool, id workID, to receiver) error {
	a.recvSGE[0] = from.span(id.index(), from.size)
	a.recvWR[0] = verbs.RecvWR{ID: uint64(id), SGEs: a.recvSGE[:]}
	_, err := to.PostRecv(a.recvWR[:])
	return err
}

// reclaim frees the buffer of a send that has ended.
func (a *adapter) reclaim(id workID) {
	if id.index() != noBuffer {
		a.outgoing.free = append(a.outgoing.free, id.index())
	}
}

// canSend reports whether there is a completion entry and a buffer for one more send.
// When no more memory can be locked, sends wait for the buffers that there are.
func (a *adapter) canSend() bool {
	if a.sendRoom == 0 {
		return false
	}
	p := &a.outgoing
	return len(p.free) > 0 || len(p.buffers) < mostOutgoing && p.grow(a.pd, len(p.buffers)) == nil
}

// poll returns the next completion, or nil. In blocking mode, nil also means that the
// channel will tell of the next.
func (a *adapter) poll() (*verbs.WC, error) {
	for len(a.polled) == 0 {
		if a.armed {
			_, fired := a.channel.Next()
			a.armed = !fired
		}
		n, err := a.cq.Poll(a.batch[:])
		if err != nil || n == 0 && (a.channel == nil || a.armed) {
			return nil, err
		}
		a.polled = a.batch[:n]
		if n == 0 {
			if err := a.cq.Notify(false); err != nil {
				return nil, err
			}
			a.armed = true
		}
	}
	wc := &a.polled[0]
	a.polled = a.polled[1:]
	return wc, nil
}

func closeAll(things ...io.Closer) error {
	var errs []error
	for _, c := range things {
		if c != nil {
			errs = append(errs, c.Close())
		}
	}
	return errors.Join(errs...)
}

// close comes after that of the queue pairs and the users' regions.
func (a *adapter) close() error {
	return closeAll(a.srq, a.xrcd, a.cq, a.channel, &a.packets, &a.outgoing, &a.greetings, a.pd, a.context)
}

// workID is the id of a work request: what it is for, the path or rail, the peer, how
// many unsignalled sends it completes too, and the index of its buffer or pull.
type workID uint64

const (
	receivedPacket workID = iota << 61
	receivedGreeting
	sentPacket
	sentGreeting
	pulledStripe
)

// noBuffer is the index of a send that was inline.
const noBuffer = 1<<24 - 1

func (id workID) withPath(peer, path int) workID { return id | workID(path)<<56 | workID(peer)<<32 }
func (id workID) withCovers(n int) workID        { return id | workID(n)<<24 }
func (id workID) withIndex(index uint32) workID  { return id | workID(index) }

func (id workID) purpose() workID { return id & (7 << 61) }
func (id workID) path() int       { return int(id >> 56 & 31) }
func (id workID) peer() int       { return int(id >> 32 & (1<<24 - 1)) }
func (id workID) covers() int     { return int(id >> 24 & 255) }
func (id workID) index() uint32   { return uint32(id) & noBuffer }
