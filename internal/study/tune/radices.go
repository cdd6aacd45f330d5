package tune

import (
	"context"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// RadixCurves is how the time of one case depends on each radix of a setting. All its times are of runs on the same seeds.
type RadixCurves struct {
	result.Work

	// Answer is what the tune chose.
	Answer Trial
	// Curves vary its radices or, if it has none, those of the fastest setting that has.
	Curves []RadixCurve
}

// RadixCurve varies one radix, and leaves the rest of the setting alone.
type RadixCurve struct {
	// Level is empty for a flat algorithm. Way is "fan-in" or "fan-out", or empty if one radix serves both.
	Level, Algorithm, Way string
	Radices               []int
	Trials                []Trial
	// Chosen is the radix that gives the answer, or 0.
	Chosen int

	entries []*entry
}

// RadixCurves runs, after [Study.Run], every radix of each level around each case's answer.
func (s *Study) RadixCurves(ctx context.Context, runner *sweep.Runner) ([]RadixCurves, error) {
	var all []RadixCurves
	var answers []*entry
	var runs []*run
	for _, v := range slices.Concat(mapped(slices.Concat(s.series...), series.asked)...) {
		if v.winner == nil {
			continue
		}
		enter := func(m coll.Method) *entry {
			e := &entry{method: m}
			e.search = v.newRuns(e, v.scenario.Seed, v.searchRepeats)
			runs = append(runs, e.search...)
			return e
		}
		for _, around := range slices.Concat([]*entry{v.winner}, v.ranked()) {
			if curves := v.curvesAround(around.method, enter); curves != nil {
				all = append(all, RadixCurves{Work: v.report().Work, Curves: curves})
				answers = append(answers, enter(v.winner.method))
				break
			}
		}
	}
	if err := doRuns(ctx, runner, runs); err != nil {
		return nil, err
	}
	for i := range all {
		all[i].Answer = trial(answers[i].method, answers[i].search)
		for j := range all[i].Curves {
			all[i].Curves[j].collect()
		}
	}
	return all, nil
}

// curvesAround enters the points of a curve for each radix that the search was free to choose in a method.
func (v *tuneCase) curvesAround(m coll.Method, enter func(coll.Method) *entry) (curves []RadixCurve) {
	base, ok := v.settingFor(m)
	if !ok {
		return nil
	}
	for i, shape := range base.shapes {
		t := &base.tiers[i]
		option, ways := t.option(shape), []string{""}
		if option.radix == schedule.NoRadix || t.size <= 2 {
			continue
		}
		if option.out {
			ways = []string{"fan-in", "fan-out"}
		}
		for _, way := range ways {
			curve, own := RadixCurve{Level: t.grouper, Algorithm: shape.Algorithm, Way: way}, shape.Radix
			if way == "fan-out" {
				own = shape.Out()
			}
			if len(own) == 1 && m.String() == v.winner.method.String() {
				curve.Chosen = own[0]
			}
			for _, radix := range radicesUpTo(t.size, curve.Chosen) {
				point := base.with(i, withRadix(shape, way, radix)).method()
				if plan := v.admit(point); plan != nil && plan.Messages() <= v.mostMessages {
					curve.entries = append(curve.entries, enter(point))
					curve.Radices = append(curve.Radices, radix)
				}
			}
			curves = append(curves, curve)
		}
	}
	return curves
}

func withRadix(shape coll.Shape, way string, radix int) coll.Shape {
	switch way {
	case "fan-in":
		shape.RadixOut = shape.Out()
		shape.Radix = []int{radix}
	case "fan-out":
		shape.RadixOut = []int{radix}
	default:
		shape.Radix = []int{radix}
	}
	return shape
}

// radicesUpTo returns each radix up to 16, then two to an octave, a group's whole size, and the chosen one.
func radicesUpTo(size, chosen int) []int {
	radices := []int{size, max(chosen, 2)}
	for radix := 2; radix < min(size, 16); radix++ {
		radices = append(radices, radix)
	}
	for radix := 16; radix < size; radix *= 2 {
		radices = append(radices, radix, min(radix+radix/2, size))
	}
	slices.Sort(radices)
	return slices.Compact(radices)
}

// collect keeps the points that ran.
func (c *RadixCurve) collect() {
	var radices []int
	for i, e := range c.entries {
		if e.time() != never {
			radices = append(radices, c.Radices[i])
			c.Trials = append(c.Trials, trial(e.method, e.search))
		}
	}
	c.Radices, c.entries = radices, nil
}
