package mpi

import (
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// operation is a collective under way, with the arguments that it borrows.
type operation struct {
	coll.Operation

	arguments coll.Arguments
}

// run is a blocking collective.
func (c *Comm) run(k *collective) error {
	p := c.process
	o := p.requests.collective
	if o == nil || !o.Done() { // as when a deferred call is made while a stalled program unwinds
		o = new(operation)
		p.requests.collective = o
	}
	if err := c.begin(k, o, true); err != nil {
		return err
	}
	if !o.Done() {
		p.block(theCollective)
	}
	p.fruitless = 0
	return nil
}

// start begins a collective that does not block.
func (c *Comm) start(k *collective) *Request {
	p := c.process
	r := &Request{comm: c.communicator, operation: new(operation)}
	if err := c.begin(k, r.operation, false); err != nil {
		return p.requests.refuse(r, err)
	}
	p.requests.watched = append(p.requests.watched, r)
	if !r.done() {
		p.step() // the first round goes out now
	}
	return r
}

// begin returns what is wrong with the arguments. A later error ends the rank.
func (c *Comm) begin(k *collective, o *operation, blocking bool) error {
	p := c.process
	p.takeTurns()
	made, err := c.prepare(k)
	if err != nil {
		return fmt.Errorf("%s: %w", k.op, err)
	}
	c.history.add(made)
	p.host.Charge(host.Arrival, host.NoPeer, 0)
	// Field by field: a copy of the whole would wait for the narrow stores that built it.
	a := &o.arguments
	a.In = k.in.Buffer
	a.Out = k.out.Buffer
	a.InBlocks = k.inBlocks
	a.OutBlocks = k.outBlocks
	a.InPlace, a.Counted, a.Blocking = k.inPlace, p.counted, blocking
	p.fail(c.state.Start(&o.Operation, made.plan, a))
	if p.err != nil {
		p.suspend() // for good
	}
	return nil
}
