//go:build linux

package mpicall

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/internal/guest/channel"
	"github.com/simrun/simrun/internal/scenario/result"
)

const mailboxSize = int(unsafe.Sizeof(wire.Mailbox{}))

// process is a rank's side that lives on the wall clock.
type process struct {
	peer    *channel.Peer
	mailbox atomic.Pointer[wire.Mailbox] // nil until it has joined
	signals chan signal
	pmi     *os.File
	outputs []*output
}

// signal is what a process does other than by its mailbox. One field is set, or none if it has filled that.
type signal struct {
	joined *channel.Peer
	// leaveBarrier lets it go on from a barrier of PMI-1.
	leaveBarrier func()
	exit         *result.Exit
	failure      error
}

// mostSignals is more than a process that waits for its answers can send.
const mostSignals = 8

// notify may be called from any goroutine.
func (p *process) notify(s signal) {
	select {
	case p.signals <- s:
	default: // its rank has failed by the first of them
	}
	if box := p.mailbox.Load(); box != nil {
		box.Bell.Add(1)
		channel.Wake(&box.Bell)
	}
}

func (r *rank) start() error {
	s := r.server
	p := Process{Rank: r.id, Host: s.world.Host(r.id), Ticket: "SIMRUN_MPI=" + s.listener.Ticket(r.id), Local: s.keys.neighbours(r.id)}
	defer func() {
		for _, theirs := range [...]*os.File{p.Out, p.Err, p.PMI} {
			_ = theirs.Close() // it may be nil, or closed
		}
	}()
	var err error
	if p.Out, err = r.addOutput(s.config.Out); err != nil {
		return err
	}
	// One pipe keeps the order of a rank's lines, where both streams end in one place.
	if sameFile(s.config.Out, s.config.Err) {
		p.Err = p.Out
	} else if p.Err, err = r.addOutput(s.config.Err); err != nil {
		return err
	}
	if r.pmi, p.PMI, err = socketPair(); err != nil {
		return err
	}
	s.helpers.Go(r.servePMI)
	return s.config.Start(p)
}

var errSilent = errors.New("silent beyond the grace")

// How long a wait lasts before it looks at the rank's output, whose pipe may be full.
const (
	usualNap    = 10 * time.Millisecond
	floodingNap = 50 * time.Microsecond
)

// await returns what the process does next, and passes on what it has written until then.
func (r *rank) await() signal {
	s := r.server
	defer r.forwardOutput()
	var failedAt time.Time
	for nap := usualNap; ; {
		if got, ok := r.listen(nap); ok {
			return got
		}
		nap = usualNap
		if r.forwardOutput() {
			nap = floodingNap
		}
		if err := s.config.Stalled(); err != nil {
			s.failed.Store(true)
			s.graceOver = true
			return signal{failure: err}
		}
		switch {
		case s.ctx.Err() != nil:
			return signal{failure: fmt.Errorf("%w, while this rank was busy outside MPI", context.Cause(s.ctx))}
		case !s.failed.Load():
		case s.graceOver, !failedAt.IsZero() && time.Since(failedAt) > s.config.Grace:
			s.graceOver = true
			return signal{failure: errSilent}
		case failedAt.IsZero():
			failedAt = time.Now()
		}
	}
}

// listen waits for at most about a nap. A full mailbox goes before any signal that followed it.
func (p *process) listen(nap time.Duration) (_ signal, ok bool) {
	box := p.mailbox.Load()
	if box == nil {
		select {
		case got := <-p.signals:
			return got, true
		case <-time.After(nap):
			return signal{}, false
		}
	}
	if box.Full.Load() == 0 {
		box.Listening.Store(1)
		if rung := box.Bell.Load(); box.Full.Load() == 0 && len(p.signals) == 0 {
			channel.Sleep(&box.Bell, rung, nap)
		}
		box.Listening.Store(0)
	}
	signalled := len(p.signals) > 0
	switch {
	case box.Full.Load() != 0:
		return signal{}, true
	case signalled:
		return <-p.signals, true
	}
	return signal{}, false
}

func (p *process) join(peer *channel.Peer) {
	p.peer = peer
	p.mailbox.Store((*wire.Mailbox)(unsafe.Pointer(&peer.Page[0])))
}

// answer lets the process go on.
func (p *process) answer(reply []byte) {
	box := p.mailbox.Load()
	copy(box.Data[:], reply)
	box.Full.Store(0)
	if box.Waiting.Load() != 0 {
		channel.Wake(&box.Full)
	}
}

func (p *process) close() {
	_ = p.pmi.Close() // it may be nil
	for _, o := range p.outputs {
		channel.CloseAll(o.pipe)
	}
}
