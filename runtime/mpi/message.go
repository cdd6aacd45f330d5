package mpi

import (
	"errors"
	"fmt"
	"math"

	"github.com/simrun/simrun/hw/host"
)

const (
	// AnySource and AnyTag let a receive or a probe match every sender or tag.
	AnySource = -1
	AnyTag    = -1
	// MaxTag is the highest tag. The lowest is 0.
	MaxTag = math.MaxInt32
)

// Send sends buf to a rank, and returns once buf may be reused. For a large message
// that is only when it has been received. Messages from one sender match in order.
func Send[T any](c *Comm, buf []T, to, tag int) error {
	return finish(c.send(&c.process.requests.blocking[0], bufferOf(buf), to, tag, host.Standard|host.Blocking))
}

// Ssend is a [Send] that returns only once a receive has matched it.
func Ssend[T any](c *Comm, buf []T, to, tag int) error {
	return finish(c.send(&c.process.requests.blocking[0], bufferOf(buf), to, tag, host.Synchronous))
}

// Recv receives the oldest message that matches, which may be shorter than buf.
func Recv[T any](c *Comm, buf []T, from, tag int) (Status, error) {
	return c.receive(&c.process.requests.blocking[0], bufferOf(buf), from, tag, true).Wait()
}

// Sendrecv sends and receives at once, so that ranks cannot block each other.
func Sendrecv[T any](c *Comm, send []T, to, sendTag int, recv []T, from, recvTag int) (Status, error) {
	out := bufferOf(send)
	in := bufferOf(recv)
	spare := &c.process.requests.blocking
	err := errors.Join(c.checkSend(out, to, sendTag), c.checkFilter(from, recvTag))
	if err == nil && overlap(in.Buffer, out.Buffer) {
		err = errors.New("the two slices overlap")
	}
	if err != nil {
		c.process.enter()
		return Status{}, fmt.Errorf("sendrecv: %w", err)
	}
	receiving := c.receive(&spare[0], in, from, recvTag, false)
	sendErr := finish(c.send(&spare[1], out, to, sendTag, host.Standard|host.Blocking))
	status, err := receiving.Wait()
	return status, errors.Join(sendErr, err)
}

// Isend starts a [Send].
func Isend[T any](c *Comm, buf []T, to, tag int) *Request {
	return c.send(new(Request), bufferOf(buf), to, tag, host.Standard)
}

// Issend starts an [Ssend].
func Issend[T any](c *Comm, buf []T, to, tag int) *Request {
	return c.send(new(Request), bufferOf(buf), to, tag, host.Synchronous)
}

// Irecv starts a [Recv].
func Irecv[T any](c *Comm, buf []T, from, tag int) *Request {
	return c.receive(new(Request), bufferOf(buf), from, tag, false)
}

// Probe waits for a message that [Recv] would take, and describes it.
func Probe(c *Comm, from, tag int) (Status, error) {
	p := c.process
	p.enter()
	if err := c.checkFilter(from, tag); err != nil {
		return Status{}, fmt.Errorf("probe: %w", err)
	}
	p.filter.tag, p.filter.mask, p.filter.peer = c.filter(from, tag)
	p.block(aMessage)
	return c.probed(), nil
}

// Iprobe is [Probe] if such a message has come, and else returns false.
func Iprobe(c *Comm, from, tag int) (found bool, s Status, err error) {
	p := c.process
	if err := c.checkFilter(from, tag); err != nil {
		p.enter()
		return false, Status{}, fmt.Errorf("probe: %w", err)
	}
	p.filter.tag, p.filter.mask, p.filter.peer = c.filter(from, tag)
	if !p.poll(aMessage) {
		return false, Status{}, nil
	}
	return true, c.probed(), nil
}

func (c *communicator) probed() Status {
	p := c.process
	envelope, _ := p.rank.Endpoint().Probe(p.filter.tag, p.filter.mask)
	return c.status(envelope)
}

func (c *communicator) status(e host.Envelope) Status {
	return Status{Source: c.group.indexOf(e.Tag.Source), Tag: int(e.Tag.User), Bytes: e.Size}
}

func (c *communicator) checkAddress(peer, tag int) error {
	switch size := c.group.Size(); {
	case c.freed:
		return errFreed
	case peer < 0 || peer >= size:
		return fmt.Errorf("there is no rank %d; the ranks are 0 to %d", peer, size-1)
	case tag < 0 || tag > MaxTag:
		return fmt.Errorf("tag %d is not from 0 to %d", tag, MaxTag)
	}
	return nil
}

func (c *communicator) checkSend(buf buffer, to, tag int) error {
	return both(c.checkAddress(to, tag), buf.check())
}

// both is errors.Join at no cost to a call that has no error.
func both(a, b error) error {
	if a == nil && b == nil {
		return nil
	}
	return errors.Join(a, b)
}

func (c *communicator) checkFilter(from, tag int) error {
	if from == AnySource {
		from = 0
	}
	if tag == AnyTag {
		tag = 0
	}
	return c.checkAddress(from, tag)
}

// filter is the messages that a receive or a probe accepts.
type filter struct {
	tag, mask host.Tag
	peer      int
}

// filter returns the fields of a filter, which unlike the whole stay in registers.
func (c *communicator) filter(from, tag int) (label, mask host.Tag, peer int) {
	label.Context = c.group.Context()
	mask.Context = host.Exact().Context
	peer = host.NoPeer
	if from != AnySource {
		peer = c.group.WorldRank(from)
		label.Source, mask.Source = uint32(peer), host.Exact().Source
	}
	if tag != AnyTag {
		label.User, mask.User = uint32(tag), host.Exact().User
	}
	return label, mask, peer
}

func (c *communicator) send(r *Request, buf buffer, to, tag int, mode host.SendMode) *Request {
	p := c.process
	p.enter()
	*r, p.fruitless = Request{comm: c}, 0
	if err := c.checkSend(buf, to, tag); err != nil {
		return p.requests.refuse(r, fmt.Errorf("send: %w", err))
	}
	peer := c.group.WorldRank(to)
	if p.counted && peer != p.rank.ID() {
		p.rank.Count(peer, buf.Len())
	}
	label := host.Tag{User: uint32(tag), Source: uint32(p.rank.ID()), Context: c.group.Context()}
	done, err := p.rank.Endpoint().Send(p.requests.nextID(), peer, label, buf.Buffer, mode)
	p.fail(err)
	if !done {
		p.requests.post(r)
	}
	return r
}

func (c *communicator) receive(r *Request, buf buffer, from, tag int, blocking bool) *Request {
	p := c.process
	p.enter()
	*r = Request{comm: c, receives: true}
	if err := both(c.checkFilter(from, tag), buf.check()); err != nil {
		return p.requests.refuse(r, fmt.Errorf("receive: %w", err))
	}
	label, mask, _ := c.filter(from, tag)
	if blocking && from != AnySource {
		if received := p.rank.SpinRecv(label, mask, buf.Buffer); received != nil {
			p.fruitless = 0
			p.requests.received(r, received)
			return r
		}
	}
	p.fail(p.rank.Endpoint().Recv(p.requests.post(r), label, mask, buf.Buffer))
	return r
}
