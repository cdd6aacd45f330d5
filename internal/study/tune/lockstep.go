package tune

import "iter"

// ask has some runs done, and returns once they are. It reports false if the tune is over.
type ask func([]*run) bool

// together advances tasks in step: the runs that each asks for next make one batch. The
// tasks take turns on one thread, so what they find does not depend on the cores.
func together(outer ask, tasks ...func(ask)) {
	var active []func() ([]*run, bool)
	for _, task := range tasks {
		next, stop := iter.Pull(func(yield func([]*run) bool) { task(yield) })
		defer stop()
		active = append(active, next)
	}
	for {
		var batch []*run
		waiting := active[:0]
		for _, next := range active {
			if runs, ok := next(); ok {
				batch, waiting = append(batch, runs...), append(waiting, next)
			}
		}
		active = waiting
		if len(active) == 0 || !outer(batch) {
			return
		}
	}
}

// each does f for all items together, and returns what it makes of each.
func each[T, R any](outer ask, items []T, f func(ask, T) R) []R {
	results := make([]R, len(items))
	tasks := make([]func(ask), len(items))
	for i, item := range items {
		tasks[i] = func(a ask) { results[i] = f(a, item) }
	}
	together(outer, tasks...)
	return results
}
