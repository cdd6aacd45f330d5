package launch

import (
	"github.com/simrun/simrun/hw/loggp"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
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
		layout: equidistant(v.size()),
		devices: func(rank int) coll.Devices {
			return coll.Devices{Host: v.world.Host(rank), Endpoint: network.Endpoint(rank)}
		},
		transport: func(_, _ int) string { return "loggp" },
		rest:      network.Rest,
	}, nil
}

// equidistant is the layout of so many ranks that share nothing.
type equidistant int

func (n equidistant) Size() int { return int(n) }

func (equidistant) Place(int) subgroup.Place {
	return subgroup.Place{Domain: -1, Socket: -1, Switch: -1}
}

func (equidistant) Reaches(_, _ int, _ string) bool { return true }

func (equidistant) SingleCopy(int) bool { return false }
