package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/scenarios/result"
)

// pathError is a failure between two ranks, whose reason is the same for all pairs with one cause.
type pathError interface {
	error
	Reason() string
}

// groupFailures gives one error for all the ranks that failed alike, earliest first.
func groupFailures(failures []hostemu.Failure) []result.Error {
	var errs []result.Error
	index := map[string]int{}
	for _, f := range failures {
		message := f.Err.Error()
		cause := untimed(f.Err).Error()
		if path, ok := errors.AsType[pathError](f.Err); ok {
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

// waiter is a rank that cannot go on.
type waiter struct {
	Rank    int
	Pending []coll.Pending
	Waits   []host.Wait
	// Doing says what a real rank was at, if it could not be asked or did not wait.
	Doing string
}

// How much of a stall is spelled out.
const (
	maxWaiters = 12
	maxWaits   = 4
)

// diagnose says who waits for whom. If two ranks are in the same collective with different
// arguments, that is the cause, and an error. When reads like "at 40 µs".
func diagnose(waiters []waiter, when string) (result.Outcome, []result.Error) {
	if e, ok := disagreement(waiters); ok {
		return result.OutcomeError, []result.Error{e}
	}
	stuck := make(map[int]bool, len(waiters))
	all := make([]int, len(waiters))
	for i, w := range waiters {
		stuck[w.Rank], all[i] = true, w.Rank
	}
	// Those who wait for a rank that has finished are where a stall begins.
	first, rest := []waiter(nil), []waiter(nil)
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

func (w *waiter) describe(stuck map[int]bool) string {
	text := fmt.Sprintf("rank %d", w.Rank)
	if w.Doing != "" {
		return text + " " + w.Doing
	}
	if len(w.Pending) > 0 {
		text += ", in " + w.Pending[0].Call + ","
	}
	var things []string
	waits := slices.Compact(slices.Clone(w.Waits))
	for _, wait := range waits[:min(len(waits), maxWaits)] {
		switch {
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
func disagreement(waiters []waiter) (result.Error, bool) {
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
