//go:build linux

package mpicall

import (
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/sim"
)

// rounds infers where a library's collective ends a round, so that it pays for that as simrun's own do.
type rounds struct {
	// arrived says that the next call is a collective, and collective that the latest was one.
	arrived, collective bool
	// waited says that transfers have completed since a round was last charged.
	waited bool
	// pausedAt is the core's clock when the process last yielded.
	pausedAt sim.Time
}

func (r *rounds) enterCall() { *r = rounds{collective: r.arrived} }

// noteCompletions ends the round if the process has nothing left to wait for. A receive whose
// message was there already is no round of its own.
func (r *rank) noteCompletions() {
	r.rounds.waited = r.rounds.waited || r.rounds.collective && r.kernelNow() > r.rounds.pausedAt
	if r.rounds.waited && !slices.ContainsFunc(r.slots, func(t transfer) bool { return t.open }) {
		r.endRound()
	}
}

// endRound charges a round that the process has waited for. Its next transfer shows that one is over.
func (r *rank) endRound() {
	if r.rounds.waited {
		r.rounds.waited = false
		r.host.Charge(host.Round, host.NoPeer, 0)
	}
}
