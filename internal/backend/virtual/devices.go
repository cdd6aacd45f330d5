package virtual

import (
	"context"

	hfi1emu "github.com/simrun/simrun/hw/hfi1/emu"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual/wiring"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/sim"
)

// Devices is a scenario's ranks, emulated devices and faults with no runtime on them, for
// code that uses the devices itself. The workload plays no part.
type Devices struct {
	World *hostemu.World
	Verbs *verbsemu.Fabric
	PSM2  *hfi1emu.Fabric
	// OnKill, if set, is told of each rank that a fault kills, after its devices are released.
	OnKill func(rank int)

	v *simulation
}

// NewDevices sets up a job's devices, with the neighbors under way and the faults armed.
func NewDevices(ctx context.Context, j *backend.Job) (*Devices, error) {
	v := &simulation{Job: j, oneCell: true}
	if err := v.build(); err != nil {
		return nil, err
	}
	v.startRecording()
	devices, err := wiring.NewDevices(v.world)
	if err != nil {
		return nil, j.Errorf("cluster", "%v", err)
	}
	v.emulation = &emulation{Devices: devices}
	v.world.Machine().TrackActivity()
	if err := v.startNeighbors(ctx); err != nil {
		return nil, err
	}
	d := &Devices{World: v.world, Verbs: devices.Verbs, PSM2: devices.PSM2, v: v}
	return d, v.injectFaults(ownedDevices{emulatedDevices{devices}, d})
}

// Began returns the time at which the job starts, which is 0 unless it has neighbors.
func (d *Devices) Began() sim.Time { return d.v.began }

type ownedDevices struct {
	emulatedDevices

	owner *Devices
}

func (d ownedDevices) Kill(rank int, cause string) {
	d.emulatedDevices.Kill(rank, cause)
	if d.owner.OnKill != nil {
		d.owner.OnKill(rank)
	}
}

// Attach gives a rank its libibverbs, which a fault that kills the rank releases. Faults
// count and slow the rank's work only if the owner's Core is that of its host in World.
func (d *Devices) Attach(rank int, o verbsemu.Owner) *verbsemu.Library {
	d.v.emulation.Libraries[rank] = d.Verbs.Attach(o)
	return d.v.emulation.Libraries[rank]
}

// Run runs the kernel until nothing more can happen. Ranks that are unfinished and left
// waiting still meet the faults to come.
func (d *Devices) Run(ctx context.Context) error { return d.v.advance(ctx) }

// Finish releases the devices, and completes a result whose outcome, errors and warnings
// the caller has set. Ranks that failed in World, killed ones included, come before those
// errors.
func (d *Devices) Finish(run *result.Run) {
	v := d.v
	v.run = run
	run.Seed = v.Seed
	run.Digest = v.world.Machine().Kernel.Digest()
	if failures := v.world.Failures(); len(failures) > 0 {
		run.Errors = append(backend.GroupFailures(failures), run.Errors...)
		run.Outcome = result.OutcomeError
	}
	v.reportFaults()
	v.reportNeighbors()
	v.reportCounters()
	d.Verbs.Close()
}
