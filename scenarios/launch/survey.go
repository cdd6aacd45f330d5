package launch

import (
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch/internal/rig"
)

// Layout returns where start-up would find a scenario's ranks, so that collectives can
// be planned without a run. On real hardware it is only what the scenario promises.
func Layout(s *scenarios.Scenario, o Options) (coll.Layout, error) {
	j, err := newJob(s, o)
	switch {
	case err != nil:
		return nil, err
	case s.Backend == scenarios.Real:
		return asPlaced{j.placement.Slots}, nil
	case s.Cluster.LogGP != nil:
		return equidistant(j.placement.Slots), nil
	}
	v := &virtual{job: j}
	if err := v.build(); err != nil {
		return nil, err
	}
	plan, err := rig.Plan(v.world, v.Job.Env, transport.ReadSettings(v.Params))
	return asAgreed{plan, v.world}, err
}
