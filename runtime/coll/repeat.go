package coll

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/internal/engine"
)

// RememberCalls makes the rank keep the rounds of its last few short, flat collectives,
// so that a call with the same buffers need not work them out again. It takes some KiB,
// which suits a rank that has a process to itself.
func (r *Rank) RememberCalls() { r.repeats = new(repeats) }

type repeats struct {
	calls  [4]repeat
	oldest int
}

// repeat is a call that has been made before.
type repeat struct {
	plan    *Plan
	comm    *Comm
	in, out host.Buffer
	inPlace bool

	tried, recorded, playing bool
	tape                     engine.Tape
}

// find returns the tape of an operation that has just started, or nil. A call is recorded
// the second time that it is seen.
func (rs *repeats) find(o *Operation) *repeat {
	p := o.plan
	if p.layers != nil || p.segments > 1 || p.request.SizesOnly || max(o.in.Len(), o.out.Len()) > engine.MaxTapeBytes {
		return nil
	}
	for i := range rs.calls {
		c := &rs.calls[i]
		if c.plan != p || c.comm != o.comm || c.in != o.in || c.out != o.out || c.inPlace != o.inPlace {
			continue
		}
		if !c.tried {
			c.tried, c.recorded = true, o.describe(&o.task, 0, 0) && o.comm.rank.engine.Record(&c.tape)
		}
		if !c.recorded || c.playing {
			return nil
		}
		c.playing = true
		return c
	}
	if c := &rs.calls[rs.oldest]; !c.playing {
		*c = repeat{plan: p, comm: o.comm, in: o.in, out: o.out, inPlace: o.inPlace, tape: c.tape}
	}
	rs.oldest = (rs.oldest + 1) % len(rs.calls)
	return nil
}

// play is advance for an operation on a tape.
func (o *Operation) play() error {
	r := &o.comm.rank.engine
	if !o.task.Idle() {
		return nil
	}
	done, err := r.Play(&o.task.Task, &o.repeat.tape, host.RequestID(o.id)<<requestShift, o.sequence<<segmentBits, o.counted)
	if done {
		o.active, o.repeat.playing = false, false
	}
	return err
}
