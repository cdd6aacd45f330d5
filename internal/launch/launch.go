// Package launch starts one run of a scenario. It alone chooses who runs it: a backend,
// or the layer for other people's programs.
package launch

import (
	"context"
	"errors"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/guest"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
)

// Run runs a scenario that has passed [Check]. A failure is part of the result.
func Run(ctx context.Context, s *scenario.Scenario, o backend.Options) *result.Run {
	real.Serve(o.Library) // or a rank of a binary that forgot to would start ranks of its own
	run := runJob(ctx, s, o)
	// It comes once the run is judged, since no expectation should depend on a quiet machine.
	if warning := run.DisturbanceWarning(); warning != "" {
		run.Warnings = append(run.Warnings, warning)
	}
	return run
}

func runJob(ctx context.Context, s *scenario.Scenario, o backend.Options) *result.Run {
	j, err := backend.NewJob(s, o)
	if err != nil {
		return backend.Fail(&result.Run{Seed: s.Seed}, err)
	}
	runOn := virtual.Run
	switch {
	case s.HasCommunicators():
		runOn = runParts
	case s.CommandStep() != nil:
		runOn = guest.Run
	case s.Backend == scenario.Real:
		runOn = real.Run
	}
	run := runOn(ctx, j)
	j.Judge(run)
	return run
}

// Check finds the mistakes in a scenario that only the runtime can see, and work that
// could not finish. Its errors are [*scenario.Error].
func Check(s *scenario.Scenario, o backend.Options) (err error) {
	defer func() {
		// Planning and estimating call users' algorithms.
		if cause := recover(); cause != nil {
			err = s.Errorf("workload", "planning it panicked: %v", cause)
		}
	}()
	if s.HasCommunicators() {
		return checkParts(s, o)
	}
	j, err := backend.NewJob(s, o)
	if err != nil {
		return err
	}
	if s.CommandStep() != nil {
		return errors.Join(virtual.CheckFaults(j), virtual.CheckNeighbors(j), guest.Check(context.Background(), j))
	}
	if s.Backend == scenario.Real {
		if err := real.Check(j); err != nil {
			return err
		}
	}
	return errors.Join(append([]error{virtual.CheckFaults(j), virtual.CheckNeighbors(j)}, j.CheckWorkload()...)...)
}

// Layout returns where start-up would find a scenario's ranks, so that collectives can
// be planned without a run. On real hardware it is only what the scenario promises.
func Layout(s *scenario.Scenario, o backend.Options) (coll.Layout, error) {
	j, err := backend.NewJob(s, o)
	if err != nil {
		return nil, err
	}
	if s.Backend == scenario.Real {
		return backend.AsPlaced{Placement: &j.Placement}, nil
	}
	return virtual.Layout(j)
}
