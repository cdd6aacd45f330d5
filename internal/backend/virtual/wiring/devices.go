// Package wiring joins the runtime's transports to a model machine: on emu by giving each
// rank emulated devices, and on sim by turning the plan that those devices would lead
// to into routes for the direct endpoint.
package wiring

import (
	hfi1emu "github.com/simrun/simrun/hw/hfi1/emu"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/verbs"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/runtime/transport"
)

// Devices is the emulated libraries of a world's ranks.
type Devices struct {
	World *hostemu.World
	Verbs *verbsemu.Fabric
	PSM2  *hfi1emu.Fabric
	// Libraries holds each rank's libibverbs.
	Libraries []*verbsemu.Library
}

// NewDevices gives every rank its libraries.
func NewDevices(w *hostemu.World) (*Devices, error) {
	fabric, err := verbsemu.New(w.Machine())
	if err != nil {
		return nil, err
	}
	d := &Devices{Verbs: fabric, World: w, PSM2: hfi1emu.New(w), Libraries: make([]*verbsemu.Library, w.Size())}
	for rank := range d.Libraries {
		owner := verbsemu.Rank(w.Host(rank))
		owner.NewestFirst = true
		d.Libraries[rank] = fabric.Attach(owner)
	}
	return d, nil
}

// Hardware returns all of a rank's hardware but its shared memory.
func (d *Devices) Hardware(rank int) transport.Hardware {
	return transport.Hardware{
		Host:  d.World.Host(rank),
		Verbs: func() (verbs.Library, error) { return d.Libraries[rank], nil },
		PSM2:  d.PSM2.Loader(rank),
	}
}
