package virtual

import (
	"github.com/simrun/simrun/hw/aggregation"
	aggregationemu "github.com/simrun/simrun/hw/aggregation/emu"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/transport"
)

// asAgreed is the layout of ranks on the model, once they have a plan.
type asAgreed struct {
	*transport.Plan

	world    *hostemu.World
	switches *aggregationemu.Switches
}

func (v *simulation) layoutOf(plan *transport.Plan) asAgreed {
	return asAgreed{plan, v.world, aggregationemu.New(v.world, v.Lossy())}
}

func (l asAgreed) Switches() aggregation.Switches { return l.switches }

func (l asAgreed) Place(rank int) subgroup.Place {
	return subgroup.Place{
		Domain: int32(l.Domain(rank)), Position: l.world.Host(rank).Position(),
		Switch: int32(l.world.Machine().Leaf(l.world.NodeIndex(rank))), Node: int32(l.world.NodeIndex(rank)),
	}
}
