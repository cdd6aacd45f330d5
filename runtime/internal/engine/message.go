package engine

import (
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/runtime/schedule"
)

// receiving is the bit of a request's id that tells a receive from a send.
const receiving host.RequestID = 1

// exchange is the message engine: it starts rounds until one has to be waited for.
func (r *Rank) exchange(t *Task, s *Subcollective) (bool, error) {
	if t.round == 0 {
		r.fitScratch(t, s)
	} else if t.Idle() {
		r.Host.Charge(host.Round, host.NoPeer, 0)
	}
	round := &r.Workspace.round
	for t.pending == 0 {
		round.Reset()
		if !s.Algorithm.Round(&s.Call, int(t.round), round) {
			return true, nil
		}
		t.round++
		for i, steps := 0, round.Steps; i < len(steps); i++ {
			step := &steps[i]
			if step.Kind >= schedule.CopyStep {
				r.compute(t, s, step)
			} else if err := r.post(t, s, step); err != nil {
				return false, err
			}
		}
	}
	return false, nil
}

// post starts a send or a receive.
func (r *Rank) post(t *Task, s *Subcollective, step *schedule.Step) error {
	if uint(step.Peer) >= uint(s.Call.Size) {
		return badPeer(s, step.Peer)
	}
	if s.Piece > 0 && step.Data.Len > s.Piece {
		return r.postPieces(t, s, *step)
	}
	peer, buf := s.world(step.Peer), host.Sized(step.Data.Len)
	if !s.SizesOnly {
		buf = t.buffer(s, &step.Data)
	}
	if step.Kind == schedule.RecvStep {
		tag := s.Tag
		tag.Source = uint32(peer)
		t.pending++
		return r.Endpoint.Recv(s.Request|receiving, tag, anySignature(), buf)
	}
	if s.Counted {
		r.Workspace.Count(int(r.ID), peer, buf.Len(), false)
	}
	mode := s.Mode
	if step.Kind == schedule.SyncSendStep {
		mode = host.Synchronous
	} else if s.blocks(r.Workspace.round.Steps, step) {
		mode |= host.Blocking
	}
	done, err := r.Endpoint.Send(s.Request, peer, s.Tag, buf, mode)
	if !done {
		t.pending++
	}
	return err
}

// blocks reports whether a send is one that MPI libraries make by a blocking call: the last
// step of a round that has no other. For a short message it makes no difference.
func (s *Subcollective) blocks(steps []schedule.Step, send *schedule.Step) bool {
	if send.Data.Len <= messaging.LeastPiece {
		return false
	}
	last := len(steps) - 1
	return send == &steps[last] && !s.Algorithm.Nonblocking && !slices.ContainsFunc(steps[:last], isSend)
}

func (r *Rank) postPieces(t *Task, s *Subcollective, step schedule.Step) error {
	whole := step.Data
	for at := int64(0); at < whole.Len; at += s.Piece {
		step.Data = whole.Slice(at, min(s.Piece, whole.Len-at))
		if err := r.post(t, s, &step); err != nil {
			return err
		}
	}
	return nil
}

// Complete takes note of one of the task's sends or receives.
func (t *Task) Complete(c *host.Completion, mine Signature) error {
	t.pending--
	if c.ID&receiving == 0 {
		return nil
	}
	return mine.check(c)
}
