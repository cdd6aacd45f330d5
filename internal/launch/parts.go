package launch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// checkParts is [Check] for a job whose steps have communicators.
func checkParts(s *scenario.Scenario, o backend.Options) error {
	parts, err := s.Parts()
	if err != nil {
		return err
	}
	if len(parts) > 1 && o.Recorder != nil && !o.Recorder.Forget {
		return s.Errorf("workload", "a trace is of one job, and each shape of communicator runs as its own; keep the steps of one shape")
	}
	var errs []error
	for _, part := range parts {
		errs = append(errs, Check(part.Scenario, o))
	}
	return errors.Join(errs...)
}

// runParts runs each shape of communicator in turn, until one fails. Traffic names the job's ranks.
func runParts(ctx context.Context, j *backend.Job) *result.Run {
	s, o := j.Scenario, j.Options
	all := &result.Run{Outcome: result.OutcomeOK, Seed: s.Seed}
	parts, err := s.Parts()
	if err != nil {
		return backend.Fail(all, err)
	}
	o.Counters = o.Counters && len(parts) == 1 // they are of one machine
	if o.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.Timeout, errors.New("the simulation did not end within the timeout of "+o.Timeout.String()))
		defer cancel()
	}
	for _, part := range parts {
		part.Warnings = nil // the whole reports them
		run := runJob(ctx, part.Scenario, o)
		if part.JobRanks != nil {
			renumber(run.Traffic, part.JobRanks)
		}
		all.Rows = append(all.Rows, run.Rows...)
		all.Traffic = append(all.Traffic, run.Traffic...)
		all.Outcome, all.Errors, all.Counters = run.Outcome, run.Errors, run.Counters
		all.Digest += run.Digest
		all.Warn(run.Warnings...)
		if run.Outcome != result.OutcomeOK {
			break
		}
	}
	if ctx.Err() != nil && all.Outcome != result.OutcomeOK && s.Expect != nil {
		all.Unmet = append(all.Unmet, "the run was cut short")
	}
	slices.SortStableFunc(all.Rows, func(a, b result.Row) int { return cmp.Compare(a.Step, b.Step) })
	return all
}

func renumber(traffic []result.Flow, jobRanks []int) {
	for i := range traffic {
		flow := &traffic[i]
		flow.Src, flow.Dst = int32(jobRanks[flow.Src]), int32(jobRanks[flow.Dst])
	}
}
