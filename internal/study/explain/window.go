package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/sim"
)

// Path is a critical path in order of time.
type Path struct {
	// First and Last are the iterations that it covers, counted from 1.
	First  int         `json:"first_iteration"`
	Last   int         `json:"last_iteration"`
	Time   result.Time `json:"us"`
	Phases []Phase     `json:"phases"`
}

// Phase is a stretch of a path that stays at one level.
type Phase struct {
	Level timeline.Level `json:"level"`
	Start result.Time    `json:"start_us"`
	Time  result.Time    `json:"us"`
	// Ranks are those that the path goes through.
	Ranks []int32 `json:"ranks"`
	// Cause is the one that takes most of the time.
	Cause Cause `json:"main_cause"`

	causes [Causes]result.Time
}

// follow attributes the critical paths of a row. Its span is the mean of one for each iteration,
// or, back to back, that of them all over their number.
func (row *Row) follow(r *backend.RecordedRow) {
	t, spec := r.Timeline, r.Work.Spec()
	for rank := range t.Ranks {
		slices.SortStableFunc(t.Ranks[rank].Arrivals, func(a, b timeline.MessageID) int {
			return cmp.Compare(t.Messages[a].Arrived, t.Messages[b].Arrived)
		})
	}
	length, timed := 1, r.Work.Spanned
	if spec.Sync == workload.BackToBack {
		length = spec.Iterations
		timed = timedRanks(r.Work)
	}
	var sum Breakdown
	var extrapolated result.Time
	for first := 0; first < spec.Iterations; first += length {
		// All ranks have made all the calls, so those of this row are each one's last.
		call := func(rank, iteration int) *timeline.Call {
			calls := t.Ranks[rank].Calls
			return &calls[len(calls)-spec.Iterations+iteration]
		}
		w := &walk{Timeline: t, start: math.MaxInt64, entered: func(rank int32) sim.Time { return call(int(rank), first).In }}
		last, out := 0, sim.Time(-1)
		for rank := range t.Ranks {
			if !timed(rank) {
				continue
			}
			w.start = min(w.start, call(rank, first).In)
			if left := call(rank, first+length-1).Out; left > out {
				last, out = rank, left
			}
		}
		w.back(int32(last), out)
		sum.add(&w.breakdown)
		extrapolated += w.extrapolated
		if time := w.breakdown.total(); time > row.Path.Time || first == 0 {
			row.Path = Path{First: first + 1, Last: first + length, Time: time, Phases: w.forwards()}
		}
	}
	count := result.Time(spec.Iterations)
	if spec.Kind == workload.Pingpong {
		count *= 2
	}
	row.Parts = sum.scaled(sum.total() / count)
	row.Extrapolated = extrapolated / count
}

// timedRanks tells whose clocks make the span of iterations that run back to back.
func timedRanks(work *workload.Row) func(rank int) bool {
	if spec := work.Spec(); spec.Kind == workload.Scripted {
		return func(rank int) bool { return rank < spec.Script.Ranks() }
	}
	return work.Spanned
}

// forwards returns the phases of a walk that has ended.
func (w *walk) forwards() []Phase {
	slices.Reverse(w.phases)
	var at result.Time
	for i := range w.phases {
		p := &w.phases[i]
		slices.Reverse(p.Ranks)
		p.Cause = Cause(slices.Index(p.causes[:], slices.Max(p.causes[:])))
		p.Start = at
		at += p.Time
	}
	return w.phases
}
