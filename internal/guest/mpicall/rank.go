//go:build linux

package mpicall

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/sim"
)

// rank is one process on its core.
type rank struct {
	*coll.Rank
	process
	transfers
	rounds rounds

	server *Server
	id     int
	host   *hostemu.Host

	state state
	// due is when the kernel is next to attend to the rank, unless it waits for others.
	due   sim.Time
	pause wire.Pause
	// replies are to the calls of its last batch.
	replies      []byte
	leaveBarrier func()
	// inMPI is true from MPI_Init to the end of the process, and finalized once MPI_Finalize has returned.
	inMPI, finalized bool
}

type state uint8

const (
	running state = iota
	paused
	fenced
	frozen // for good, as the job has failed
	ended
)

// drainTime is how long the other ranks go on after a failure, to say what they have to.
const drainTime = sim.Millisecond

func (r *rank) kernelNow() sim.Time { return r.host.Core.Node().Partition().Now() }

// progress is called by each event that concerns the rank.
func (r *rank) progress() (done bool, err error) {
	for err == nil {
		switch {
		case r.state == running && r.kernelNow() >= r.due:
			err = r.collect()
		case r.state == paused:
			return false, r.resumeIfDue()
		case r.state == fenced:
			// Others may need its side of a transfer whose request it has freed.
			return false, r.poll()
		default:
			return r.state == ended, nil
		}
	}
	return false, err
}

// collect takes what a running process does next.
func (r *rank) collect() error {
	s := r.server
	if s.ctx.Err() != nil || r.id >= s.started && len(s.world.Failures()) > 0 {
		r.state = frozen
		return nil
	}
	if err := s.start(r.id); err != nil {
		return err
	}
	switch got := r.await(); {
	case errors.Is(got.failure, errSilent):
		r.state = frozen
	case got.failure != nil:
		return got.failure
	case got.exit != nil:
		return r.end(*got.exit)
	case got.joined != nil && r.inMPI:
		return r.refuse("a second process has called MPI_Init while the first still runs")
	case got.joined != nil:
		r.join(got.joined)
		r.inMPI, r.finalized = true, false
	case got.leaveBarrier != nil && !r.inMPI:
		return r.refuse("its MPI library has started without simrun's: " + bypassCauses)
	case got.leaveBarrier != nil:
		r.leaveBarrier = got.leaveBarrier
		r.state = fenced
		return r.server.countFenced()
	default:
		return r.runBatch()
	}
	return nil
}

const bypassCauses = "link the program to Open MPI or MPICH dynamically, and leave LD_PRELOAD and LD_LIBRARY_PATH as simrun sets them"

// refuse fails the run in a way that no expectation allows: it has not run the program.
func (r *rank) refuse(why string) error {
	r.server.refused = true
	return errors.New(why)
}

func (r *rank) end(exit result.Exit) error {
	s := r.server
	r.state = ended
	s.exits = append(s.exits, exit)
	r.flushOutput()
	r.abandonTransfers()
	switch name := s.config.Program(r.id); {
	case exit.Failed():
		return fmt.Errorf("%s %v", name, exit)
	case r.peer == nil:
		return r.refuse(name + " ended without calling MPI_Init in a library that simrun can run: " + bypassCauses)
	case !r.finalized:
		return fmt.Errorf("%s ended without calling MPI_Finalize", name)
	}
	return nil
}

func (r *rank) runBatch() (err error) {
	box := r.mailbox.Load()
	in := wire.Reader{Rest: box.Data[:min(box.Length.Load(), wire.PacketSize)], Batch: true}
	r.replies = r.replies[:0]
	for r.state == running && err == nil {
		r.replies, err = r.server.calls.Answer(r, &in, r.replies)
		if len(r.replies) > wire.PacketSize/2 {
			err = wire.ErrMalformed
		}
	}
	if r.state == fenced {
		return r.server.countFenced()
	}
	if r.state == paused && r.pause.Until == wire.Never {
		r.state, r.inMPI = running, false
		r.host.Wake(r.due)
		r.abandonTransfers()
		box.Full.Store(0)
	}
	return err
}

func (r *rank) yield(q *wire.Pause, _ *wire.None) error {
	if q.Spun < 0 || !r.isSource(q.Probe.From) {
		return wire.ErrMalformed
	}
	r.due = r.host.Core.Now + min(sim.Time(q.Spun), sim.Horizon)
	r.state = paused
	r.pause, r.rounds.pausedAt = *q, r.host.Core.Now
	r.finalized = r.finalized || q.Until == wire.Charged && q.Call == "MPI_Finalize"
	switch q.Until {
	case wire.Fenced:
		r.state = fenced
	case wire.Looked:
		r.host.Wake(r.due)
	case wire.Completed:
		r.due = sim.Horizon
	case wire.Charged, wire.Never:
	default:
		return wire.ErrMalformed
	}
	return nil
}

// resumeIfDue takes in what has arrived for a rank that is paused, and lets it go on if its pause is over.
func (r *rank) resumeIfDue() error {
	var news wire.News
	if r.pause.Until != wire.Charged {
		if err := r.poll(); err != nil {
			return err
		}
		if r.pause.Probing {
			news.Probed, news.Found = r.probe(&r.pause.Probe)
		}
		if len(r.completed) == 0 && !news.Found && r.kernelNow() < r.due {
			return nil
		}
		if len(r.completed) > 0 {
			r.noteCompletions()
		}
	}
	if r.release() {
		return r.answerWith(&news)
	}
	return nil
}

// release makes the rank a running one, unless the job has failed long enough ago.
func (r *rank) release() bool {
	r.due = r.host.Core.Now
	if failures := r.server.world.Failures(); len(failures) > 0 && r.due > failures[0].At+drainTime {
		r.state = frozen
		return false
	}
	r.state = running
	r.host.Wake(r.due)
	return true
}

func (r *rank) answerWith(news *wire.News) error {
	s := r.server
	_, news.Unexpected = r.Endpoint().Probe(host.Tag{}, host.Tag{})
	news.Now = int64(r.host.Core.Now)
	delivered, err := r.deliver(news, wire.PacketSize-len(r.replies))
	if err != nil {
		return err
	}
	s.reply = wire.Append(append(s.reply[:0], r.replies...), news)
	r.retire(delivered)
	r.answer(s.reply)
	return nil
}

// countFenced lets all ranks go on, at no cost, once the last has come to the fence.
func (s *Server) countFenced() (err error) {
	s.fenced++
	if s.fenced < len(s.ranks) {
		return nil
	}
	s.fenced = 0
	now := s.world.Now()
	for id := range s.ranks {
		r := &s.ranks[id]
		r.host.Core.Now = now
		switch {
		case !r.release():
		case r.leaveBarrier != nil:
			r.leaveBarrier()
			r.leaveBarrier = nil
		default:
			err = cmp.Or(err, r.answerWith(new(wire.News)))
		}
	}
	return err
}
