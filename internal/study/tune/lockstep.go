package tune

import (
	"iter"
	"slices"
	"sync"
)

// runBatch has some runs done, and returns once they are. It reports false if the tune is over.
type runBatch func([]*run) bool

// together advances tasks in step: the runs that each asks for next make one batch. Between
// batches the tasks work side by side. They share nothing that changes, so what they find does
// not depend on the cores.
func together(outer runBatch, tasks ...func(runBatch)) {
	type coroutine struct {
		next  func() ([]*run, bool)
		runs  []*run
		alive bool
	}
	var active []*coroutine
	for _, task := range tasks {
		next, stop := iter.Pull(func(yield func([]*run) bool) { task(yield) })
		defer stop()
		active = append(active, &coroutine{next: next})
	}
	for {
		var group sync.WaitGroup
		for _, c := range active {
			group.Go(func() { c.runs, c.alive = c.next() })
		}
		group.Wait()
		active = slices.DeleteFunc(active, func(c *coroutine) bool { return !c.alive })
		if len(active) == 0 || !outer(slices.Concat(mapped(active, func(c *coroutine) []*run { return c.runs })...)) {
			return
		}
	}
}

// each does f for all items together, and returns what it makes of each.
func each[T, R any](outer runBatch, items []T, f func(runBatch, T) R) []R {
	results := make([]R, len(items))
	tasks := make([]func(runBatch), len(items))
	for i, item := range items {
		tasks[i] = func(a runBatch) { results[i] = f(a, item) }
	}
	together(outer, tasks...)
	return results
}
