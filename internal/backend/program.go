package backend

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/workload"
)

func (j *Job) Library() *mpi.Library {
	if j.Options.Library == nil {
		return &mpi.Library{}
	}
	return j.Options.Library
}

// FindPrograms checks that the library has each program that the workload names.
func (j *Job) FindPrograms() error {
	programs := j.Library().Programs
	for i, step := range j.Workload {
		if step.Op != scenario.Program || programs[step.Name] != nil {
			continue
		}
		key := Task{Index: i}.Key("name")
		if len(programs) == 0 {
			return j.Errorf(key, "this binary has no programs; build your own with %q in its library, as docs/api.md shows", step.Name)
		}
		return j.Errorf(key, "no program is named %q; there are %s", step.Name, strings.Join(slices.Sorted(maps.Keys(programs)), ", "))
	}
	return nil
}

// application returns the program of a task, on a job of so many ranks.
func (j *Job) application(t Task, ranks int) workload.Application {
	if j.Programs == nil {
		j.Programs = mpi.NewJob(ranks, j.Params)
	}
	return &mpi.Task{Job: j.Programs, Name: t.Name, Program: j.Library().Programs[t.Name], Bytes: t.Bytes}
}

func (j *Job) ClosePrograms() {
	if j.Programs == nil {
		return
	}
	j.Programs.Close(func(unwind func()) {
		var aside sync.WaitGroup
		aside.Go(unwind)
		aside.Wait()
	})
}

// AuditPrograms compares what the ranks' programs called, unless the run has failed already. A
// disagreement is the cause of any stall, so it comes first.
func AuditPrograms(run *result.Run, ledgers []mpi.Ledger) {
	if run.Outcome == result.OutcomeError {
		return
	}
	if err := mpi.Audit(ledgers); err != nil {
		run.Errors = slices.Insert(run.Errors, 0, result.Error{Message: err.Error()})
		run.Outcome = result.OutcomeError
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
