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
	// Part returns a rank's part. If carried, real bytes must move.
	// It may be called from several threads.
	Part(rank *coll.Rank, carried bool) Part
}

// Part is what one rank does in a [Script].
type Part interface {
	host.Program
	// Start begins an iteration, which is negative in the warm-up.
	Start(iteration int)
	// Waits lists what it waits for, if it cannot go on.
	Waits() []host.Wait
}

func (r *Runner) makePart() {
	row, id := r.row, r.rank.ID()
	if id < len(row.parts) {
		row.parts[id] = row.spec.Script.Part(r.rank, !row.spec.Request.SizesOnly)
	}
}

func (r *Runner) startPart() {
	if id := r.rank.ID(); id < len(r.row.parts) {
		r.phase = playing
		r.row.parts[id].Start(int(r.iteration))
	}
}

// Waits is [coll.Rank.Waits], but in a script's own words while the rank runs one.
func (r *Runner) Waits(rank *coll.Rank) ([]coll.Pending, []host.Wait) {
	if r.phase == hosting {
		pending, waits := rank.Waits()
		return pending, append(waits, r.row.spec.Application.Waits(rank)...)
	}
	if r.phase == playing {
		return nil, r.row.parts[rank.ID()].Waits()
	}
	return rank.Waits()
}
