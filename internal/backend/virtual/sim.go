package virtual

import (
	"github.com/simrun/simrun/hw/direct"
	shmemu "github.com/simrun/simrun/hw/shm/emu"
	"github.com/simrun/simrun/internal/backend/virtual/wiring"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/transport"
)

// openSim puts direct endpoints and emulated shared memory beneath the runtime. They
// follow the plan that the transports would.
func (v *simulation) openSim() error {
	plan, err := wiring.Plan(v.world, v.Scenario.Job.Env, transport.ReadSettings(v.Params))
	if err != nil {
		return err
	}
	v.run.Warn(plan.Warnings()...)
	network := direct.NewNetwork(v.world, wiring.NewRouter(v.world, plan))
	shared := shmemu.New(v.world)
	if verbs := &plan.Settings().Verbs; v.Lossy() && plan.Uses(transport.PSM2) {
		network.Resend(direct.PSM2Retries())
	} else if v.Lossy() {
		policy := direct.VerbsRetries(verbs.Timeout, verbs.RetryCount)
		policy.Warn = func(text string) { v.run.Warn(text) }
		network.Resend(policy)
	}
	if err := wiring.Reserve(shared, plan, v.Segments()); err != nil {
		return err
	}
	v.follow(plan, func(rank int) coll.Devices {
		return coll.Devices{Host: v.world.Host(rank), Endpoint: network.Endpoint(rank), Memory: shared.Memory(rank)}
	})
	v.rest, v.removePort = network.Rest, network.RemovePort
	return nil
}
