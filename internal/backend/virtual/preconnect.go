package virtual

import (
	"context"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
)

// preconnect makes the connections that a large job on emu will use. They take no time, like
// the rest of start-up, so they cannot be made later by ranks that run in different cells.
func (v *simulation) preconnect(ctx context.Context) error {
	if v.emulation == nil || v.world.Machine().Kernel.Serial() || !v.emulation.session.ConnectsOnFirstUse() {
		return nil
	}
	var err error
	rehearse(ctx, v.Job, func(from, to int) {
		if err == nil {
			err = v.emulation.session.Connect(from, to)
		}
	})
	return err
}

// rehearse tells of each send in a short run of a job on sim. Whatever ends it early will
// end the job too, which then reports it.
func rehearse(ctx context.Context, j *backend.Job, sent func(from, to int)) {
	s := *j.Scenario
	s.Backend, s.Expect, s.Workload = scenario.Sim, nil, nil
	for _, step := range j.Workload {
		step.Data, step.Warmup, step.Iterations = scenario.DataNone, nil, 1
		if step.Sync == scenario.SyncBarrier {
			step.Iterations = 2
		}
		s.Workload = append(s.Workload, step)
	}
	short := *j
	short.Scenario, short.Options = &s, backend.Options{Threads: 1}
	v := &simulation{Job: &short, run: &result.Run{Outcome: result.OutcomeOK}}
	if v.build() != nil || v.openSim() != nil {
		return
	}
	untapped := v.devices
	v.devices = func(rank int) coll.Devices {
		d := untapped(rank)
		d.Endpoint = tappedEndpoint{d.Endpoint, rank, sent}
		return d
	}
	v.initRanks()
	for _, t := range short.Tasks() {
		if v.runTask(ctx, t) != nil || v.run.Outcome != result.OutcomeOK {
			return
		}
	}
}

type tappedEndpoint struct {
	host.Endpoint

	rank int
	sent func(from, to int)
}

func (e tappedEndpoint) Send(id host.RequestID, to int, tag host.Tag, buf host.Buffer, mode host.SendMode) (bool, error) {
	e.sent(e.rank, to)
	return e.Endpoint.Send(id, to, tag, buf, mode)
}
