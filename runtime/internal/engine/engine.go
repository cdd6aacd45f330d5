// Package engine runs the rounds of one algorithm in one group: over tagged
// messages, or over flags and banked buffers in shared memory.
package engine

import (
	"fmt"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// Rank is what the engines need of one rank.
type Rank struct {
	Host     host.Host
	Endpoint host.Endpoint
	// Memory is nil if the rank shares none.
	Memory    shm.Memory
	Workspace *Workspace
	ID        int32

	released  bool  // a bank, since its barrier was last advanced
	recycling *Ring // those with a bank's barrier under way
}

// Workspace is the scratch state of one thread. The ranks that it runs use it in turn,
// and leave nothing on it, which keeps each of them small.
type Workspace struct {
	Subcollective Subcollective
	// Completion is room for what the endpoint reports.
	Completion host.Completion
	// Sent, if set, hears of each counted message. Ranks are world ranks.
	Sent func(from, to int, bytes int64, published bool)
	// Messages is how many there have been.
	Messages int64

	round  schedule.Round
	spares spares
	word   [8]byte
}

// Count records a message.
func (d *Workspace) Count(from, to int, bytes int64, published bool) {
	d.Messages++
	if d.Sent != nil {
		d.Sent(from, to, bytes, published)
	}
}

// Subcollective is one algorithm run in one group. It is described afresh each time that
// its task can go on, and must be the same each time.
type Subcollective struct {
	Algorithm *schedule.Algorithm
	Call      schedule.Call
	// Template, if set, is the call that Call copies but for the rank's own part.
	Template *schedule.Call
	// Members maps the call's ranks to the communicator's, and Ranks those to the
	// world's. Nil maps each to itself.
	Members, Ranks []int32
	In, Out        host.Buffer
	Reducer        *datatype.Reducer
	// Piece, unless 0, is the longest message; longer steps are cut.
	Piece int64
	// Ring, if set, runs the subcollective in shared memory.
	Ring *Ring

	// Request names the subcollective's sends and receives. Its lowest bit must be clear.
	Request host.RequestID
	// Tag is that of the rank's own messages; its context holds Signature.
	Tag       host.Tag
	Signature Signature
	// Aliased says that In is the start of Out, or Out the start of In.
	Aliased   bool
	SizesOnly bool
	// SkipLaps lets a ring skip the rest of a long message, whose laps are all alike.
	SkipLaps bool
	Counted  bool
	// Mode is that of the sends that need not be synchronous.
	Mode host.SendMode
}

func (s *Subcollective) world(peer int) int {
	if s.Members != nil {
		peer = int(s.Members[peer])
	}
	if s.Ranks != nil {
		peer = int(s.Ranks[peer])
	}
	return peer
}

// GroupPeer returns the world rank of another of the Members, if the subcollective is that rank's.
func (s *Subcollective) GroupPeer(rank int) (peer int, ok bool) {
	if len(s.Members) < 2 || int(s.Tag.Source) != rank {
		return 0, false
	}
	peer = s.world(0)
	if peer == rank {
		peer = s.world(1)
	}
	return peer, true
}

// Task is how far a rank has come in a subcollective. The zero Task is at the start.
type Task struct {
	scratch host.Buffer
	ring    *Ring // on which it waits
	round   int32
	pending int32 // sends and receives
}

// Idle reports whether the task has no send or receive under way.
func (t *Task) Idle() bool { return t.pending == 0 }

// Ready reports whether Advance may get further.
func (r *Rank) Ready(t *Task) bool {
	return t.Idle() && (t.ring == nil || t.ring.ready(r))
}

// Advance runs the subcollective in the workspace as far as it can go. When it is done, the task
// is at the start again.
func (r *Rank) Advance(t *Task) (done bool, err error) {
	s := &r.Workspace.Subcollective
	if s.Ring != nil {
		done, err = s.Ring.advance(r, t, s)
	} else {
		done, err = r.exchange(t, s)
	}
	if done {
		r.Workspace.Return(t.scratch)
		*t = Task{}
	}
	return done, err
}

// fitScratch makes the task's scratch space large enough for the subcollective's call.
func (r *Rank) fitScratch(t *Task, s *Subcollective) {
	if s.Algorithm.Scratch == nil {
		return
	}
	if size := s.Algorithm.Scratch(&s.Call); size > t.scratch.Len() {
		r.Workspace.Return(t.scratch)
		t.scratch = r.Borrow(size, s.SizesOnly)
		if s.Call.Bytes > MaxRecordedBytes && size >= 2*s.Call.Bytes && s.Algorithm.Op.Reduces() && !s.Algorithm.Op.Blockwise() {
			r.Host.Charge(host.Trimmed, host.NoPeer, size)
		}
	}
}

func (t *Task) buffer(s *Subcollective, region *schedule.Region) host.Buffer {
	if s.SizesOnly || region.Len == 0 {
		return host.Sized(region.Len)
	}
	return t.memory(s, region)
}

func (t *Task) memory(s *Subcollective, region *schedule.Region) host.Buffer {
	space := t.scratch
	switch region.Space {
	case schedule.In:
		space = s.In
	case schedule.Out:
		space = s.Out
	case schedule.Scratch:
	}
	return space.Slice(region.Off, region.Len)
}

// compute runs a copy or a reduction.
func (r *Rank) compute(t *Task, s *Subcollective, step *schedule.Step) {
	if step.Data.Len == 0 {
		return
	}
	if step.Kind == schedule.ReduceStep {
		if !s.SizesOnly {
			s.Reducer.Fold(t.memory(s, &step.Data).Bytes(), t.memory(s, &step.Left).Bytes(), t.memory(s, &step.Right).Bytes())
		}
		r.Host.Charge(host.Reduce, host.NoPeer, step.Data.Len)
		return
	}
	if s.copiesOntoItself(step) {
		return
	}
	if !s.SizesOnly {
		t.memory(s, &step.Data).CopyFrom(t.memory(s, &step.Left))
	}
	r.Host.Charge(host.Copy, host.NoPeer, step.Data.Len)
}

func (s *Subcollective) copiesOntoItself(step *schedule.Step) bool {
	return s.Aliased && step.Kind == schedule.CopyStep && step.Data.Off == step.Left.Off && max(step.Data.Space, step.Left.Space) != schedule.Scratch
}

func badPeer(s *Subcollective, peer int) error {
	return fmt.Errorf("%s algorithm %s has rank %d of %d talk to rank %d", s.Algorithm.Op, s.Algorithm.Name, s.Call.Rank, s.Call.Size, peer)
}
