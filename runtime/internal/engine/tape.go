package engine

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// The limits of a tape. Beyond them, working the rounds out is a small part of a call.
const (
	maxTapeSteps = 64
	MaxTapeBytes = 16 << 10
)

// Tape is the rounds of a short stage on the message engine, with its peers and buffers
// worked out, for a rank that makes the same call again. One task plays it at a time.
type Tape struct {
	cues    []cue
	context uint32
	reducer *datatype.Reducer
}

type cue struct {
	kind        schedule.Kind
	mode        host.SendMode
	opensRound  bool
	awaited     bool // a receive after which its round has nothing to send
	peer        int
	data        host.Buffer
	left, right []byte
}

// Record puts the stage on the desk on a tape, and reports false if it does not fit.
func (r *Rank) Record(tape *Tape) bool {
	s, round := &r.Desk.Stage, &r.Desk.round
	*tape = Tape{cues: tape.cues[:0], context: s.Tag.Context, reducer: s.Reducer}
	var t Task
	if s.Algorithm.Scratch != nil {
		t.scratch = host.Bytes(make([]byte, s.Algorithm.Scratch(&s.Call)))
	}
	for i := 0; i <= maxTapeSteps; i++ {
		if round.Reset(); !s.Algorithm.Round(&s.Call, i, round) {
			return true
		}
		first := len(tape.cues)
		if first+len(round.Steps) > maxTapeSteps {
			return false
		}
		for j := range round.Steps {
			if !tape.add(&t, s, &round.Steps[j], first) {
				return false
			}
		}
		if first < len(tape.cues) {
			tape.cues[first].opensRound = true
		}
		for j := len(tape.cues) - 1; j >= first && tape.cues[j].kind >= schedule.RecvStep; j-- {
			tape.cues[j].awaited = true
		}
	}
	return false
}

// add appends a step to the round that starts at the cue first.
func (tape *Tape) add(t *Task, s *Stage, step *schedule.Step, first int) bool {
	c, at := cue{kind: step.Kind, data: t.buffer(s, &step.Data)}, len(tape.cues)
	switch {
	case step.Kind >= schedule.CopyStep:
		if step.Data.Len == 0 || s.copiesOntoItself(step) {
			return true
		}
		c.left, c.right = t.buffer(s, &step.Left).Bytes(), t.buffer(s, &step.Right).Bytes()
	case uint(step.Peer) >= uint(s.Call.Size), s.Piece > 0 && step.Data.Len > s.Piece:
		return false
	default:
		if c.peer = s.world(step.Peer); step.Kind == schedule.SyncSendStep {
			c.mode = host.Synchronous
		}
		// A peer waits for a send and nobody for a receive, and the two share no memory.
		for step.Kind != schedule.RecvStep && at > first && tape.cues[at-1].kind == schedule.RecvStep {
			at--
		}
	}
	tape.cues = slices.Insert(tape.cues, at, c)
	return true
}

// Play is [Rank.Advance] for a task on a tape. The arguments are what differs from call to
// call: the stage's Request, its Tag's User, Mode and Counted.
func (r *Rank) Play(t *Task, tape *Tape, request host.RequestID, user uint32, mode host.SendMode, counted bool) (done bool, err error) {
	for ; int(t.round) < len(tape.cues); t.round++ {
		c := &tape.cues[t.round]
		if c.opensRound && t.pending > 0 {
			return false, nil
		}
		switch c.kind {
		case schedule.CopyStep:
			r.Host.Charge(host.Copy, host.NoPeer, int64(copy(c.data.Bytes(), c.left)))
		case schedule.ReduceStep:
			tape.reducer.Fold(c.data.Bytes(), c.left, c.right)
			r.Host.Charge(host.Reduce, host.NoPeer, c.data.Len())
		case schedule.RecvStep:
			tag, mask := host.Tag{User: user, Source: uint32(c.peer), Context: tape.context}, host.Exact()
			mask.Context = 1<<SignatureShift - 1
			if d := r.Desk; c.awaited && d.Catcher != nil && d.Catcher.Catch(tag, mask, c.data, &d.Completion) {
				err = signatureIn(tape.context).check(&d.Completion)
			} else {
				t.pending++
				err = r.Endpoint.Recv(request|receiving, tag, mask, c.data)
			}
		default:
			if counted {
				r.Desk.Count(int(r.ID), c.peer, c.data.Len(), false)
			}
			if done, err = r.Endpoint.Send(request, c.peer, host.Tag{User: user, Source: uint32(r.ID), Context: tape.context}, c.data, cmp.Or(c.mode, mode)); !done {
				t.pending++
			}
		}
		if err != nil {
			return false, err
		}
	}
	return t.Idle(), nil
}
