package coll

import (
	"errors"
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/schedule"
)

const (
	// A tag has room for this many bits of a segment's number, and the sequence number above.
	segmentBits = 10
	maxDepth    = 1 << 8
	// A request's id is the operation's, its slot in the window, and the engine's bit.
	requestShift = 9
)

// Operation is one rank's state in one collective. The zero value is ready to be
// started, and so is one that is done.
type Operation struct {
	task       task // unless there are segments
	comm       *Comm
	plan       *Plan
	next       *Operation
	*Arguments // nil once it is done
	extra      *extra

	sequence, id uint32
}

type task struct {
	engine.Task

	stage uint8 // its place in the pipeline: which of the rank's subcollectives it is in
}

// extra is what only some operations need.
type extra struct {
	replayed    *recentCall   // if it follows a recording
	temporaries []host.Buffer // by slot
	window      []task        // segment s is in slot s modulo its length
	oldest      int64         // the first segment that is not done
}

// Arguments are one rank's buffers for a collective, laid out as [schedule.Op] says.
// They are borrowed until it is done, and so is the struct, which ranks that have only sizes may share.
type Arguments struct {
	In, Out             host.Buffer
	InBlocks, OutBlocks *schedule.Blocks
	// InPlace is [schedule.Call.InPlace].
	InPlace bool
	// Counted has the operation's messages counted on the [Workspace].
	Counted bool
	// Blocking says that the rank has nothing else to do until it is done.
	Blocking bool
}

// Start begins a collective, which [Rank.Step] then runs unless it is done at once. All ranks
// start those of a communicator in the same order.
func (c *Comm) Start(o *Operation, p *Plan, a *Arguments) error {
	r := c.rank
	c.sequence++
	r.started++
	o.task = task{}
	o.comm = c
	o.plan = p
	o.next = nil
	o.Arguments = a
	o.sequence, o.id = c.sequence, r.started
	if p.segments > 1 {
		m := o.extend()
		_, depth := p.Segments()
		m.oldest = 0
		m.window = slices.Grow(m.window[:0], int(depth))[:depth]
		clear(m.window)
	}
	r.engine.Host.Charge(host.Call, host.NoPeer, a.In.Len()+a.Out.Len())
	if p.recordable() {
		if err := o.startReplay(); err != nil || o.Done() {
			return err
		}
	}
	last := &r.active
	for *last != nil {
		last = &(*last).next
	}
	*last, r.fresh = o, true
	return nil
}

// request returns the id of the sends and receives of a slot in the window.
func (o *Operation) request(slot int) host.RequestID {
	return host.RequestID(o.id)<<requestShift | host.RequestID(slot)<<1
}

func (o *Operation) userTag(segment int64) uint32 {
	return o.sequence<<segmentBits | uint32(segment)%(1<<segmentBits)
}

// Done reports whether the operation has ended.
func (o *Operation) Done() bool { return o.Arguments == nil }

func (o *Operation) extend() *extra {
	if o.extra == nil {
		o.extra = new(extra)
	}
	return o.extra
}

// temporary returns a slot's buffer for what the rank holds between levels.
func (o *Operation) temporary(slot int, size int64) host.Buffer {
	if o.plan.request.SizesOnly && size < 1<<20 {
		return host.Sized(size) // too small to cost anything, so not worth a record
	}
	m := o.extend()
	for len(m.temporaries) <= slot {
		m.temporaries = append(m.temporaries, host.Buffer{})
	}
	if m.temporaries[slot].Len() < size {
		m.temporaries[slot] = o.comm.rank.engine.Borrow(size, o.plan.request.SizesOnly)
	}
	return m.temporaries[slot]
}

// finished marks a task that has no stage left.
const finished = ^uint8(0)

// advance runs all that can run.
func (o *Operation) advance() error {
	if o.extra != nil && o.extra.replayed != nil {
		return o.replay()
	}
	if o.plan.whole() {
		return o.runWhole()
	}
	if o.plan.segments == 1 {
		err := o.run(&o.task, 0, 0, finished)
		if o.task.stage == finished {
			o.end()
		}
		return err
	}
	m := o.extra
	depth, ahead := int64(len(m.window)), finished
	for segment := m.oldest; segment < min(m.oldest+depth, o.plan.segments); segment++ {
		t := &m.window[segment%depth]
		if err := o.run(t, segment, int(segment%depth), ahead); err != nil {
			return err
		}
		ahead = min(ahead, t.stage)
		if t.stage == finished && segment == m.oldest {
			*t = task{}
			m.oldest++
		}
	}
	if m.oldest == o.plan.segments {
		o.end()
	}
	return nil
}

// whole reports whether the plan is a single stage of messages.
func (p *Plan) whole() bool { return p.layers == nil && p.segments == 1 }

// runWhole is the short way through run.
func (o *Operation) runWhole() error {
	r := &o.comm.rank.engine
	if !o.task.Idle() {
		return nil
	}
	o.describeWhole(&r.Workspace.Subcollective)
	done, err := r.Advance(&o.task.Task)
	if done {
		o.Arguments = nil
	}
	return err
}

// run takes one segment through its stages. In shared memory it stays behind the
// stage that an earlier segment has reached, as a ring serves one at a time.
func (o *Operation) run(t *task, segment int64, slot int, ahead uint8) error {
	r := &o.comm.rank.engine
	if t.stage == finished || !r.Ready(&t.Task) {
		return nil
	}
	for ; o.describe(t, segment, slot); t.stage++ {
		if r.Workspace.Subcollective.Ring != nil && t.stage >= ahead {
			return nil
		}
		done, err := o.plan.advance(r, &t.Task)
		if err != nil {
			return o.explain(err)
		}
		if !done {
			return nil
		}
	}
	t.stage = finished
	return nil
}

func (o *Operation) end() {
	o.Arguments = nil
	if m := o.extra; m != nil {
		for _, b := range m.temporaries {
			o.comm.rank.engine.Workspace.Return(b)
		}
		m.temporaries, m.window = m.temporaries[:0], m.window[:0]
	}
}

// complete takes note of a send or receive, and reports whether it was its round's last.
func (o *Operation) complete(c *host.Completion) (last bool, err error) {
	t := &o.task
	if o.plan.segments > 1 {
		t = &o.extra.window[c.ID>>1%maxDepth]
	}
	if err := t.Complete(c, o.plan.signature); err != nil {
		return false, o.explain(err)
	}
	return t.Idle(), nil
}

func (o *Operation) explain(err error) error {
	if d, ok := errors.AsType[*engine.Disagreement](err); ok {
		me := o.comm.rank.engine.ID
		return fmt.Errorf("ranks %d and %d disagree on collective %d: rank %d called %s, and %w", me, d.Peer, o.sequence, me, o.plan, d)
	}
	return err
}
