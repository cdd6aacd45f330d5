package coll

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/internal/engine"
)

// Dedicate suits a rank to a process and a desk of its own. It keeps the rounds of its last
// few short, flat collectives, so that a call with the same buffers need not work them out
// again, and it looks briefly for a message that is due before it posts a receive.
func (r *Rank) Dedicate() {
	r.repeats = new(repeats)
	r.engine.Desk.Catcher, _ = r.engine.Endpoint.(host.Catcher)
}

// Catch is [host.Catcher.Catch] for a rank that has nothing else to do. It returns nil if the
// receive must be posted after all, or else a completion that is valid until the next call.
func (r *Rank) Catch(tag, mask host.Tag, buf host.Buffer) *host.Completion {
	if d := r.engine.Desk; d.Catcher != nil && r.active == nil && !r.sharing && d.Catcher.Catch(tag, mask, buf, &d.Completion) {
		return &d.Completion
	}
	return nil
}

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
	done, err := r.Play(&o.task.Task, &o.repeat.tape, host.RequestID(o.id)<<requestShift, o.sequence<<segmentBits, o.mode, o.counted)
	if done {
		o.active, o.repeat.playing = false, false
	}
	if err != nil {
		return o.explain(err)
	}
	return nil
}
