package virtual

import (
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/transport"
)

// substrate is what a backend puts beneath the runtime.
type substrate struct {
	layout coll.Layout
	// devices may be called from several threads.
	devices func(rank int) coll.Devices
	// transport names what carries the messages between two ranks.
	transport func(from, to int) string
	// rest, if set, leaves the devices idle before each row.
	rest func()
	// removePort, if set, tells sim's endpoints that an adapter is gone.
	removePort func(model.PortID)
	// finish, if set, checks the devices after the last row.
	finish func() error
	// release, if set, closes the devices, however the run ends.
	release func() error
}

// openDevices starts the substrate that the scenario asks for. It may add warnings to v.run.
func (v *simulation) openDevices() error {
	switch {
	case v.Backend == scenario.Emu:
		return v.openEmu()
	case v.Cluster.LogGP != nil:
		v.openLogGP()
		return nil
	}
	return v.openSim()
}

// follow makes the substrate of devices that follow a plan.
func (v *simulation) follow(plan *transport.Plan, devices func(rank int) coll.Devices) {
	for rank := range v.Size() {
		// The first rail carries every message but the stripes of large ones.
		if rails := plan.Rails(rank, rank); len(rails) > 0 {
			v.world.Host(rank).Core.UseAdapter(rails[0].From.Device)
		}
	}
	v.substrate = substrate{
		layout: v.layoutOf(plan), devices: devices,
		transport: func(from, to int) string { return plan.Transport(from, to).String() },
	}
}
