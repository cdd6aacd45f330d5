package workload

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/coll"
)

// Script is the work of a [Scripted] row, which comes from outside the runtime.
type Script interface {
	// Ranks returns how many of the job's first ranks take part.
	Ranks() int
	// Messages returns how many one iteration sends.
	Messages() int64
	// Part returns a rank's part in an iteration, which is negative in the warm-up.
	// If carried, real bytes must move. It may be called from several threads.
	Part(rank *coll.Rank, iteration int, carried bool) Part
}

// Part is what one rank does in one iteration of a [Script].
type Part interface {
	host.Program
	// Waits lists what it waits for, if it cannot go on.
	Waits() []host.Wait
}

func (r *Runner) startPart() {
	if row, id := r.row, r.rank.ID(); id < len(row.parts) {
		r.phase, row.parts[id] = playing, row.spec.Script.Part(r.rank, int(r.iteration), !row.spec.Request.SizesOnly)
	}
}

// Waits is [coll.Rank.Waits], but in a script's own words while the rank runs one.
func (r *Runner) Waits(rank *coll.Rank) ([]coll.Pending, []host.Wait) {
	if r.phase == hosting {
		pending, waits := rank.Waits()
		return pending, append(waits, r.row.spec.Guest.Waits(rank)...)
	}
	if r.phase == playing {
		return nil, r.row.parts[rank.ID()].Waits()
	}
	return rank.Waits()
}
