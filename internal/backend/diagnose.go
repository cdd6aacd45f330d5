package backend

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/transport"

	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
)

// PathError is a failure between two ranks, whose reason is the same for all pairs with one cause.
type PathError interface {
	error
	Reason() string
}

// GroupFailures gives one error for all the ranks that failed alike, earliest first.
func GroupFailures(failures []hostemu.Failure) []result.Error {
	var errs []result.Error
	index := map[string]int{}
	for _, f := range failures {
		message := f.Err.Error()
		cause := untimed(f.Err).Error()
		if path, ok := errors.AsType[PathError](f.Err); ok {
			cause = path.Reason() // the first pair to fail stands for the others
		}
		i, known := index[cause]
		if !known {
			i, index[cause] = len(errs), len(errs)
			errs = append(errs, result.Error{Message: message})
		}
		errs[i].Ranks = append(errs[i].Ranks, f.Rank)
	}
	for _, e := range errs {
		slices.Sort(e.Ranks)
	}
	return errs
}

// Waiter is a rank that cannot go on.
type Waiter struct {
	Rank    int
	Pending []coll.Pending
	Waits   []host.Wait
	// Call is the MPI function that the rank of an unmodified program is in.
	Call string
	// Doing says what a real rank was at, if it could not be asked or did not wait.
	Doing string
}

// NamedPeer is the peer of a wait whose words name one that has no known rank in the world.
const NamedPeer = host.NoPeer - 1

// How much of a stall is spelled out.
const (
	maxWaiters = 12
	maxWaits   = 4
)

// Diagnose says who waits for whom. If two ranks are in the same collective with different
// arguments, that is the cause, and an error. When reads like "at 40 µs".
func Diagnose(waiters []Waiter, when string) (result.Outcome, []result.Error) {
	if e, ok := disagreement(waiters); ok {
		return result.OutcomeError, []result.Error{e}
	}
	stuck := make(map[int]bool, len(waiters))
	all := make([]int, len(waiters))
	for i, w := range waiters {
		stuck[w.Rank], all[i] = true, w.Rank
	}
	// Those who wait for a rank that has finished are where a stall begins.
	first, rest := []Waiter(nil), []Waiter(nil)
	for _, w := range waiters {
		if w.Doing != "" || slices.ContainsFunc(w.Waits, func(wait host.Wait) bool { return !stuck[wait.Peer] }) {
			first = append(first, w)
		} else {
			rest = append(rest, w)
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "stall %s:", when)
	for i, w := range append(first, rest...) {
		if i == maxWaiters {
			fmt.Fprintf(&text, "\n  and %d more ranks wait", len(waiters)-i)
			break
		}
		text.WriteString("\n  " + w.describe(stuck))
	}
	return result.OutcomeStall, []result.Error{{Message: text.String(), Ranks: all}}
}

func (w *Waiter) describe(stuck map[int]bool) string {
	text := fmt.Sprintf("rank %d", w.Rank)
	if w.Doing != "" {
		return text + " " + w.Doing
	}
	if len(w.Pending) > 0 {
		text += ", in " + w.Pending[0].Call + ","
	} else if w.Call != "" {
		text += ", in " + w.Call + ","
	}
	var things []string
	waits := slices.Compact(slices.Clone(w.Waits))
	for _, wait := range waits[:min(len(waits), maxWaits)] {
		switch {
		case wait.Peer == NamedPeer:
			things = append(things, wait.What)
		case wait.Peer == host.NoPeer:
			things = append(things, wait.What+" from any rank")
		case stuck[wait.Peer]:
			things = append(things, fmt.Sprintf("%s from rank %d", wait.What, wait.Peer))
		default:
			things = append(things, fmt.Sprintf("%s from rank %d (which has finished)", wait.What, wait.Peer))
		}
	}
	if len(waits) > maxWaits {
		things = append(things, fmt.Sprintf("%d more", len(waits)-maxWaits))
	}
	if len(things) == 0 {
		return text + " waits"
	}
	return text + " waits for " + strings.Join(things, " and ")
}

// disagreement looks along the waits, as ranks that never meet may share a context.
func disagreement(waiters []Waiter) (result.Error, bool) {
	pending := make(map[int][]coll.Pending, len(waiters))
	for _, w := range waiters {
		pending[w.Rank] = w.Pending
	}
	for _, w := range waiters {
		for _, wait := range w.Waits {
			for _, mine := range w.Pending {
				for _, theirs := range pending[wait.Peer] {
					if mine.Context == theirs.Context && mine.Sequence == theirs.Sequence && mine.Call != theirs.Call {
						return result.Error{
							Ranks: []int{min(w.Rank, wait.Peer), max(w.Rank, wait.Peer)},
							Message: fmt.Sprintf("ranks %d and %d disagree on collective %d: rank %d called %s, and rank %d called %s",
								w.Rank, wait.Peer, mine.Sequence, w.Rank, mine.Call, wait.Peer, theirs.Call),
						}, true
					}
				}
			}
		}
	}
	return result.Error{}, false
}

// Fail ends a run with an error that concerns all of it.
func Fail(run *result.Run, err error) *result.Run {
	run.Outcome = result.OutcomeError
	if start, ok := errors.AsType[*transport.StartError](err); ok {
		for _, cause := range start.Causes {
			run.Errors = append(run.Errors, result.Error{Message: cause.Message, Ranks: cause.Ranks})
		}
		return run
	}
	run.Errors = append(run.Errors, result.Error{Message: err.Error()})
	return run
}
