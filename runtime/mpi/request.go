package mpi

import (
	"errors"
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// ErrTruncated says that a message was longer than the slice that received it. The
// slice holds its start.
var ErrTruncated = errors.New("message truncated")

// Status describes a message that was received or probed.
type Status struct {
	// Source is the sender's rank in the communicator.
	Source, Tag int
	// Bytes is the size as sent.
	Bytes int64
}

// Request is a send, a receive or a collective that has been started.
type Request struct {
	comm      *communicator
	operation *operation // of a collective
	status    Status
	err       error

	pending, receives, reported bool
}

func (r *Request) done() bool { return !r.pending && (r.operation == nil || r.operation.Done()) }

// finished reports whether the request has an outcome that its owner has not seen.
func (r *Request) finished() bool { return r != nil && !r.reported && r.done() }

func (r *Request) outcome() (Status, error) {
	if !r.reported {
		r.reported = true
		r.comm.process.requests.settle(r)
	}
	return r.status, r.err
}

// Wait returns once the request is done. Only a receive has a Status.
func (r *Request) Wait() (Status, error) {
	p := r.comm.process
	if !r.done() {
		p.awaited = append(p.awaited[:0], r)
		p.block(anyRequest)
	} else {
		p.takeTurns()
	}
	return r.outcome()
}

func finish(r *Request) error {
	_, err := r.Wait()
	return err
}

// Test is [Request.Wait] if the request is done, and else returns false.
func (r *Request) Test() (done bool, s Status, err error) {
	p := r.comm.process
	p.awaited = append(p.awaited[:0], r)
	if r.reported {
		p.takeTurns()
	} else if !p.poll(anyRequest) {
		return false, Status{}, nil
	}
	s, err = r.outcome()
	return true, s, err
}

// WaitAll waits for every request that is not nil, and joins their errors.
func WaitAll(requests ...*Request) error {
	var errs []error
	for _, r := range requests {
		if r != nil {
			if _, err := r.Wait(); err != nil {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// WaitAny waits for one of the requests, and returns its index. It passes over those
// that are nil or whose end has been reported, and returns -1 if no other is left.
func WaitAny(requests ...*Request) (index int, s Status, err error) {
	index = slices.IndexFunc(requests, func(r *Request) bool { return r != nil && !r.reported })
	if index < 0 {
		return index, Status{}, nil
	}
	p := requests[index].comm.process
	p.awaited = append(p.awaited[:0], requests[index:]...)
	p.block(anyRequest)
	index = slices.IndexFunc(requests, (*Request).finished)
	s, err = requests[index].outcome()
	return index, s, err
}

// requestTable is a rank's open requests.
type requestTable struct {
	posted []*Request // by the number that the endpoint knows them by
	vacant []int
	// watched are the collectives and the failures whose end has not been reported.
	watched []*Request
	// blocking spares the blocking sends and receives an allocation.
	blocking [2]Request
	// collective does the same for the blocking collectives.
	collective *operation
}

// nextID returns what post will.
func (t *requestTable) nextID() host.RequestID {
	slot := len(t.posted)
	if last := len(t.vacant) - 1; last >= 0 {
		slot = t.vacant[last]
	}
	return coll.Foreign | host.RequestID(slot)
}

func (t *requestTable) post(r *Request) host.RequestID {
	id := t.nextID()
	r.pending = true
	if last := len(t.vacant) - 1; last >= 0 {
		t.posted[t.vacant[last]] = r
		t.vacant = t.vacant[:last]
	} else {
		t.posted = append(t.posted, r)
	}
	return id
}

func (t *requestTable) complete(c *host.Completion) {
	slot := int(c.ID &^ coll.Foreign)
	r := t.posted[slot]
	t.posted[slot] = nil
	t.vacant = append(t.vacant, slot)
	r.pending = false
	if r.receives {
		t.received(r, c)
	}
}

func (t *requestTable) received(r *Request, c *host.Completion) {
	r.status = r.comm.status(c.Envelope)
	if c.Size > c.Room {
		t.refuse(r, fmt.Errorf("%w: rank %d sent %d bytes with tag %d, and there was room for %d",
			ErrTruncated, r.status.Source, c.Size, r.status.Tag, c.Room))
	}
}

func (t *requestTable) refuse(r *Request, err error) *Request {
	r.err, t.watched = err, append(t.watched, r)
	return r
}

func (t *requestTable) settle(r *Request) {
	if r.operation != nil || r.err != nil {
		t.watched = slices.DeleteFunc(t.watched, func(other *Request) bool { return other == r })
	}
}

// unsettled reports what a program that returns now would leave unseen.
func (t *requestTable) unsettled() error {
	open := len(t.posted) - len(t.vacant)
	for _, r := range t.watched {
		if r.err != nil {
			return fmt.Errorf("the program never waited for a request that failed: %w", r.err)
		}
		open++
	}
	if open > 0 {
		return fmt.Errorf("the program returned without waiting for %d of its requests", open)
	}
	return nil
}
