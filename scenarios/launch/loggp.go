package launch

import (
	"github.com/simrun/simrun/hw/loggp"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/scenarios"
)

// freeMachine returns the seats of a cluster, on which no work costs anything and
// all events share one queue: LogGP has neither other costs nor a lookahead.
func freeMachine(c *model.Cluster, config model.Config) (*model.Cluster, model.Config) {
	free := *c
	free.Costs = model.Costs{}
	return &free, model.Config{Seed: config.Seed}
}

// wireLogGP puts endpoints on the LogGP rule beneath the runtime, and no shared memory.
func wireLogGP(v *virtual) (wiring, error) {
	network := loggp.NewNetwork(v.world, v.Cluster.LogGP)
	return wiring{
		layout: equidistant(v.placement.Slots),
		devices: func(rank int) coll.Devices {
			return coll.Devices{Host: v.world.Host(rank), Endpoint: network.Endpoint(rank)}
		},
		transport: func(_, _ int) string { return "loggp" },
		rest:      network.Rest,
	}, nil
}

// equidistant is the layout of ranks that share nothing.
type equidistant []scenarios.Slot

func (l equidistant) Size() int { return len(l) }

func (l equidistant) Place(rank int) subgroup.Place {
	return subgroup.Place{Domain: -1, Socket: -1, Switch: -1, Node: l[rank].Node}
}

func (equidistant) Reaches(_, _ int, _ string) bool { return true }

func (equidistant) SingleCopy(int) bool { return false }
