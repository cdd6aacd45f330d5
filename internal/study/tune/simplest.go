package tune

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
)

// DefaultTolerance is the share of the best time that the model cannot be trusted to tell: two
// settings so near each other change places when a cost moves by a few per cent.
const DefaultTolerance = 0.02

// complexity counts what a person must be told of a method: its algorithms, radices and segment.
func complexity(m coll.Method) int {
	count := func(s coll.Shape) int { return 1 + len(s.Radix) + len(s.RadixOut) }
	n := count(m.Shape)
	for _, level := range m.Levels {
		n += count(level.Shape)
	}
	if m.Segment > 0 {
		n++
	}
	return n
}

// mostSimplerRuns bounds the runs that look for a simpler setting.
const mostSimplerRuns = 4

// simplest returns the simplest setting that is as good as the fastest, within the tolerance.
func (v *tuneCase) simplest(a runBatch, allowed func(coll.Method) bool) *entry {
	chosen := v.fastestFinalist
	if !v.holds(chosen.method, chosen.finalTime()) {
		chosen = cmp.Or(v.mostRobust(a, allowed), chosen)
	}
	refused := map[*candidate]bool{}
	for runs := 0; v.tolerance > 0 && runs < mostSimplerRuns; runs++ {
		v.considerSimpler(chosen.method)
		c, m := v.simplerThan(chosen.method, func(c *candidate, m coll.Method) bool { return !refused[c] && allowed(m) })
		if c == nil {
			break
		}
		refused[c] = true
		if e := v.finalist(a, c, m); e != nil && v.holds(m, e.finalTime()) && v.beatsOwn(m, e.finalTime()) {
			chosen = e
		}
	}
	return chosen
}

// finalist runs a candidate as the finalists were, under one of its names. It returns nil if it cannot.
func (v *tuneCase) finalist(a runBatch, c *candidate, m coll.Method) *entry {
	v.run(a, c, v.allowance-v.spent)
	if c.entry.time() == never {
		return nil
	}
	v.confirm(a, c.entry)
	switch {
	case c.entry.finalTime() == never:
		return nil
	case c.entry.method.String() == m.String():
		return c.entry
	}
	return &entry{method: m, search: c.entry.search, final: c.entry.final}
}

// simplerThan returns the simplest name, if it is simpler than a method, of the candidates that
// pass a filter and are expected to hold. Of equally simple ones it takes the fastest.
func (v *tuneCase) simplerThan(m coll.Method, passes func(*candidate, coll.Method) bool) (best *candidate, name coll.Method) {
	least, near := complexity(m), slices.Clone(v.candidates)
	sortBy(near, v.errorModel.predict)
	for _, c := range near {
		for _, at := range c.names {
			other := at.method()
			// The finalists have met other seeds than the search, so only a ratio carries over.
			expected := v.errorModel.predict(c) * v.fastestFinalist.finalTime() / max(v.fastestFinalist.time(), 1)
			if complexity(other) < least && passes(c, other) && v.holds(other, expected) {
				best = c
				name = other
				least = complexity(other)
			}
		}
	}
	return best, name
}

// considerSimpler estimates the settings that a method becomes with one thing less to say.
func (v *tuneCase) considerSimpler(m coll.Method) {
	at, ok := v.settingFor(m)
	if !ok || v.tooCostly(at.structure) && v.long() {
		return
	}
	simpler := []setting{at.cut(0)}
	for i, shape := range at.shapes {
		for _, k := range plainRadices(shape) {
			simpler = append(simpler, at.with(i, coll.Shape{Algorithm: shape.Algorithm, Radix: []int{k}}))
			if len(shape.RadixOut) > 0 && len(shape.Radix) > 0 {
				simpler = append(simpler, at.with(i, twoWay(shape, []int{k}, shape.RadixOut)), at.with(i, twoWay(shape, shape.Radix, []int{k})))
			}
		}
	}
	// These few are estimated whatever the budget, but for where each would be a long run.
	events := v.mostEvents
	if !v.tooCostly(at.structure) {
		v.mostEvents = never
	}
	v.evaluate(simpler...)
	v.mostEvents = events
}

// plainRadices returns the single radices that may stand for a shape's several: each of them, and those between.
func plainRadices(shape coll.Shape) []int {
	all := slices.Concat(shape.Radix, shape.RadixOut)
	if len(all) < 2 {
		return nil
	}
	all = append(all, geometricRange(slices.Min(all), min(slices.Max(all), 16))...)
	slices.Sort(all)
	return slices.Compact(all)
}

// holds reports whether a method that takes a time is as good an answer as the fastest. None that
// is slower than the defaults or a textbook algorithm is. Where figures vary, all their values count.
func (v *tuneCase) holds(m coll.Method, time float64) bool {
	if v.varied {
		return v.worstLoss(m) <= v.leastWorstLoss+max(v.tolerance, leastTolerance)
	}
	fastest := v.fastestFinalist.finalTime()
	bound := fastest * (1 + max(v.tolerance, leastTolerance))
	if v.target == nil {
		bound = min(bound, v.defaults.finalTime())
	}
	for _, c := range v.textbook {
		if v.repeats == 1 && v.target == nil {
			bound = min(bound, v.errorModel.predict(c))
		}
	}
	return time <= max(bound, fastest)
}
