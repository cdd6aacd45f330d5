package simtest

import (
	"time"

	"github.com/simrun/simrun/hw/hfi1"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
)

// These wrap the libraries down to the calls that code may spin on, and that the emulation
// answers at once. One that finds nothing yields, or virtual time would stand still.

type verbsLibrary struct {
	verbs.Library

	rank *Rank
}

func (l verbsLibrary) Open(name string) (verbs.Context, error) {
	c, err := l.Library.Open(name)
	if err != nil {
		return nil, err
	}
	return verbsContext{c, l.rank}, nil
}

type verbsContext struct {
	verbs.Context

	rank *Rank
}

func (c verbsContext) NextEvent() (verbs.AsyncEvent, bool) {
	event, ok := c.Context.NextEvent()
	if !ok {
		c.rank.Yield()
	}
	return event, ok
}

func (r *Rank) loadPSM2() (hfi1.Library, error) {
	l, err := r.job.devices.PSM2.Loader(r.ID)()
	if err != nil {
		return nil, err
	}
	return psm2Library{l, r}, nil
}

type psm2Library struct {
	hfi1.Library

	rank *Rank
}

func (l psm2Library) Open(o hfi1.Options) (hfi1.Endpoint, error) {
	e, err := l.Library.Open(o)
	if err != nil {
		return nil, err
	}
	return psm2Endpoint{e, l.rank}, nil
}

type psm2Endpoint struct {
	hfi1.Endpoint

	rank *Rank
}

// Connect lets the peers that connect at the same time do so, as the real handshake would,
// before this rank can go on to close its endpoint.
func (e psm2Endpoint) Connect(peers []hfi1.Address, timeout time.Duration) error {
	err := e.Endpoint.Connect(peers, timeout)
	e.rank.Sleep(host.Picosecond)
	return err
}

func (e psm2Endpoint) Queue() hfi1.Queue { return psm2Queue{e.Endpoint.Queue(), e.rank} }

type psm2Queue struct {
	hfi1.Queue

	rank *Rank
}

func (q psm2Queue) Poll(c *host.Completion) (bool, error) {
	ok, err := q.Queue.Poll(c)
	if !ok && err == nil {
		q.rank.Yield()
	}
	return ok, err
}

func (q psm2Queue) Probe(tag, mask host.Tag) (host.Envelope, bool) {
	envelope, ok := q.Queue.Probe(tag, mask)
	if !ok {
		q.rank.Yield()
	}
	return envelope, ok
}
