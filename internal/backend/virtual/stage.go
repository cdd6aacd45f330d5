package virtual

import (
	"context"

	hfi1emu "github.com/simrun/simrun/hw/hfi1/emu"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	verbsemu "github.com/simrun/simrun/hw/verbs/emu"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual/wiring"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// Stage is a scenario's ranks, emulated devices and faults with no runtime on them, for
// code that uses the devices itself. The workload plays no part.
type Stage struct {
	Job   *backend.Job
	World *hostemu.World
	Verbs *verbsemu.Fabric
	PSM2  *hfi1emu.Fabric
	// OnKill, if set, is told of each rank that a fault kills, after its devices are released.
	OnKill func(rank int)

	v *simulation
}

// NewStage sets a stage on emu, with the faults armed. Its errors are [*scenario.Error].
func NewStage(s *scenario.Scenario, o backend.Options) (*Stage, error) {
	if s.Backend != scenario.Emu {
		return nil, s.Errorf("backend", "code that uses devices itself runs on emu, not %s; set backend: emu", s.Backend)
	}
	for _, key := range [...]string{"expect.metrics", "expect.transports"} {
		if s.Has(key) {
			return nil, s.Errorf(key, "code that uses devices itself has no rows and no transports; remove the key")
		}
	}
	if len(s.Neighbors) > 0 {
		return nil, s.Errorf("neighbors", "code that uses devices itself cannot run beside other jobs; use a background_traffic fault")
	}
	placement, err := s.Place()
	if err != nil {
		return nil, err
	}
	v := &simulation{Job: &backend.Job{Scenario: s, Options: o, Placement: placement}, oneCell: true}
	if err := v.build(); err != nil {
		return nil, err
	}
	v.startRecording()
	devices, err := wiring.NewDevices(v.world)
	if err != nil {
		return nil, s.Errorf("cluster", "%v", err)
	}
	v.emulation = &emulation{Devices: devices}
	st := &Stage{Job: v.Job, World: v.world, Verbs: devices.Verbs, PSM2: devices.PSM2, v: v}
	return st, v.injectFaults(stageDevices{emulatedDevices{devices}, st})
}

type stageDevices struct {
	emulatedDevices

	stage *Stage
}

func (d stageDevices) Kill(rank int, cause string) {
	if d.emulatedDevices.Kill(rank, cause); d.stage.OnKill != nil {
		d.stage.OnKill(rank)
	}
}

// Attach gives a rank its libibverbs, which a fault that kills the rank releases. Faults
// count and slow the rank's work only if the owner's Core is that of its host in World.
func (st *Stage) Attach(rank int, o verbsemu.Owner) *verbsemu.Library {
	st.v.emulation.Libraries[rank] = st.Verbs.Attach(o)
	return st.v.emulation.Libraries[rank]
}

// Run runs the kernel until nothing more can happen. Ranks that are unfinished and left
// waiting still meet the faults to come.
func (st *Stage) Run(ctx context.Context) error { return st.v.advance(ctx) }

// Finish releases the devices, and completes a result whose outcome, errors and warnings
// the caller has set. Ranks that failed in World, killed ones included, come before those
// errors. [result.Run.Passed] then says whether the scenario's expectations are met.
func (st *Stage) Finish(run *result.Run) {
	v := st.v
	v.run, run.Seed, run.Digest = run, v.Seed, v.world.Machine().Kernel.Digest()
	if failures := v.world.Failures(); len(failures) > 0 {
		run.Outcome, run.Errors = result.OutcomeError, append(backend.GroupFailures(failures), run.Errors...)
	}
	v.reportFaults()
	v.reportCounters()
	st.Verbs.Close()
	v.Judge(run)
}
