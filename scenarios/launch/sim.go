package launch

import (
	"github.com/simrun/simrun/hw/direct"
	shmemu "github.com/simrun/simrun/hw/shm/emu"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/scenarios/launch/internal/rig"
)

// wireSim puts direct endpoints and emulated shared memory beneath the runtime. They
// follow the plan that the transports would.
func wireSim(v *virtual) (wiring, error) {
	plan, err := rig.Plan(v.world, v.Job.Env, transport.ReadSettings(v.Params))
	if err != nil {
		return wiring{}, err
	}
	v.warn(plan.Warnings()...)
	network, shared := direct.NewNetwork(v.world, rig.NewRouter(v.world, plan)), shmemu.New(v.world)
	if verbs := &plan.Settings().Verbs; v.Lossy() && plan.Uses(transport.PSM2) {
		network.Resend(direct.PSM2Patience())
	} else if v.Lossy() {
		network.Resend(direct.VerbsPatience(verbs.Timeout, verbs.RetryCount))
	}
	if err := rig.Reserve(shared, plan, v.segments()); err != nil {
		return wiring{}, err
	}
	return v.follow(plan, func(rank int) coll.Devices {
		return coll.Devices{Host: v.world.Host(rank), Endpoint: network.Endpoint(rank), Memory: shared.Memory(rank)}
	}), nil
}
