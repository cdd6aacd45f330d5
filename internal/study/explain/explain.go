// Package explain says where the time of a simulated run goes. It walks each row's
// critical path back from the last rank out, and attributes every picosecond of it to a
// level and a cause.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words"
)

// Limit is the most records that one row may take. They fill about 1.3 GB.
const Limit = 10_000_000

// Explanation is a run with its rows explained.
type Explanation struct {
	Run  *result.Run
	Rows []Row
}

// Row explains one row of the results.
type Row struct {
	result.Row

	// Unexplained, if set, says why the row has no Parts, Path or Levels.
	Unexplained string
	// Parts add up to Span exactly.
	Parts Breakdown
	// Extrapolated is how much of Span is the tail of long messages that only have a size.
	// It is attributed in the proportions of the fragments that were simulated just before it.
	Extrapolated result.Time
	// Path is that of the longest iteration, or of all if they run back to back.
	Path   Path
	Levels []Level
	// Links are all that carried anything, the busiest first. They count over Elapsed,
	// which includes the warm-up and the barriers between iterations.
	Links   []result.Link
	Elapsed result.Time
	// Congestion lists where it starts, the widest first.
	Congestion []Congestion
}

// Run runs a scenario that has passed [backend.CheckRecording].
func Run(ctx context.Context, s *scenario.Scenario, o backend.Options) *Explanation {
	e := new(Explanation)
	if err := launch.Check(s, o); err != nil {
		e.Run = &result.Run{Outcome: result.OutcomeError, Seed: s.Seed, Errors: []result.Error{{Message: err.Error()}}}
	} else {
		o.Recorder = &backend.Recorder{Limit: Limit, Forget: true, OnRow: e.Add}
		e.Run = launch.Run(ctx, s, o)
		slices.SortStableFunc(e.Rows, func(a, b Row) int { return a.Step - b.Step }) // communicators run by shape
	}
	e.Run.Label(s.Swept)
	for i := range e.Rows {
		e.Rows[i].Swept = s.Swept
	}
	return e
}

// Add explains a row. It is a [backend.Recorder.OnRow].
func (e *Explanation) Add(r *backend.RecordedRow) {
	row := Row{Row: r.Row, Links: r.Links, Elapsed: r.Elapsed}
	slices.SortStableFunc(row.Links, func(a, b result.Link) int {
		return cmp.Or(cmp.Compare(b.Busy, a.Busy), cmp.Compare(b.Delay, a.Delay))
	})
	row.Congestion = congestionOf(row.Links, row.Elapsed)
	if r.Timeline.Full {
		row.Unexplained = fmt.Sprintf("it takes more than %d records; give it fewer iterations, ranks or bytes", r.Timeline.Limit())
	} else {
		row.follow(r)
		row.Levels = levelsOf(r)
	}
	e.Rows = append(e.Rows, row)
}

// Gaps tells of each row that could not be explained.
func (e *Explanation) Gaps() (gaps []string) {
	for i := range e.Rows {
		if row := &e.Rows[i]; row.Unexplained != "" {
			gaps = append(gaps, fmt.Sprintf("%v is not explained: %s", row.Work(), row.Unexplained))
		}
	}
	return gaps
}

// Title names the row, as in "bcast of 8 B on 64 ranks of 4 nodes, binomial".
func (r *Row) Title() string {
	title := r.Work().String() + " of " + words.Count(r.Nodes, "node")
	if r.Algorithm != "" {
		title += ", " + r.Algorithm
	}
	return title
}

// Load returns the share of the row's time in which a link was sending.
func (r *Row) Load(l *result.Link) float64 { return min(ratio(l.Busy, r.Elapsed), 1) }

func ratio(part, whole result.Time) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
