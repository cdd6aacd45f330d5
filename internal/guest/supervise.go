//go:build linux

package guest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/simrun/simrun/internal/guest/procgroup"
	"github.com/simrun/simrun/internal/scenario/result"
)

const (
	// portCheck is how often the kernel is asked whether rank 0 listens yet.
	portCheck = 2 * time.Millisecond
	// termGrace is the time from SIGTERM to SIGKILL.
	termGrace = time.Second
)

// supervisor follows the ranks' processes from their start to their end.
type supervisor struct {
	*execution

	running map[int]bool
	dead    map[int]bool // killed by a fault, which reports them itself
	started int          // the ranks below have been started, or skipped as dead
	ends    []result.Time
	errors  []result.Error
	outcome result.Outcome
	// portDue and graceOver are nil unless they are waited for.
	portDue, graceOver <-chan time.Time
}

// supervise returns when every process has gone and the server has stopped, with each rank's time.
func (e *execution) supervise(ctx context.Context) []result.Time {
	served := make(chan error, 1)
	go func() {
		served <- e.server.Serve()
		close(served)
	}()
	s := &supervisor{execution: e, running: map[int]bool{}, dead: map[int]bool{}, outcome: result.OutcomeOK, ends: make([]result.Time, e.Size())}
	s.watch(ctx, e.Options.Timeout, served)
	s.terminate()
	e.processes.Kill()
	e.server.Stop()
	if err := <-served; err != nil {
		s.cutShort(err)
	}
	e.run.Outcome, e.run.Errors = s.outcome, s.errors
	return s.ends
}

// watch returns when all ranks have ended, or the rest must be.
func (s *supervisor) watch(ctx context.Context, timeout time.Duration, served <-chan error) {
	var timedOut <-chan time.Time
	if timeout > 0 {
		timedOut = time.After(timeout)
	}
	watchdog := s.processes.Watch(s.stallAfter(), s.streams.In)
	looks := time.NewTicker(watchdog.Period)
	defer looks.Stop()
	size := s.Size()
	if s.port != 0 && size > 1 {
		s.portDue = time.After(portCheck)
		s.startUpTo(1)
	} else {
		s.startUpTo(size)
	}
	for len(s.running) > 0 {
		select {
		case ending := <-s.processes.Ended:
			s.ended(ending)
		case rank := <-s.killed:
			s.killRank(rank)
		case <-s.portDue:
			s.checkPort()
		case <-s.graceOver:
			s.abandon(fmt.Sprintf("ended, %v after the first failure", s.grace()))
			return
		case <-timedOut:
			s.stall(fmt.Sprintf("still running at the timeout of %v", timeout))
			return
		case <-looks.C:
			if watchdog.Look(s.server.Activity()) {
				s.stall("still waiting, with nothing under way, " + s.stallSuffix())
				return
			}
		case err := <-served:
			s.cutShort(err)
			return
		case <-ctx.Done():
			s.cutShort(context.Cause(ctx))
			return
		}
	}
}

func (s *supervisor) startUpTo(end int) {
	for ; s.started < end; s.started++ {
		if s.dead[s.started] {
			continue
		}
		s.recordStart(s.started)
		if err := s.processes.Start(s.started, s.process(s.started)); err != nil {
			s.fail("cannot start: "+err.Error(), s.started)
			return
		}
		s.running[s.started] = true
	}
}

func (s *supervisor) checkPort() {
	s.portDue = nil
	switch listening, err := procgroup.Listening(s.port); {
	case err != nil:
		s.fail(fmt.Sprintf("cannot tell whether rank 0 listens on TCP port %d: %v", s.port, err))
	case listening || s.server.Listening(s.port):
		s.startUpTo(s.Size())
	default:
		s.portDue = time.After(portCheck)
	}
}

func (s *supervisor) ended(exit result.Exit) {
	// This also waits for the server, which kills a fault's victim before it names it.
	facts := s.server.Diagnosis(exit.Rank)
	for len(s.killed) > 0 {
		s.killRank(<-s.killed)
	}
	s.ends[exit.Rank] = s.recordEnd(exit.Rank)
	delete(s.running, exit.Rank)
	if !s.dead[exit.Rank] {
		s.run.Exits = append(s.run.Exits, exit)
		if exit.Failed() {
			s.fail(strings.Join(append([]string{fmt.Sprint(s.programOf(exit.Rank), " ", exit)}, facts...), "; "), exit.Rank)
		}
	}
	if s.portDue != nil {
		s.checkPort() // it may have left a server behind
	}
	s.giveUpOnPort()
}

func (s *supervisor) giveUpOnPort() {
	if s.portDue != nil {
		s.portDue = nil
		s.fail(fmt.Sprintf("the other ranks were not started: rank 0 never listened on port %d", s.port))
	}
}

func (s *supervisor) killRank(rank int) {
	s.dead[rank] = true
	s.processes.Signal(rank, syscall.SIGKILL)
	s.startGrace()
}

// fail notes an error. Ranks that fail alike share one.
func (s *supervisor) fail(message string, ranks ...int) {
	s.startGrace()
	s.errors = result.MergeError(s.errors, result.Error{Message: message, Ranks: ranks})
}

// cutShort notes an error of simrun's own, which no expectation can be met by.
func (s *supervisor) cutShort(why error) {
	s.fail(why.Error())
	if s.Expect != nil {
		s.run.Unmet = append(s.run.Unmet, "the run was cut short")
	}
}

func (s *supervisor) startGrace() {
	if s.outcome == result.OutcomeOK {
		s.graceOver = time.After(s.grace())
		s.outcome = result.OutcomeError
	}
}

func (s *supervisor) stall(why string) {
	if s.outcome == result.OutcomeOK {
		s.outcome = result.OutcomeStall
	}
	s.abandon(why)
}

// abandon reports the ranks that are still running.
func (s *supervisor) abandon(why string) {
	for _, rank := range slices.Sorted(maps.Keys(s.running)) {
		if !s.dead[rank] {
			s.fail(strings.Join(append([]string{why}, s.server.Diagnosis(rank)...), "; "), rank)
			if s.outcome == result.OutcomeError {
				s.run.Exits = append(s.run.Exits, result.Exit{Rank: rank, Signal: "SIGTERM", Forced: true})
			}
		}
	}
	s.giveUpOnPort()
}

// terminate gives the ranks that are still running a moment to end by themselves.
func (s *supervisor) terminate() {
	for rank := range s.running {
		s.processes.Signal(rank, syscall.SIGTERM)
	}
	for over := time.After(termGrace); len(s.running) > 0; {
		select {
		case ending := <-s.processes.Ended:
			delete(s.running, ending.Rank)
		case <-over:
			return
		}
	}
}
