package virtual

import (
	"context"
	"errors"
	"fmt"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual/wiring"
	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/fault"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// CheckFaults tries the faults on a machine of their own, which alone knows its cables.
func CheckFaults(j *backend.Job) error {
	if len(j.Faults) == 0 {
		return nil
	}
	v := &simulation{Job: j}
	if err := v.build(); err != nil {
		return err
	}
	return v.injectFaults(noDevices{})
}

// injectFaults arms the scenario's faults, once start-up is over.
func (v *simulation) injectFaults(devices fault.Devices) (err error) {
	if len(v.Faults) == 0 {
		return nil
	}
	if v.emulation != nil {
		v.emulation.PSM2.Resend()
	}
	v.faults, err = fault.Inject(v.Faults, v.Seed, v.began, v.world, devices)
	if err == nil {
		return nil
	}
	errs := bind.Split(err)
	for i, err := range errs {
		if refused, ok := errors.AsType[*fault.Error](err); ok {
			errs[i] = v.Errorf("faults."+refused.Key(), "%v", refused)
		}
	}
	v.faults = nil
	return errors.Join(errs...)
}

// faultDevices returns what the faults must tell besides the model.
func (v *simulation) faultDevices() fault.Devices {
	if v.emulation == nil {
		return noDevices{v.removePort}
	}
	return emulatedDevices{v.emulation.Devices}
}

type noDevices struct{ removePort func(model.PortID) }

func (noDevices) Disturb()                                   {}
func (noDevices) SetPortState(model.PortID, model.PortState) {}
func (noDevices) Kill(int, string)                           {}

func (d noDevices) RemoveAdapter(id model.PortID, _ string) {
	if d.removePort != nil {
		d.removePort(id)
	}
}

type emulatedDevices struct{ *wiring.Devices }

func (d emulatedDevices) Disturb() { d.Verbs.Disturb() }

func (d emulatedDevices) SetPortState(id model.PortID, state model.PortState) {
	if !d.World.Machine().PortInfo(id).Adapter.OmniPath() {
		d.Verbs.SetPortState(id, state)
	}
}

func (d emulatedDevices) RemoveAdapter(id model.PortID, cause string) {
	d.Verbs.RemoveAdapter(id, cause)
}

func (d emulatedDevices) Kill(rank int, cause string) { d.Libraries[rank].Kill(cause) }

// advance runs the kernel until nothing more can happen.
func (v *simulation) advance(ctx context.Context) error {
	if v.faults != nil {
		return v.faults.Run(ctx, v.runKernel)
	}
	if v.Options.Probe != nil {
		return v.probe(ctx, v.Options.Probe)
	}
	return v.runKernel(ctx)
}

func (v *simulation) runKernel(ctx context.Context) error {
	if v.neighbors == nil {
		return v.world.Machine().Kernel.Run(ctx)
	}
	_, err := v.runBesideNeighbors(ctx, sim.Horizon)
	return err
}

// reportFaults records what became of the faults. One that never fired fails the run,
// whatever was expected: the scenario did not test what it says.
func (v *simulation) reportFaults() {
	records := make([]fault.Record, len(v.Faults))
	if v.faults != nil {
		records = v.faults.Records()
	}
	for i, r := range records {
		key := fmt.Sprint("faults.", i)
		f := result.Fault{Kind: string(v.Faults[i].Kind), Target: r.Target, Fired: r.Fired, Hits: r.Hits}
		if r.Fired {
			f.Start = result.Time(r.Start)
		}
		if r.Ended {
			f.End = result.Time(r.End)
		}
		v.run.Faults = append(v.run.Faults, f)
		switch {
		case v.faults == nil:
			v.run.Unmet = append(v.run.Unmet, v.Errorf(key, "%s never fired: the job did not start", f.Kind).Error())
		case !r.Fired:
			err := v.Errorf(key, "%s never fired: %s", f.Kind, r.Missed)
			v.run.Unmet = append(v.run.Unmet, err.Error())
			if v.run.Outcome == result.OutcomeOK {
				backend.Fail(v.run, err)
			}
		case r.Hits == 0:
			v.run.Warn(v.Errorf(key, "%s fired, but lost or slowed nothing on %s", f.Kind, r.Target).Error())
		}
	}
}
