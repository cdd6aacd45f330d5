package ib

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/param"
)

// A connection on demand is made by greetings, which are datagrams. Each names its
// sender's queue pairs, says whether they are bound yet, and may ask for an answer.
// A rank asks again, ever more slowly, until it hears that the peer's are bound. So
// greetings may be lost, repeated or cross each other. Each try takes the next path, in case
// one is dead, and an answer the path of its question.
type handshake struct {
	ahs             []verbs.AH // by path
	via             int        // the path of the next greeting
	due             bool       // a greeting waits for room
	asking          bool
	tries           int
	began, deadline host.Time
}

// A greeting is the sender's rank, these flags, and its queue pairs' numbers.
const (
	greetingBound = 1 << iota
	greetingAsks
)

const (
	greetingHeader = 8
	greetingBuffer = (verbs.GRHSize + greetingHeader + 2*4*maxAdapters*maxPorts + 63) &^ 63
	mostGreetings  = 64

	firstRetry = host.Millisecond
	lastRetry  = 4 * host.Second
)

func (l *Link) qkey() uint32 { return l.Key &^ (1 << 31) } // the top bit is privileged

// listen makes the datagram queue pair of a rail.
func (l *Link) listen(rail int) error {
	q, r := &l.listeners[rail], &l.Choice.Rails[rail]
	a := &l.adapters[r.Adapter]
	depth := max(min(mostGreetings, a.recvRoom/4, a.Attr.MaxQPWR), 1)
	if err := l.newQueue(q, rail, verbs.QPInit{Type: verbs.UD, Cap: verbs.QPCap{MaxRecvWR: depth, MaxRecvSGE: 1}}); err != nil {
		return err
	}
	q.datagram = true
	l.address.Listeners[rail] = q.qp.Num()
	attr := verbs.QPAttr{State: verbs.QPInitialized, Port: r.Port, PKeyIndex: r.PKeyIndex, QKey: l.qkey()}
	for _, mask := range [...]verbs.QPMask{verbs.MaskUDInit, verbs.MaskUDRTR, verbs.MaskUDRTS} {
		if err := q.qp.Modify(attr, mask); err != nil {
			return err
		}
		attr.State++
	}
	return a.postBuffers(&a.greetings, depth, receivedGreeting.withPath(0, rail), q.qp)
}

// requestConnection starts to ask for a connection that is not open.
func (l *Link) requestConnection(c *connection) error {
	if c.asking {
		return nil
	}
	c.asking, c.began = true, l.Host.Now()
	l.connecting = append(l.connecting, c)
	return l.repeatRequest(c)
}

func (l *Link) repeatRequest(c *connection) error {
	// Ranks wait for different times, so that those who flooded a peer do not again.
	wait := min(firstRetry<<min(c.tries, 16), lastRetry)
	wait += wait / 64 * host.Time(l.Rank%61)
	c.via = c.tries % len(c.paths)
	if l.listeners[c.paths[c.via].From].qp == nil { // iWARP
		c.via = 0
	}
	c.tries++
	now := l.Host.Now()
	c.deadline = min(now+wait, c.began+l.Settings.ConnectTimeout)
	if l.nextRetry <= now || c.deadline < l.nextRetry {
		l.wakeAt(c.deadline)
	}
	return l.greet(c)
}

func (l *Link) wakeAt(t host.Time) {
	l.nextRetry = t
	l.Host.Alarm(t)
}

// retry repeats the requests that are overdue, and gives up on those past the time-out.
func (l *Link) retry() error {
	now := l.Host.Now()
	if now < l.nextRetry {
		return nil
	}
	l.connecting = slices.DeleteFunc(l.connecting, func(c *connection) bool { return c.open })
	for _, c := range l.connecting {
		switch {
		case now < c.deadline:
		case now-c.began >= l.Settings.ConnectTimeout:
			return l.connectTimedOut(c)
		default:
			if err := l.repeatRequest(c); err != nil {
				return err
			}
		}
	}
	for _, c := range l.connecting {
		if l.nextRetry <= now || c.deadline < l.nextRetry {
			l.wakeAt(c.deadline)
		}
	}
	return nil
}

func (l *Link) connectTimedOut(c *connection) error {
	rail := c.paths[c.via].From
	problem := fmt.Sprintf("%v: no answer to the request for a connection within %s (verbs.connect_timeout)",
		verbs.RetryExcErr, param.FormatTime(l.Settings.ConnectTimeout))
	return l.failure(rail, c.peer, problem, l.listeners[rail].qp.Cause())
}

func (l *Link) greet(c *connection) (err error) {
	path := &c.paths[c.via]
	q := &l.listeners[path.From]
	c.due = !c.hasRoom(q)
	if c.due {
		return nil
	}
	if c.ahs == nil {
		c.ahs = make([]verbs.AH, len(c.paths))
	}
	if c.ahs[c.via] == nil {
		if c.ahs[c.via], err = orNil(q.adapter.pd.CreateAH(l.addressOf(c, c.via))); err != nil {
			return l.failure(path.From, c.peer, "cannot address the peer", err.Error())
		}
	}
	var flags uint32
	if c.bound {
		flags |= greetingBound
	}
	if c.asking && !c.open {
		flags |= greetingAsks
	}
	numbers := c.numbers()
	b := l.compose(q, sentGreeting.withPath(c.peer, path.From), greetingHeader+4*len(numbers))
	binary.LittleEndian.PutUint32(b, uint32(l.Rank))
	binary.LittleEndian.PutUint32(b[4:], flags)
	for i, number := range numbers {
		binary.LittleEndian.PutUint32(b[greetingHeader+4*i:], number)
	}
	wr := &l.sendWR[0]
	wr.RemoteQKey = l.qkey()
	wr.AH = c.ahs[c.via]
	wr.RemoteQPN = l.addresses[c.peer].Listeners[path.To]
	return l.submit(q, path.From, c.peer)
}

// takeGreeting acts on a greeting. Anyone can send a datagram, so one that makes no sense is dropped.
func (l *Link) takeGreeting(rail int, greeting []byte) (err error) {
	if len(greeting) < greetingHeader {
		return nil
	}
	peer := int(binary.LittleEndian.Uint32(greeting))
	flags := binary.LittleEndian.Uint32(greeting[4:])
	if peer >= l.Ranks {
		return nil
	}
	paths, _ := l.Route(peer)
	via := slices.IndexFunc(paths, func(p Path) bool { return p.From == rail })
	if via < 0 || len(greeting) != greetingHeader+4*len(paths)*l.pairsPerPath() {
		return nil
	}
	c := l.peers.get(peer)
	if c == nil {
		if c, err = l.newConnection(peer); err != nil {
			return err
		}
	}
	if !c.bound {
		theirs := make([]uint32, len(paths)*l.pairsPerPath())
		for i := range theirs {
			theirs[i] = binary.LittleEndian.Uint32(greeting[greetingHeader+4*i:])
		}
		if err := l.bind(c, theirs); err != nil {
			return err
		}
	}
	c.via = via
	c.open = c.open || flags&greetingBound != 0
	c.due = c.due || flags&greetingAsks != 0
	return l.resume(c)
}
