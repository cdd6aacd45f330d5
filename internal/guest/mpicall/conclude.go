//go:build linux

package mpicall

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/simrun/simrun/dropin/wire"
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
)

// Conclude adds what the server knows to the result of the run, while the processes still stand.
// It reports whether it was simrun that would not run the program.
func (s *Server) Conclude(run *result.Run) (refused bool) {
	var waiters []backend.Waiter
	var deaths []result.Error
	absent := 0
	for absent < len(s.ranks)-1 && s.ranks[absent].state == fenced {
		absent++
	}
	for id := range s.ranks {
		r := &s.ranks[id]
		r.flushOutput()
		if run.Outcome != result.OutcomeStall || r.state == ended {
			continue
		}
		waiters = append(waiters, r.waiter(absent))
		// A process that is killed while it waits wakes nobody.
		for len(r.signals) > 0 {
			if exit := (<-r.signals).exit; exit != nil && exit.Failed() {
				deaths = result.MergeError(deaths, result.Error{Message: r.end(*exit).Error(), Ranks: []int{id}})
			}
		}
	}
	switch {
	case deaths != nil:
		run.Outcome, run.Errors = result.OutcomeError, deaths
	case waiters != nil:
		// Ranks at a fence are stuck only because of the others.
		slices.SortStableFunc(waiters, func(a, b backend.Waiter) int { return cmp.Compare(s.ranks[a.Rank].state, s.ranks[b.Rank].state) })
		run.Outcome, run.Errors = backend.Diagnose(waiters, "at "+s.world.Now().String())
	}
	for _, e := range run.Errors {
		slices.Sort(e.Ranks)
	}
	run.Exits = s.exits
	return s.refused
}

// waiter names the rank's MPI call, and the peer and tag of what it waits for. At a fence, that is a rank which is absent.
func (r *rank) waiter(absent int) backend.Waiter {
	call := cmp.Or(r.pause.Call, "MPI")
	w := backend.Waiter{Rank: r.id, Call: call}
	if r.state == fenced {
		w.Waits = []host.Wait{{Peer: absent, What: "the same call"}}
		return w
	}
	if r.pause.Probing {
		w.Waits = append(w.Waits, r.describe("a message", &r.pause.Probe))
	}
	for _, t := range r.slots {
		switch {
		case !t.open || t.Standing:
		case t.sending:
			t.Pattern.Mask = math.MaxUint64
			w.Waits = append(w.Waits, r.describe("a matching receive", &t.Pattern))
		default:
			w.Waits = append(w.Waits, r.describe("a message", &t.Pattern))
		}
	}
	return w
}

func (r *rank) describe(what string, p *wire.Pattern) host.Wait {
	// Both libraries keep MPI's tag in the lowest bits. Above largestTag are those of their own messages.
	const tagBits, largestTag = 1<<31 - 1, 1<<29 - 1
	switch tag := p.Tag & tagBits; {
	case r.pause.Collective:
	case p.Mask&1 == 0:
		what += " with any tag"
	case tag <= largestTag:
		what += fmt.Sprint(" with tag ", tag)
	}
	switch {
	case p.From != wire.AnyRank:
		return host.Wait{Peer: p.From, What: what}
	case p.Sender == wire.AnyRank:
		return host.Wait{Peer: host.NoPeer, What: what}
	}
	return host.Wait{Peer: backend.NamedPeer, What: fmt.Sprintf("%s from rank %d of its communicator", what, p.Sender)}
}
