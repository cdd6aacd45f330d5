// Package measure is simrun measure: it times this machine on the real backend, for all that
// decides a radix. Package measurement reads what it prints, and other benchmarks' output.
package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/runtime/param"
)

// Runner is launch.Run.
type Runner func(context.Context, *scenario.Scenario, backend.Options) *result.Run

// Each row is timed briefly, once in each of several passes, so that whatever disturbs the
// machine for a while spoils only one of its times.
const (
	rowTime = 8 * time.Millisecond
	// wantedPasses is how many undisturbed times a row of the node should have.
	wantedPasses = 5
	mostPasses   = 12
	// networkPasses is fixed, as a launcher's ranks must all know when to stop.
	networkPasses = 3
)

// DefaultTime leaves half a minute for the network and for starting up.
const DefaultTime = 30 * time.Second

// Result is what has been measured.
type Result struct {
	Rows     []*Row
	Warnings []string

	limits []param.Setting
}

func (r *Result) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(r.Warnings, warning) {
			r.Warnings = append(r.Warnings, warning)
		}
	}
}

// Run measures a machine. Passes over the node end before they would exceed the limit, but the first
// is always made. Under a launcher all ranks call it, and only the first has the result. With an
// error, it also returns the rows that it has.
func Run(ctx context.Context, m *Machine, run Runner, limit time.Duration) (*Result, error) {
	r := &Result{Warnings: m.caveats(), limits: m.limits()}
	var err error
	if !real.Follower() {
		err = r.measureNode(ctx, m, run, limit)
	}
	// The other ranks sleep here meanwhile. They must not end early, or a launcher may end the job.
	if m.Hosts() > 1 {
		err = errors.Join(err, r.measureNetwork(ctx, m, run))
	} else if _, waitErr := real.Survey(ctx); err == nil {
		err = waitErr
	}
	r.Rows = slices.DeleteFunc(r.Rows, func(row *Row) bool { return len(row.passes) == 0 })
	r.warnOfRows()
	return r, err
}

func (r *Result) measureNode(ctx context.Context, m *Machine, run Runner, limit time.Duration) error {
	jobs := nodeJobs(&m.shape)
	for _, j := range jobs {
		r.Rows = append(r.Rows, j.rows...)
	}
	options := backend.Options{CPUs: m.cpuIDs(), RowTime: rowTime, Once: true, Force: true}
	params := m.params(param.Set("coll.hierarchy", oneGroup))
	began := time.Now()
	for pass := range mostPasses {
		for _, j := range jobs {
			rows := slices.DeleteFunc(slices.Clone(j.rows), func(row *Row) bool { return len(row.undisturbed()) >= wantedPasses })
			if len(rows) == 0 || pass > 0 && time.Since(began)+j.took > limit {
				continue
			}
			start := time.Now()
			if err := r.time(ctx, m.cluster(1)+j.layout.job()+params, rows, run, options); err != nil {
				return fmt.Errorf("measuring %s of this node: %w", words.Count(j.layout.ranks, "core"), err)
			}
			j.took = time.Since(start)
		}
	}
	return nil
}

func (r *Result) measureNetwork(ctx context.Context, m *Machine, run Runner) error {
	rows, missing := m.networkRows()
	r.Rows = append(r.Rows, rows...)
	r.warn(missing...)
	if err := r.time(ctx, m.launchedJob()+m.params(), slices.Repeat(rows, networkPasses), run, backend.Options{RowTime: rowTime, Once: true, Force: true}); err != nil {
		return fmt.Errorf("measuring the network: %w", err)
	}
	return nil
}

// time runs rows as the workload of a scenario, whose other keys are in text.
func (r *Result) time(ctx context.Context, text string, rows []*Row, run Runner, options backend.Options) error {
	text += "backend: real\nworkload:\n"
	for _, row := range rows {
		text += row.step()
	}
	s, err := scenario.Read(text)
	if err != nil {
		return err
	}
	found := run(ctx, s, options)
	for _, timed := range found.Rows {
		rows[timed.Step].passes = append(rows[timed.Step].passes, *timed.Samples)
	}
	// Those of keys without effect concern a scenario that the user never wrote, and the passes mend disturbances.
	r.warn(slices.DeleteFunc(found.Warnings, func(w string) bool {
		return slices.Contains(s.Warnings, w) || w == found.DisturbanceWarning()
	})...)
	if found.Outcome != result.OutcomeOK {
		return found.Errors[0]
	}
	return nil
}

func (r *Result) warnOfRows() {
	disturbed, drifting := 0, 0
	for _, row := range r.Rows {
		if s := row.Samples(); s.Disturbed != "" {
			disturbed++
		} else if s.Spread > result.MostSpread {
			drifting++
		}
	}
	if disturbed > 0 {
		r.warn(fmt.Sprintf("%d of %d rows were disturbed in every pass, and calibrate will leave them out; measure again on an idle machine", disturbed, len(r.Rows)))
	}
	if drifting > 0 {
		r.warn(fmt.Sprintf("%d of %d rows changed by over %.0f%% from pass to pass, as when a hypervisor moves the cores; their median is given",
			drifting, len(r.Rows), 100*result.MostSpread))
	}
}
