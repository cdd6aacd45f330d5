package launch

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

func (j *job) library() *mpi.Library {
	if j.options.Library == nil {
		return &mpi.Library{}
	}
	return j.options.Library
}

// findPrograms checks that the library has each program that the workload names.
func (j *job) findPrograms() error {
	programs := j.library().Programs
	for i, step := range j.Workload {
		if step.Op != scenarios.Program || programs[step.Name] != nil {
			continue
		}
		key := task{index: i}.key("name")
		if len(programs) == 0 {
			return j.Errorf(key, "this binary has no programs; build your own with %q in its library, as docs/api.md shows", step.Name)
		}
		return j.Errorf(key, "no program is named %q; there are %s", step.Name, strings.Join(slices.Sorted(maps.Keys(programs)), ", "))
	}
	return nil
}

// guest returns the program of a task, on a job of so many ranks.
func (j *job) guest(t task, ranks int) workload.Guest {
	if j.programs == nil {
		j.programs = mpi.NewJob(ranks, j.Params)
	}
	return &mpi.Task{Job: j.programs, Name: t.Name, Program: j.library().Programs[t.Name], Bytes: t.bytes}
}

func (j *job) closePrograms() {
	if j.programs == nil {
		return
	}
	j.programs.Close(func(unwind func()) {
		var aside sync.WaitGroup
		aside.Go(unwind)
		aside.Wait()
	})
}

// auditPrograms reports whether the run is still well after a program.
func (v *virtual) auditPrograms() (ok bool) {
	v.warn(v.programs.Warnings()...)
	ledgers := make([]mpi.Ledger, v.size())
	for rank := range ledgers {
		ledgers[rank] = v.programs.Ledger(rank)
	}
	audit(v.run, ledgers)
	return v.run.Outcome == result.OutcomeOK
}

// audit compares what the ranks' programs called, unless the run has failed already. A
// disagreement is the cause of any stall, so it comes first.
func audit(run *result.Run, ledgers []mpi.Ledger) {
	if run.Outcome == result.OutcomeError {
		return
	}
	if err := mpi.Audit(ledgers); err != nil {
		run.Outcome, run.Errors = result.OutcomeError, slices.Insert(run.Errors, 0, result.Error{Message: err.Error()})
	}
}

// untimed strips the time from a program's failure, so that ranks that failed alike
// are reported together, with the time of the first.
func untimed(err error) error {
	if f, ok := errors.AsType[*mpi.Failure](err); ok {
		return f.Err
	}
	return err
}
