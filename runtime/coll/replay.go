package coll

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/internal/engine"
)

// recentCalls are a rank's last few short, flat collectives. One that comes again is recorded,
// and from then on replayed, which spares it the work of finding its rounds.
type recentCalls struct {
	calls  [8]*recentCall
	oldest int
}

type recentCall struct {
	plan    *Plan
	comm    *Comm
	inPlace bool
	state   callState

	recording engine.Recording
}

type callState uint8

const (
	seenOnce callState = iota
	recorded
	replaying
	tooLong // to be recorded
)

// recordable reports whether a plan is short and flat. The ranks of a run on sizes alone may
// be a million, and have no room for recordings.
func (p *Plan) recordable() bool {
	r := &p.request
	return p.whole() && !r.SizesOnly && !r.Unequal && r.Bytes <= engine.MaxRecordedBytes
}

// startReplay has an operation follow a recording, if it has one. On an idle rank it begins at once.
func (o *Operation) startReplay() error {
	r := o.comm.rank
	recent := r.recall(o)
	if recent == nil {
		return nil
	}
	o.extend().replayed = recent
	alone := r.active == nil && !r.engine.Recycling()
	recent.recording.Bind(o.In, o.Out)
	call := &recent.recording.Call
	call.Request, call.UserTag = o.request(0), o.userTag(0)
	call.Mode, call.Counted, call.Blocking = o.plan.mode, o.Counted, o.Blocking && alone
	if !alone {
		return nil
	}
	return o.replay()
}

// recall returns the recording that an operation can follow, or nil.
func (r *Rank) recall(o *Operation) *recentCall {
	if r.recent == nil {
		r.recent = new(recentCalls)
	}
	for _, c := range &r.recent.calls {
		if c == nil || c.plan != o.plan || c.comm != o.comm || c.inPlace != o.InPlace {
			continue
		}
		if c.state == seenOnce {
			c.record(o)
		}
		if c.state != recorded {
			return nil
		}
		c.state = replaying
		return c
	}
	r.recent.add(o)
	return nil
}

func (c *recentCall) record(o *Operation) {
	r := &o.comm.rank.engine
	o.describeWhole(&r.Workspace.Subcollective)
	c.state = tooLong
	if r.Record(&c.recording) {
		c.state = recorded
	}
}

func (rc *recentCalls) add(o *Operation) {
	c := rc.calls[rc.oldest]
	if c == nil || c.state == replaying {
		c = new(recentCall)
	}
	c.plan = o.plan
	c.comm = o.comm
	c.inPlace = o.InPlace
	c.state = seenOnce
	rc.calls[rc.oldest], rc.oldest = c, (rc.oldest+1)%len(rc.calls)
}

// replay is advance for an operation that follows a recording.
func (o *Operation) replay() error {
	if !o.task.Idle() {
		return nil
	}
	done, err := o.comm.rank.engine.Replay(&o.task.Task, &o.extra.replayed.recording)
	if err != nil {
		return o.explain(err)
	}
	if done {
		o.extra.replayed.state = recorded
		o.Arguments, o.extra.replayed = nil, nil
	}
	return nil
}

// SpinRecv is [host.SpinReceiver.SpinRecv] for a rank that has nothing else to do. It returns nil
// if the receive must be posted after all, or else a completion that is valid until the next call.
func (r *Rank) SpinRecv(tag, mask host.Tag, buf host.Buffer) *host.Completion {
	spinner, ok := r.engine.Endpoint.(host.SpinReceiver)
	c := &r.engine.Workspace.Completion
	if ok && r.active == nil && !r.sharing && spinner.SpinRecv(tag, mask, buf, c) {
		return c
	}
	return nil
}
