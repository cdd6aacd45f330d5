package virtual

import (
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual/wiring"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/transport"
)

// Survey returns what start-up would find and agree on, without a run. If start-up would
// fail, the error says why, and there may still be a plan.
func Survey(j *backend.Job) (*transport.Plan, coll.Layout, error) {
	v := &simulation{Job: j}
	if err := v.build(); err != nil {
		return nil, nil, err
	}
	plan, err := wiring.Plan(v.world, j.Job.Env, transport.ReadSettings(j.Params))
	return plan, v.layoutOf(plan), err
}

// Layout returns where start-up would find a job's ranks.
func Layout(j *backend.Job) (coll.Layout, error) {
	if j.Cluster.LogGP != nil {
		return equidistant(j.Placement.Slots), nil
	}
	_, layout, err := Survey(j)
	return layout, err
}
