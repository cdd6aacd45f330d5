package main

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/runtime/coll"
)

// The table fails a probe if it takes so many times as long as a flat algorithm, or as at the next size.
const mostOverFlat, mostOverNext = 1.15, 1.04

// probes is what some probes of a table found.
type probes struct {
	count  int
	events float64
	// failures survey the layouts on which it failed, around the size at which it did.
	failures []*survey
}

// probe tries the table on drawn layouts, each at one size, for so many events. That costs a small share of a
// survey, so it finds the rare layouts that are unlike the rest of their class.
func (t *table) probe(ctx context.Context, random *rand.Rand, events float64) (found probes, err error) {
	sizes := len(sizesOf(t.op))
	for found.events < events {
		l, size := draw(random), random.IntN(sizes)
		if random.Float64() >= chanceOfProbe(t.op, l, sizesOf(t.op)[size]) {
			continue
		}
		fails, cost, err := t.fails(ctx, l, size)
		if err != nil {
			return found, err
		}
		found.count, found.events = found.count+1, found.events+cost
		if !fails {
			continue
		}
		s, err := newSurvey(ctx, t.op, l, t.methods, max(size-1, 0), min(size+2, sizes))
		if err != nil {
			return found, err
		}
		found.failures, found.events = append(found.failures, s), found.events+s.events
	}
	return found, nil
}

func (t *table) fails(ctx context.Context, l layout, size int) (fails bool, events float64, err error) {
	sizes := sizesOf(t.op)
	study, err := l.study(t.op, tune.Options{Launch: backend.Options{Force: true}}, sizes[size:min(size+2, len(sizes))]...)
	if err != nil {
		return false, 0, err
	}
	estimators, err := study.Estimators(ctx)
	if err != nil {
		return false, 0, err
	}
	here, next := estimators[0], estimators[len(estimators)-1]
	traits := here.Traits()
	chosen := t.choice(traits, size)
	time, err := here.Time(chosen, math.Inf(1))
	beats := func(e tune.Estimator, m coll.Method, factor float64) bool {
		var other float64
		other, err = e.Time(m, time/factor)
		return other < time/factor
	}
	for _, m := range here.Flat() {
		fails = fails || err == nil && m.String() != chosen.String() && beats(here, m, mostOverFlat)
	}
	events = here.Events()
	if len(estimators) > 1 && err == nil && !fails && t.choice(traits, size+1).String() != chosen.String() {
		fails = beats(next, t.choice(traits, size+1), mostOverNext)
		events += next.Events()
	}
	return fails, events, err
}
