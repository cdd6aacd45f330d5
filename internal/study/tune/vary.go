package tune

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
)

// variant is an instance with one figure at another value.
type variant struct {
	scenario.Setting

	instance *instance
}

// addVariants gives each instance a variant for each value. Doubts are those that the user did not type,
// and one that the scenario cannot take is no mistake of theirs.
func (s *Study) addVariants(doc *scenario.Document, axes []scenario.Axis, doubts bool) error {
	for _, axis := range axes {
		for _, value := range axis.Values {
			err := s.addVariant(doc, scenario.Setting{Key: axis.Key, Value: value}, doubts)
			if err != nil && !doubts {
				return err
			}
			if err != nil {
				s.warnings = append(s.warnings, fmt.Sprintf("%s is not tried at %s: %v", axis.Key, value, err))
			}
		}
	}
	return nil
}

func (s *Study) addVariant(doc *scenario.Document, figure scenario.Setting, doubt bool) error {
	doc, err := doc.SetFlag("--vary "+figure.Key+"="+figure.Value, figure.Key, figure.Value)
	if err != nil {
		return err
	}
	points, _, err := sweep.Works(doc)
	if err != nil {
		return err
	}
	points = joinByLayout(points)
	for i, at := range s.instances {
		if len(points) != len(s.instances) || !sameWork(at.scenario, points[i]) {
			return fmt.Errorf("--vary %s changes the job or its work, and rules are for one of each; use --sweep", figure.Key)
		}
		other := *at
		other.scenario, other.variants = points[i], nil
		other.settings, err = points[i].Collectives(at.algorithms()...)
		if err == nil && !doubt {
			err = launch.Check(points[i], at.launch)
		}
		if err != nil {
			return err
		}
		for _, warning := range points[i].Warnings {
			if !doubt && !slices.Contains(at.scenario.Warnings, warning) && !slices.Contains(s.warnings, warning) {
				s.warnings = append(s.warnings, warning)
			}
		}
		at.variants = append(at.variants, variant{figure, &other})
	}
	return nil
}

func sameWork(a, b *scenario.Scenario) bool {
	return shapeOf(a) == shapeOf(b) && a.Backend == b.Backend &&
		slices.EqualFunc(a.Workload, b.Workload, sameCalls)
}

func sameCalls(a, b scenario.Step) bool {
	return a.Op == b.Op && a.Algorithm == b.Algorithm && slices.Equal(a.Bytes, b.Bytes)
}

// weighVariants finds the best that the case could do under each variant: by a search of its own if
// the user has asked for it, and else among its nearest rivals.
func (v *tuneCase) weighVariants(ctx context.Context) {
	if len(v.variants) == 0 {
		return
	}
	v.contenders = v.nearestRivals()
	for _, other := range v.variants {
		s := newSearch(ctx, newBench(other.instance, v.index, &other.instance.scenario.Workload[v.index], v.bytes))
		v.searches = append(v.searches, s)
		if plan := s.plan(&coll.Method{}); plan != nil && v.varied {
			s.setBudget(plan)
			s.explore(plan)
			if s.best.time != never {
				v.contenders = append(v.contenders, s.best.method())
			}
		}
	}
	for _, m := range v.contenders {
		v.worstLoss(m)
	}
}

// mostRivalsWeighed bounds the settings that are estimated under each variant.
const mostRivalsWeighed = 8

// nearestRivals returns the fastest candidates that differ in more than a step of a radix.
func (s *search) nearestRivals() (rivals []coll.Method) {
	points := mapped(s.candidates, func(c *candidate) point { return point{c.setting, c.estimate} })
	most, seen := mostRivalsWeighed, map[string]bool{}
	if s.large() {
		most = mostRivals
	}
	for _, p := range leading(points, worthLadder, s.best.time, len(points)) {
		kind := fmt.Sprint(len(p.tiers), p.segment)
		for _, shape := range p.shapes {
			kind += fmt.Sprint(shape.Algorithm, bits.Len(uint(orDefault(shape.Radix, []int{0})[0])))
		}
		if !seen[kind] && len(rivals) < most {
			seen[kind], rivals = true, append(rivals, p.method())
		}
	}
	return rivals
}

// loss returns by what share a method's estimate is above the least, and whose that is.
func (s *search) loss(m coll.Method) (float64, *candidate) {
	c := s.considerMethod(m)
	if c == nil {
		return never, nil
	}
	best := c
	for _, other := range s.candidates {
		if other.estimate < best.estimate {
			best = other
		}
	}
	return c.estimate/best.estimate - 1, best
}

// worstLoss is the greatest loss of a method, on the scenario or any variant.
func (v *tuneCase) worstLoss(m coll.Method) float64 {
	worst, _ := v.loss(m)
	for _, s := range v.searches {
		loss, _ := s.loss(m)
		worst = max(worst, loss)
	}
	return worst
}

// byWorstLoss returns the contenders and finalists that pass a filter, from the least worst loss.
func (v *tuneCase) byWorstLoss(allowed func(coll.Method) bool) []coll.Method {
	methods := slices.Concat(mapped(v.finalists, func(e *entry) coll.Method { return e.method }), v.contenders)
	methods = slices.DeleteFunc(methods, func(m coll.Method) bool { return !allowed(m) })
	sortBy(methods, v.worstLoss)
	return methods
}

// mostRobust runs the method that can lose least.
func (v *tuneCase) mostRobust(a runBatch, allowed func(coll.Method) bool) *entry {
	m := v.byWorstLoss(allowed)[0]
	if c := v.considerMethod(m); c != nil {
		return v.finalist(a, c, m)
	}
	return nil
}

// risks returns what the chosen method loses under each variant, from the most.
func (v *tuneCase) risks() (risks []Risk) {
	for i, s := range v.searches {
		if loss, best := s.loss(v.chosen); best != nil {
			risks = append(risks, Risk{Setting: v.variants[i].Setting, Loss: loss, Best: best.method()})
		}
	}
	sortBy(risks, func(r Risk) float64 { return -r.Loss })
	return risks
}
