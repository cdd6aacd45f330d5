package main

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

const largest = coll.LargestTabled

// sizesOf returns the sizes that are estimated. They double.
func sizesOf(op schedule.Op) []int64 {
	if op == schedule.Barrier {
		return []int64{0}
	}
	var sizes []int64
	for size := int64(8); size <= largest; size *= 2 {
		sizes = append(sizes, size)
	}
	return sizes
}

// survey is the times of all methods on one layout, at all sizes or a few.
type survey struct {
	traits coll.Traits
	// times are logarithms, by size and then method. That of a method which has lost by far is infinite.
	times [][]float64
	// best and flat are the least of all methods, and of the textbook ones.
	best, flat []float64
	events     float64
	// before is the table's time at the size before the first.
	before float64
}

// An estimate is given up once it is so many times slower than the best textbook algorithm.
const hopeless = 1.5

// has reports whether a size was surveyed.
func (s *survey) has(size int) bool { return s.times[size] != nil }

// time is NaN at a size that was not.
func (s *survey) time(size, method int) float64 {
	if !s.has(size) {
		return math.NaN()
	}
	return s.times[size][method]
}

// newSurvey surveys the sizes from one index and below another.
func newSurvey(ctx context.Context, op schedule.Op, l layout, methods []method, first, end int) (*survey, error) {
	all, sizes := len(sizesOf(op)), sizesOf(op)[first:end]
	study, err := l.study(op, tune.Options{Launch: backend.Options{Force: true}}, sizes...)
	if err != nil {
		return nil, err
	}
	estimators, err := study.Estimators(ctx)
	if err != nil {
		return nil, err
	}
	s := &survey{traits: estimators[0].Traits(), times: make([][]float64, all), best: make([]float64, all), flat: make([]float64, all)}
	// least is a time that each method cannot beat, since more bytes take no less.
	least, history := make([]float64, len(methods)), make([][2]float64, len(methods))
	order := make([]int, len(methods))
	for i := range order {
		order[i] = i
	}
	for i, e := range estimators {
		times, best, flat := make([]float64, len(methods)), math.Inf(1), math.Inf(1)
		for _, j := range order {
			m, time := &methods[j], math.Inf(1)
			limit := min(hopeless*flat, 2*best)
			switch before := history[j]; {
			case !m.suits(l, sizes[i]) || m.Segment > 0 && outgrowsCache(op, l, sizes[i]) || least[j] > limit:
			case m.steady(op, l, sizes[i]) && !math.IsInf(before[0]+before[1], 0) && before[0] > 0:
				time = before[1] + 2*(before[1]-before[0])
			default:
				if time, err = e.Time(m.Method, limit); err != nil {
					return nil, err
				}
				least[j] = 0.9 * min(time, limit)
			}
			times[j], history[j], best = math.Log(time), [2]float64{history[j][1], time}, min(best, time)
			if m.textbook {
				flat = min(flat, time)
			}
		}
		// The winners of one size set the limit early at the next.
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
		s.times[first+i], s.best[first+i], s.flat[first+i] = times, math.Log(best), math.Log(flat)
		s.events += e.Events()
	}
	return s, nil
}

// suits reports whether a method is tried on a layout at a size. Two ranks have no use for levels.
func (m *method) suits(l layout, bytes int64) bool {
	return m.from <= bytes && bytes <= m.to && (m.Levels == nil || l.ranks() > 2 && l.perNode > 1)
}

// Up to so many ranks, whole blocks are simulated at every size.
const mostExact = 32

// outgrowsCache reports whether the blocks that a rank of a tree passes on may be too many for its cache.
// Smaller sizes then say nothing of the time, and segments are too many to simulate.
func outgrowsCache(op schedule.Op, l layout, bytes int64) bool {
	return (op == schedule.Gather || op == schedule.Scatter) && l.ranks() > mostExact && bytes >= 512<<10
}

// steady reports whether a method's time has become linear in the size, so that it need not be
// simulated: at a quarter of it, it already had many segments or fragments, or no eager message.
func (m *method) steady(op schedule.Op, l layout, bytes int64) bool {
	switch {
	case op == schedule.Allgather && m.Levels != nil:
		return bytes*int64(l.ranks()) >= 512<<10 && bytes >= 1<<10
	case outgrowsCache(op, l, bytes):
		return false
	case op.Blockwise() && l.ranks() <= mostExact:
		return m.Segment > 0 && bytes >= 64*m.Segment
	case op.Blockwise():
		return bytes >= 256<<10 || m.Segment > 0 && bytes >= 16*m.Segment
	case m.Segment > 0:
		return bytes >= 32*m.Segment
	}
	return bytes >= 1<<20 && (m.Levels != nil || bytes >= int64(l.ranks())<<15)
}
