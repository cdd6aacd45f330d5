// Package launch wires one run of a scenario. It alone chooses what lies beneath the
// runtime, and passes the settings down.
package launch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

// Options are how to run a scenario. None changes a simulated time.
type Options struct {
	// Threads is how many cores one simulation may use; 0 is 1.
	Threads int
	// PerRank and Traffic ask for each rank's time and each pair's messages.
	PerRank, Traffic bool
	// Counters asks for the counters of the devices, ports and links.
	Counters bool
	// Timeout bounds the wall-clock time of a run. It is what ends a stall on real hardware.
	Timeout time.Duration
	// Force runs work that is estimated to take too long or too much memory.
	Force bool
	// Library holds a user's programs and algorithms. It may be nil.
	Library *mpi.Library
	// Recorder, if set, is given the timeline of the run. It serves one run.
	Recorder *Recorder
}

// Run runs a scenario that has passed [Check]. A failure is part of the result.
func Run(ctx context.Context, s *scenarios.Scenario, o Options) (run *result.Run) {
	Serve(o.Library) // or a rank of a binary that forgot to would start ranks of its own
	j, err := newJob(s, o)
	if err != nil {
		return failed(&result.Run{Seed: s.Seed}, err)
	}
	defer func() {
		if run != nil {
			j.judge(run)
		}
	}()
	switch s.Backend {
	case scenarios.Sim:
		if s.Cluster.LogGP != nil {
			return j.runVirtual(ctx, wireLogGP)
		}
		return j.runVirtual(ctx, wireSim)
	case scenarios.Emu:
		return j.runVirtual(ctx, wireEmu)
	case scenarios.Real:
		return j.runReal(ctx)
	default:
		return failed(&result.Run{Seed: s.Seed}, fmt.Errorf("this build has no backend %s", s.Backend))
	}
}

// Check finds the mistakes in a scenario that only the runtime can see, and work that
// could not finish. Its errors are [*scenarios.Error].
func Check(s *scenarios.Scenario, o Options) (err error) {
	defer func() {
		// Planning and estimating call users' algorithms.
		if cause := recover(); cause != nil {
			err = s.Errorf("workload", "planning it panicked: %v", cause)
		}
	}()
	j, err := newJob(s, o)
	if err != nil {
		return err
	}
	world := coll.NewWorld(j.settings, asPlaced{j.placement.Slots})
	var errs []error
	if err := j.checkFaults(); err != nil {
		errs = append(errs, err)
	}
	if s.Backend == scenarios.Real {
		if err := j.checkReal(); err != nil {
			return err
		}
	}
	if err := j.checkEmulatedRanks(); err != nil && !o.Force {
		return errors.Join(append(errs, err)...)
	}
	work := estimate{world: world}
	for _, t := range j.tasks() {
		row, err := j.plan(world, t)
		if err == nil && !o.Force {
			err = work.add(j, t, row)
		}
		// One mistake in a step would come back for each of its sizes.
		if err != nil && (len(errs) == 0 || errs[len(errs)-1].Error() != err.Error()) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// failed ends a run with an error that concerns all of it.
func failed(run *result.Run, err error) *result.Run {
	run.Outcome = result.OutcomeError
	if start, ok := errors.AsType[*transport.StartError](err); ok {
		for _, cause := range start.Causes {
			run.Errors = append(run.Errors, result.Error{Message: cause.Message, Ranks: cause.Ranks})
		}
		return run
	}
	run.Errors = append(run.Errors, result.Error{Message: err.Error()})
	return run
}
