package tune

import (
	"context"
	"math"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
)

// Estimator gives the search's estimates for one op and size on one layout.
type Estimator struct{ e *estimator }

// Estimators returns one for each case of a study on sim, in place of running it.
func (s *Study) Estimators(ctx context.Context) (all []Estimator, err error) {
	for i, at := range s.instances {
		placement, _ := at.scenario.Place() // the instance's check has reported any error
		if err := at.adopt(len(placement.Slots), placement.Nodes); err != nil {
			return nil, err
		}
		for _, v := range slices.Concat(s.series[i]...) {
			all = append(all, Estimator{newEstimator(ctx, v.bench)})
		}
	}
	return all, nil
}

// Time estimates a method, in picoseconds. It may be infinite if it would be above a limit.
func (e Estimator) Time(m coll.Method, limit float64) (float64, error) {
	plan := e.e.plan(&m)
	if plan == nil || e.e.lowerBound(plan, m.Segment) > limit {
		return math.Inf(1), nil
	}
	found, err := e.e.of(m, plan, min(limit, never))
	if found.time == never {
		return math.Inf(1), err
	}
	return found.time, err
}

// Events counts what the estimates have cost.
func (e Estimator) Events() float64 { return e.e.events }

// Traits returns those of the layout.
func (e Estimator) Traits() coll.Traits { return coll.NewWorld(e.e.settings, e.e.layout).Traits() }

// Flat returns the op's flat algorithms, from that with the fewest messages.
func (e Estimator) Flat() []coll.Method {
	return mapped(e.e.textbookPlans(), (*coll.Plan).Method)
}
