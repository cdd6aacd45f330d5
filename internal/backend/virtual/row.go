package virtual

import (
	"context"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/goal"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/workload"
)

func (v *simulation) runTask(ctx context.Context, t backend.Task) error {
	row, err := v.Plan(v.group, t)
	if err != nil {
		return err
	}
	if plan := row.Plan(); plan != nil {
		v.run.Warn(plan.Warnings()...)
	}
	v.run.Warn(v.GoalWarnings(t, row, v.Size())...)
	if s, ok := row.Spec().Script.(*goal.Schedule); ok && v.Cluster.LogGP != nil {
		return v.replayLogGP(ctx, t, row, s)
	}
	defer v.recordRow(t, row)()
	spans := row.NewSpans(v.Size())
	row.OnIteration = spans.Add
	before := v.messages()
	done, err := v.runRow(ctx, row)
	if t.Op == scenario.Program && err == nil {
		done = v.auditPrograms()
	}
	if done {
		summary := row.Summarise(func(rank int) workload.Timing { return v.ranks[rank].runner.Timing() }, spans, v.Options.PerRank)
		v.run.Rows = append(v.run.Rows, backend.Report(t, row, summary, v.Placement.Nodes, v.Size(), v.messages()-before))
	}
	return err
}

// runRow takes all ranks through a row. Each start finds them idle, and their buffers as new.
func (v *simulation) runRow(ctx context.Context, row *workload.Row) (done bool, err error) {
	for start := range row.Spec().Starts() {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		done, err = v.runPrograms(ctx, func(rank int) host.Program {
			r := &v.ranks[rank]
			if start == 0 {
				r.runner.Begin(&r.Rank, row)
			}
			r.World().Rewind()
			r.runner.Release()
			return &r.runner
		})
		if !done {
			break
		}
	}
	return done, err
}

// runPrograms starts a program on all ranks at once, and runs until the fabric is idle.
// If they are not all done then, the run's outcome says why.
func (v *simulation) runPrograms(ctx context.Context, program func(rank int) host.Program) (done bool, err error) {
	if v.rest != nil {
		v.rest()
	}
	v.world.Start(program)
	if err := v.advance(ctx); err != nil {
		return false, err
	}
	if failures := v.world.Failures(); len(failures) > 0 {
		v.run.Errors = backend.GroupFailures(failures)
		v.run.Outcome = result.OutcomeError
	} else if stuck := v.world.Unfinished(); len(stuck) > 0 {
		waiters := make([]backend.Waiter, len(stuck))
		for i, rank := range stuck {
			waiters[i].Rank = rank
			waiters[i].Pending, waiters[i].Waits = v.ranks[rank].runner.Waits(&v.ranks[rank].Rank)
		}
		v.run.Outcome, v.run.Errors = backend.Diagnose(waiters, "at "+v.world.Now().String())
		if err := v.world.Machine().Deadlock(v.world.Now()); err != nil {
			v.run.Errors = slices.Insert(v.run.Errors, 0, result.Error{Message: err.Error()})
		}
	}
	return v.run.Outcome == result.OutcomeOK, nil
}

func (v *simulation) messages() (count int64) {
	for i := range v.workspaces {
		count += v.workspaces[i].Messages()
	}
	return count
}
