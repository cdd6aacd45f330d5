package engine

import (
	"encoding/binary"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/shm"
	"github.com/simrun/simrun/runtime/schedule"
)

// part is how far a ring has come in a round.
type part uint8

const (
	sending part = iota
	collecting
	reclaiming // the buffer that it lent for a single copy
)

func isSend(step schedule.Step) bool { return step.Kind < schedule.RecvStep }

// rounds runs one fragment of a message of total bytes. A round's steps are not kept
// while it waits: the algorithm gives them again.
func (g *Ring) rounds(r *Rank, t *Task, s *Subcollective, total int64, singleCopy bool) (bool, error) {
	round := &r.Workspace.round
	for ; ; t.round++ {
		round.Reset()
		if !s.Algorithm.Round(&s.Call, int(t.round), round) {
			return true, nil
		}
		steps := round.Steps
		if g.part == sending {
			g.enter(r, round.Phase*g.width(s, total, singleCopy))
			if slices.ContainsFunc(steps, isSend) && !g.await(r, forBank) {
				return false, nil
			}
			if err := g.begin(r, t, s, steps, total, singleCopy); err != nil {
				return false, err
			}
			g.part = collecting
			g.expect(steps, forData)
		}
		if g.part == collecting {
			for step := range g.arrivals(r, steps, forData) {
				if err := g.collect(r, t, s, step, total, singleCopy); err != nil {
					return false, err
				}
			}
			if g.missing > 0 {
				return false, nil
			}
		}
		if singleCopy && !s.Algorithm.Slices && slices.ContainsFunc(steps, isSend) && !g.handBack(r, steps) {
			return false, nil
		}
		g.part = sending
	}
}

// enter gives up the tickets before the given one, counted from the first of the fragment.
func (g *Ring) enter(r *Rank, phase int) {
	if phase > int(g.phase) {
		g.release(r, g.ticket+uint64(phase)-uint64(g.phase))
		g.phase = uint16(phase)
	}
}

// begin runs all of a round that needs no waiting. However many ranks it sends to,
// the data is published once.
func (g *Ring) begin(r *Rank, t *Task, s *Subcollective, steps []schedule.Step, total int64, singleCopy bool) error {
	published := false
	for i := range steps {
		step := &steps[i]
		switch {
		case step.Kind >= schedule.CopyStep:
			r.compute(t, s, step)
		case uint(step.Peer) >= uint(s.Call.Size):
			return badPeer(s, step.Peer)
		case isSend(*step):
			peer := int(g.Ranks[step.Peer])
			if s.Counted && g.fragment() == 0 {
				bytes := step.Data.Len
				if bytes > 0 && !s.Algorithm.Slices {
					bytes = total
				}
				r.Workspace.Count(int(r.ID), peer, bytes, true)
			}
			if !published {
				g.share(r, steps[i:])
			}
			switch {
			case published:
			case s.Algorithm.Slices:
				g.publishSlices(r, t, s, steps[i:], total, singleCopy)
			case singleCopy:
				g.announce(r, s, peer, g.lend(r, t.buffer(s, &step.Data)))
			default:
				g.publish(r, s, peer, t.buffer(s, &step.Data))
			}
			published = true
		}
	}
	return nil
}

// share tells the host who reads the flag of a round that sends to several.
func (g *Ring) share(r *Rank, steps []schedule.Step) {
	if !slices.ContainsFunc(steps[1:], isSend) {
		return
	}
	for i := range steps {
		// A peer that is no member is reported when its step is reached.
		if step := &steps[i]; isSend(*step) && uint(step.Peer) < uint(len(g.Ranks)) {
			common := int64(0)
			if step.Data == steps[0].Data {
				common = step.Data.Len
			}
			r.Host.Charge(host.Share, int(g.Ranks[step.Peer]), common)
		}
	}
}

// announce publishes where a single copy is to read from.
func (g *Ring) announce(r *Rank, s *Subcollective, peer int, from shm.Remote) {
	g.publish(r, s, peer, host.Bytes(binary.NativeEndian.AppendUint64(r.Workspace.word[:0], uint64(from))))
}

func (g *Ring) publish(r *Rank, s *Subcollective, peer int, buf host.Buffer) {
	if buf.Len() > 0 {
		r.Memory.Write(g.data(g.me, buf.Len()), buf)
		r.Memory.Fence()
	}
	g.raise(r, s, peer, buf.Len())
}

// raise raises the rank's flag, once it has written so many bytes.
func (g *Ring) raise(r *Rank, s *Subcollective, peer int, written int64) {
	r.Host.Charge(host.Publish, peer, written)
	r.Memory.Store(g.published(g.me), g.stamp(g.ticket+1)|uint64(s.Signature))
}

func (g *Ring) collect(r *Rank, t *Task, s *Subcollective, step *schedule.Step, total int64, singleCopy bool) error {
	member, buf := uint16(step.Peer), t.buffer(s, &step.Data)
	peer := int(g.Ranks[member])
	if theirs := Signature(g.held % (1 << signatureBits)); theirs != s.Signature {
		return s.Signature.differ(theirs, peer)
	}
	if !singleCopy {
		written := buf.Len()
		if s.Algorithm.Slices {
			written = total
		}
		work := host.Collect
		if buf.Len() > 0 {
			from := g.data(member, written)
			r.Memory.Read(buf, from.Plus(step.At))
			if from.Segment == PayloadSegment {
				work = host.CollectApart
			}
		}
		r.Host.Charge(work, peer, buf.Len())
		return nil
	}
	g.owing = !s.Algorithm.Slices
	word := r.Workspace.word[:]
	r.Memory.Read(host.Bytes(word), g.data(member, int64(len(word))))
	r.Host.Charge(host.CollectApart, peer, int64(len(word)))
	r.Host.Charge(host.FetchPublished, peer, buf.Len())
	return r.Memory.Fetch(buf, peer, shm.Remote(binary.NativeEndian.Uint64(word))+shm.Remote(step.At))
}

// acknowledge tells the senders of a single copy that their buffers have been read.
func (g *Ring) acknowledge(r *Rank) {
	if g.owing {
		g.owing = false
		r.Host.Charge(host.Publish, int(g.Ranks[g.peer]), 0)
		r.Memory.Store(g.consumed(g.me), g.stamp(g.ticket+1))
	}
}

// lend exposes a buffer until withdrawLoans.
func (g *Ring) lend(r *Rank, buf host.Buffer) shm.Remote {
	long, remote := g.extend(), r.Memory.Expose(buf)
	long.loans = append(long.loans, remote)
	return remote
}

func (g *Ring) withdrawLoans(r *Rank) {
	for _, loan := range g.long.loans {
		r.Memory.Withdraw(loan)
	}
	g.long.loans = g.long.loans[:0]
}

// handBack waits until the readers of a single copy have done with the rank's buffer.
func (g *Ring) handBack(r *Rank, steps []schedule.Step) bool {
	if g.part != reclaiming {
		g.acknowledge(r)
		g.part = reclaiming
		g.expect(steps, forReader)
	}
	for step := range g.arrivals(r, steps, forReader) {
		r.Host.Charge(host.Collect, int(g.Ranks[step.Peer]), 0)
	}
	if g.missing > 0 {
		return false
	}
	g.withdrawLoans(r)
	return true
}
