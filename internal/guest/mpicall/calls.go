//go:build linux

package mpicall

import (
	"bytes"
	"fmt"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/sim"
)

func newTable() *wire.Table[*rank] {
	t := new(wire.Table[*rank])
	wire.Serve(t, wire.Start, (*rank).setUp)
	wire.Serve(t, wire.Mark, (*rank).mark)
	wire.Serve(t, wire.Charge, (*rank).charge)
	wire.Serve(t, wire.Send, (*rank).send)
	wire.Serve(t, wire.Receive, (*rank).receive)
	wire.Serve(t, wire.Cancel, (*rank).cancel)
	wire.Serve(t, wire.Publish, (*rank).publish)
	wire.Serve(t, wire.Lookup, (*rank).lookup)
	wire.Serve(t, wire.Warn, (*rank).warn)
	wire.Serve(t, wire.Abort, (*rank).abort)
	wire.Serve(t, wire.Yield, (*rank).yield)
	return t
}

func (r *rank) setUp(_ *wire.None, setup *wire.Setup) error {
	c := &r.server.config
	*setup = wire.Setup{Rank: r.id, Size: len(c.Slots), EagerLimit: int(min(c.EagerLimit, wire.InlineLimit)), PollLimit: c.PollLimit, Traced: c.Mark != nil}
	return nil
}

func (r *rank) mark(q *wire.Boundary, _ *wire.None) error {
	if mark := r.server.config.Mark; mark != nil {
		mark(r.id, q.Call, r.host.Core.Now)
	}
	return nil
}

func (r *rank) charge(q *wire.Work, _ *wire.None) error {
	if q.Amount < 0 {
		return wire.ErrMalformed
	}
	switch q.Kind {
	case wire.Computing:
		r.host.Compute(host.Time(q.Amount))
	case wire.Sleeping:
		r.host.Core.Now += min(sim.Time(q.Amount), sim.Horizon)
	case wire.Calling:
		r.rounds.enterCall()
		r.host.Charge(host.Call, host.NoPeer, 0)
	case wire.Arriving:
		r.rounds.arrived = true
		r.host.Charge(host.Arrival, host.NoPeer, 0)
	case wire.Reducing:
		r.host.Charge(host.Reduce, host.NoPeer, min(q.Amount, largestMessage))
	case wire.Copying:
		r.host.Charge(host.Copy, host.NoPeer, min(q.Amount, largestMessage))
	default:
		return wire.ErrMalformed
	}
	if r.host.Core.Now > sim.Horizon {
		return sim.ErrHorizon
	}
	return nil
}

func (r *rank) publish(q *wire.Entry, _ *wire.None) error {
	value := q.Value
	value.Bytes = bytes.Clone(value.Bytes)
	return r.server.keys.put(wire.Key{Rank: r.id, Name: q.Key.Name}, value)
}

func (r *rank) lookup(q *wire.Key, value *wire.Value) error {
	*value = r.server.keys.get(*q, r.id, r.server.world)
	return nil
}

func (r *rank) warn(q *wire.Remark, _ *wire.None) error {
	r.server.warn(string(q.Text))
	return nil
}

func (r *rank) abort(q *wire.Remark, _ *wire.None) error {
	s := r.server
	r.state = frozen
	r.flushOutput()
	if q.Status < 0 {
		return r.refuse(string(q.Text))
	}
	s.exits = append(s.exits, result.Exit{Rank: r.id, Status: q.Status})
	return fmt.Errorf("%s %s", s.config.Program(r.id), q.Text)
}
