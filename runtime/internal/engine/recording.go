package engine

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// The limits of a recording. Beyond them, working the rounds out is a small part of a call.
const (
	maxRecordedSteps = 64
	MaxRecordedBytes = 4 << 10
)

// Recording is the rounds of a short subcollective on the message engine, with its peers worked out,
// for a rank that makes the same call again. A replay posts and charges just what the engine
// would, so it changes no virtual time. One task replays it at a time.
type Recording struct {
	// Call is set before each replay.
	Call ReplayedCall

	steps            []recordedStep
	in, out, scratch host.Buffer
	context          uint32
	reducer          *datatype.Reducer
	spinner          host.SpinReceiver // nil if the endpoint is none
}

// ReplayedCall is what differs from one replay to the next. The fields are those of [Subcollective].
type ReplayedCall struct {
	Request host.RequestID
	UserTag uint32
	Mode    host.SendMode
	Counted bool
	// Blocking says that the rank has nothing to do until the call ends.
	Blocking bool
}

type recordedStep struct {
	schedule.Step // whose Peer is a world rank

	data, left, right []byte // its regions, in the buffers last bound
	opensRound        bool
	// awaited marks the only receive of a round, if no more than one send follows it.
	awaited, beforeSend bool
	// blocking is [host.Blocking] or 0.
	blocking host.SendMode
}

// Record records the subcollective in the workspace, and reports false if it does not fit.
func (r *Rank) Record(rec *Recording) bool {
	s, round := &r.Workspace.Subcollective, &r.Workspace.round
	*rec = Recording{steps: rec.steps[:0], context: s.Tag.Context, reducer: s.Reducer}
	rec.spinner, _ = r.Endpoint.(host.SpinReceiver)
	for i := range maxRecordedSteps {
		round.Reset()
		if !s.Algorithm.Round(&s.Call, i, round) {
			if s.Algorithm.Scratch != nil {
				rec.scratch = host.Bytes(make([]byte, s.Algorithm.Scratch(&s.Call)))
			}
			rec.bind(s.In, s.Out)
			return true
		}
		if len(rec.steps)+len(round.Steps) > maxRecordedSteps || !rec.addRound(s, round.Steps) {
			return false
		}
	}
	return false
}

func (rec *Recording) addRound(s *Subcollective, steps []schedule.Step) bool {
	first, receives, lastReceive := len(rec.steps), 0, 0
	for _, step := range steps {
		switch {
		case step.Kind >= schedule.CopyStep:
			if step.Data.Len == 0 || s.copiesOntoItself(&step) {
				continue
			}
		case uint(step.Peer) >= uint(s.Call.Size), s.Piece > 0 && step.Data.Len > s.Piece:
			return false
		default:
			step.Peer = s.world(step.Peer)
		}
		if step.Kind == schedule.RecvStep {
			receives, lastReceive = receives+1, len(rec.steps)
		}
		rec.steps = append(rec.steps, recordedStep{Step: step, opensRound: len(rec.steps) == first})
	}
	if last := len(steps) - 1; last >= 0 && isSend(steps[last]) && s.blocks(steps, &steps[last]) {
		rec.steps[len(rec.steps)-1].blocking = host.Blocking
	}
	if receives == 1 && rec.spinner != nil {
		receive, after := &rec.steps[lastReceive], rec.steps[lastReceive+1:]
		receive.beforeSend = len(after) == 1 && isSend(after[0].Step)
		receive.awaited = receive.beforeSend || len(after) == 0
	}
	return true
}

// Bind gives the next replay its buffers.
func (rec *Recording) Bind(in, out host.Buffer) {
	if in != rec.in || out != rec.out {
		rec.bind(in, out)
	}
}

func (rec *Recording) bind(in, out host.Buffer) {
	rec.in, rec.out = in, out
	spaces := [...][]byte{schedule.In: in.Bytes(), schedule.Out: out.Bytes(), schedule.Scratch: rec.scratch.Bytes()}
	memory := func(region schedule.Region) []byte {
		if region.Len == 0 {
			return nil
		}
		return spaces[region.Space][region.Off:][:region.Len]
	}
	for i := range rec.steps {
		step := &rec.steps[i]
		step.data = memory(step.Data)
		step.left = memory(step.Left)
		step.right = memory(step.Right)
	}
}

// Replay is [Rank.Advance] for a task that follows a recording. The task's round counts steps.
func (r *Rank) Replay(t *Task, rec *Recording) (done bool, err error) {
	if t.round == 0 && rec.scratch.Len() > 0 {
		r.Host.Charge(host.Scratch, host.NoPeer, rec.scratch.Len())
	} else if t.round > 0 && t.Idle() {
		r.Host.Charge(host.Round, host.NoPeer, 0)
	}
	for ; int(t.round) < len(rec.steps) && err == nil; t.round++ {
		step := &rec.steps[t.round]
		if step.opensRound && t.pending > 0 {
			return false, nil
		}
		switch step.Kind {
		case schedule.CopyStep:
			copy(step.data, step.left)
			r.Host.Charge(host.Copy, host.NoPeer, step.Data.Len)
		case schedule.ReduceStep:
			rec.reducer.Fold(step.data, step.left, step.right)
			r.Host.Charge(host.Reduce, host.NoPeer, step.Data.Len)
		case schedule.RecvStep:
			err = r.replayReceive(t, rec, step)
		case schedule.SendStep, schedule.SyncSendStep:
			err = r.replaySend(t, rec, step)
		}
	}
	return err == nil && t.Idle(), err
}

func (r *Rank) replaySend(t *Task, rec *Recording, step *recordedStep) error {
	call := &rec.Call
	if call.Counted {
		r.Workspace.Count(int(r.ID), step.Peer, step.Data.Len, false)
	}
	mode := call.Mode | step.blocking
	if step.Kind == schedule.SyncSendStep {
		mode = host.Synchronous
	}
	tag := host.Tag{User: call.UserTag, Source: uint32(r.ID), Context: rec.context}
	done, err := r.Endpoint.Send(call.Request, step.Peer, tag, host.Bytes(step.data), mode)
	if !done {
		t.pending++
	}
	return err
}

// replayReceive spins for a message if the rank has nothing else to wait for. On an idle endpoint
// a receive finds nothing and takes no time, so the send that the peer waits for may go first.
func (r *Rank) replayReceive(t *Task, rec *Recording, step *recordedStep) error {
	spins := step.awaited && rec.Call.Blocking && rec.spinner.Idle()
	if spins && step.beforeSend {
		t.round++
		if err := r.replaySend(t, rec, &rec.steps[t.round]); err != nil {
			return err
		}
	}
	tag := host.Tag{User: rec.Call.UserTag, Source: uint32(step.Peer), Context: rec.context}
	buf, c := host.Bytes(step.data), &r.Workspace.Completion
	if spins && rec.spinner.SpinRecv(tag, anySignature(), buf, c) {
		if t.Idle() {
			r.Host.Charge(host.Round, host.NoPeer, 0)
		}
		return signatureIn(rec.context).check(c)
	}
	t.pending++
	return r.Endpoint.Recv(rec.Call.Request|receiving, tag, anySignature(), buf)
}
