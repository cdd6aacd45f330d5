package tune

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/simrun/simrun/runtime/coll"
)

// series is the sizes of one op on one layout, ascending. They end in one list of rules.
type series []*tuneCase

// mostSimulations bounds the estimates that are made at once, as each may simulate all ranks.
const mostSimulations = 8

// shareCores lets estimates use so many cores, or all for 0, and returns their number.
func (s *Study) shareCores(cores int) int {
	cores = min(cmp.Or(cores, runtime.GOMAXPROCS(0)), mostSimulations)
	busy := make(chan struct{}, cores)
	for _, at := range s.instances {
		at.busy = busy
		for _, other := range at.variants {
			other.instance.busy = busy
		}
	}
	return cores
}

// explore does each case's first estimates. The longest begin first, so that no core ends alone.
func explore(ctx context.Context, cases []*tuneCase, cores int) error {
	var group errgroup.Group
	group.SetLimit(cores)
	cases = slices.Clone(cases)
	sortBy(cases, func(v *tuneCase) float64 { return -float64(v.bytes) })
	for _, v := range cases {
		group.Go(func() error {
			v.search = newSearch(ctx, v.bench)
			if plan := v.plan(&coll.Method{}); plan != nil {
				v.setBudget(plan)
				v.explore(plan)
				v.weighVariants(ctx)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// settle runs what every size needs, and then lets neighbours try each other's winners, up
// the sizes and back down.
func (s series) settle(a runBatch) {
	each(a, s, func(a runBatch, v *tuneCase) bool {
		// The defaults have run, and whatever their estimate, no slower setting may win.
		if v.usual != nil {
			v.run(a, v.usual, never)
		}
		v.timeBaseline(a)
		v.settle(a, anyMethod)
		return true
	})
	learn := func(to, from *tuneCase) {
		if ranked := from.ranked(); len(ranked) > 0 {
			to.learnFrom(a, ranked[0].method)
		}
	}
	for i := 1; i < len(s); i++ {
		learn(s[i], s[i-1])
	}
	for i := len(s) - 1; i > 0; i-- {
		learn(s[i-1], s[i])
	}
	for _, v := range s {
		v.tooLarge += len(v.unestimated)
	}
}

// merge gives each run of neighbouring sizes one method, if one of their winners suits them all.
func (s series) merge(a runBatch) {
	s = slices.DeleteFunc(slices.Clone(s), func(v *tuneCase) bool { return v.winner == nil })
	for len(s) > 0 {
		var method coll.Method
		var entries []*entry
		// A winner beyond the sizes that are covered so far cannot cover them all.
		for i := 0; i < len(s) && i <= len(entries); i++ {
			var accepted []*entry
			for _, v := range s {
				e := v.accepts(a, s[i].finalists[0].method)
				if e == nil {
					break
				}
				accepted = append(accepted, e)
			}
			if len(accepted) > len(entries) {
				method, entries = s[i].finalists[0].method, accepted
			}
		}
		for i, e := range entries {
			s[i].chosen, s[i].winner = method, e
		}
		s = s[max(1, len(entries)):]
	}
}
