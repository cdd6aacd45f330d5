package launch

import (
	"github.com/simrun/simrun/hw/direct"
	shmemu "github.com/simrun/simrun/hw/shm/emu"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/scenarios"
)

// wireSim puts direct endpoints and emulated shared memory beneath the runtime.
func wireSim(v *virtual) (wiring, error) {
	routes := &simRoutes{
		virtual: v, asPlaced: asPlaced{v.placement.Slots},
		local:  direct.Route{EagerLimit: 8 << 10, SingleCopy: v.Cluster.Node.SingleCopy},
		remote: direct.Route{EagerLimit: 8 << 10, Rails: []direct.Rail{{}}},
	}
	network, shared := direct.NewNetwork(v.world, routes), shmemu.New(v.world)
	for rank := range v.size() {
		for _, segment := range v.settings.Segments() {
			if err := shared.Memory(rank).Reserve(segment.ID, segment.Name, segment.Size); err != nil {
				return wiring{}, err
			}
		}
	}
	return wiring{
		layout: routes,
		devices: func(rank int) coll.Devices {
			return coll.Devices{Host: v.world.Host(rank), Endpoint: network.Endpoint(rank), Memory: shared.Memory(rank)}
		},
		transport: func(from, to int) string {
			if len(routes.Route(from, to).Rails) == 0 {
				return "shm"
			}
			return "verbs"
		},
	}, nil
}

type simRoutes struct {
	asPlaced

	virtual       *virtual
	local, remote direct.Route
}

func (r *simRoutes) slot(rank int) scenarios.Slot { return r.slots[rank] }

func (r *simRoutes) Route(from, to int) *direct.Route {
	if r.slot(from).Node == r.slot(to).Node {
		return &r.local
	}
	return &r.remote
}

func (r *simRoutes) Place(rank int) subgroup.Place {
	place := r.asPlaced.Place(rank)
	place.Switch = int32(r.virtual.world.Machine().Leaf(int(place.Domain)))
	return place
}
