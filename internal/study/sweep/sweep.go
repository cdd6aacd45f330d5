// Package sweep does many independent units of work, on all cores or as a Slurm
// job array. It keeps finished units on disk, so that an interrupted study resumes.
//
// Results come back in the order of the units, however and wherever they ran.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/simrun/simrun/internal/backend"
)

// Unit is one piece of work. Its result must survive encoding/gob.
type Unit[T any] struct {
	// Name identifies the unit in messages.
	Name string
	// Input writes everything that the result depends on, but for the program
	// itself. It is called only if results are kept.
	Input func(io.Writer) error
	// Memory is a rough estimate of the bytes that Run needs.
	Memory int64
	// Run does the work on so many threads. Its result must not depend on their
	// number, and is dropped if ctx ended meanwhile.
	Run func(ctx context.Context, threads int) T
}

// Runner says where and how units run. The zero value uses all cores, and keeps nothing.
type Runner struct {
	// Jobs is the number of cores to use; 0 means all.
	Jobs int
	// Serial runs one unit at a time, as measurements of real hardware need.
	Serial bool
	// Memory bounds the estimates of the units running at once; 0 means half of what the process may use.
	Memory int64
	// Store, if set, keeps finished units.
	Store *Store
	// Array, if set, has Slurm run the units. It needs a Store.
	Array *Array
	// Log, if set, takes notices. A terminal also gets a progress bar.
	Log io.Writer
}

func (r *Runner) notef(format string, args ...any) {
	if r.Log != nil {
		fmt.Fprintf(r.Log, format+"\n", args...)
	}
}

// A batch is the state of one call of Do.
type batch[T any] struct {
	*Runner
	units   []Unit[T]
	keys    []key
	results []T
}

// Do returns the result of each unit. A study may call it many times, choosing
// its units from earlier results. Within a task of a job array it returns
// [ErrTaskDone] once the task's share is stored.
func Do[T any](ctx context.Context, r *Runner, units []Unit[T]) ([]T, error) {
	b := &batch[T]{Runner: r, units: units, results: make([]T, len(units))}
	pending := make([]int, len(units))
	for i := range pending {
		pending[i] = i
	}
	if r.Store != nil {
		for _, unit := range units {
			k, err := r.Store.key(unit.Input)
			err = cmp.Or(err, context.Cause(ctx))
			if err != nil {
				return nil, err
			}
			b.keys = append(b.keys, k)
		}
		if r.Array != nil && r.Array.Task != "" {
			return b.results, b.serve(ctx, pending)
		}
		// A unit that this process did in an earlier batch is no sign of an earlier command.
		before := r.Store.Found()
		pending = b.load(pending)
		if r.Store.Found() > before {
			r.notef("resuming: %d of %d runs are already done", len(units)-len(pending), len(units))
		}
	}
	if len(pending) == 0 {
		return b.results, nil
	}
	if r.Array != nil {
		return b.results, b.submit(ctx, pending)
	}
	return b.results, b.run(ctx, pending)
}

// load takes what it can of the wanted units from the store, and returns the others.
func (b *batch[T]) load(wanted []int) (missing []int) {
	stored := b.Store.list()
	for _, i := range wanted {
		if !stored[b.keys[i]] || !b.Store.get(b.keys[i], &b.results[i]) {
			missing = append(missing, i)
		}
	}
	return missing
}

// run does the pending units in this process.
func (b *batch[T]) run(ctx context.Context, pending []int) error {
	cores, budget := b.Jobs, b.Memory
	if cores == 0 {
		cores = runtime.GOMAXPROCS(0)
	}
	if budget == 0 {
		budget = backend.HostMemory() / 2
		// Any other limit of the collector's only says when it first runs.
		if os.Getenv("GOMEMLIMIT") != "" {
			budget = min(budget, debug.SetMemoryLimit(-1)/2)
		}
	}
	workers := min(cores, len(pending))
	if b.Serial {
		workers = 1
	}
	bar := newProgress(b.Log, len(b.units), len(b.units)-len(pending))
	defer bar.clear()

	var group errgroup.Group
	group.SetLimit(workers)
	memory := semaphore.NewWeighted(budget)
	for _, i := range pending {
		need := min(max(b.units[i].Memory, 1), budget)
		if memory.Acquire(ctx, need) != nil {
			break
		}
		// A unit too large to have company gets the idle cores as threads.
		threads := cores / int(min(int64(workers), budget/need))
		group.Go(func() error {
			defer memory.Release(need)
			if ctx.Err() != nil {
				return nil
			}
			b.results[i] = b.units[i].Run(ctx, threads)
			if ctx.Err() != nil {
				return nil
			}
			if b.Store != nil {
				b.Store.put(b.keys[i], &b.results[i])
			}
			bar.add(1)
			return nil
		})
	}
	_ = group.Wait() // a unit has no error of its own
	return context.Cause(ctx)
}
