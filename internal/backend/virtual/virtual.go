// Package virtual runs a job on the model, in virtual time: the sim and emu backends.
package virtual

import (
	"context"
	"fmt"
	"runtime"

	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/fault"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/sim"
)

// simulation is a run on the model, which is what sim and emu have in common.
type simulation struct {
	*backend.Job
	substrate

	world      *hostemu.World
	group      *coll.Group
	ranks      []virtualRank
	workspaces []coll.Workspace // by lane
	flows      []backend.TrafficLog
	run        *result.Run
	// emulation is nil on sim.
	emulation *emulation
	// faults is nil if there are none.
	faults    *fault.Injector
	neighbors []*neighbor
	// began is when the job did, which is 0 unless it waited for neighbors.
	began sim.Time
	// oneCell is for a caller whose own events touch any node.
	oneCell bool
}

// virtualRank keeps a rank's state in one piece of memory.
type virtualRank struct {
	runner workload.Runner // first, as the kernel prefetches from the program on
	coll.Rank
}

// Run runs a job on sim or emu. A failure is part of the result.
func Run(ctx context.Context, j *backend.Job) (run *result.Run) {
	if limit := j.Options.Timeout; limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, fmt.Errorf("the simulation did not end within the timeout of %v", limit))
		defer cancel()
	}
	run = &result.Run{Outcome: result.OutcomeOK, Seed: j.Seed}
	// A program cannot be rehearsed, so its ranks connect each other as they go.
	v := &simulation{Job: j, run: run, oneCell: j.Backend == scenario.Emu && j.Programs != nil}
	if err := v.build(); err != nil {
		return backend.Fail(run, err)
	}
	v.startRecording()
	kernel := v.world.Machine().Kernel
	defer func() {
		// A user's algorithm runs inside the kernel, and may be what panics.
		if cause := recover(); cause != nil {
			backend.Fail(run, fmt.Errorf("panic at %v with seed %d: %v", v.world.Now(), j.Seed, cause))
		}
		run.Digest += kernel.Digest()
		if ctx.Err() != nil && run.Outcome != result.OutcomeOK && j.Expect != nil {
			run.Unmet = append(run.Unmet, "the run was cut short")
		}
		v.reportFaults()
		v.reportNeighbors()
		v.reportCounters()
		if v.release != nil {
			if err := v.release(); err != nil {
				backend.Fail(run, err)
			}
		}
		for i := range v.flows {
			run.Traffic = v.flows[i].AppendTo(run.Traffic, v.transport)
		}
	}()
	if err := v.openDevices(); err != nil {
		return backend.Fail(run, err)
	}
	j.TransportOf = v.transport
	if err := v.preconnect(ctx); err != nil {
		return backend.Fail(run, err)
	}
	if err := v.startNeighbors(ctx); err != nil {
		return backend.Fail(run, err)
	}
	if err := v.injectFaults(v.faultDevices()); err != nil {
		return backend.Fail(run, err)
	}
	v.initRanks()
	defer j.ClosePrograms()
	for i, t := range j.Tasks() {
		if i > 0 && j.Size() >= hugeJob {
			kernel.Trim()
			runtime.GC()
		}
		if err := v.runTask(ctx, t); err != nil {
			backend.Fail(run, err)
		}
		if run.Outcome != result.OutcomeOK {
			return run
		}
	}
	if v.finish != nil {
		if err := v.finish(); err != nil {
			backend.Fail(run, err)
		}
	}
	return run
}

// hugeJob is the ranks from which what one row held is freed for the next, which may need other things.
const hugeJob = 1 << 19

// initRanks gives each rank its runtime.
func (v *simulation) initRanks() {
	v.group = coll.NewWorld(v.Settings, v.layout)
	v.workspaces = make([]coll.Workspace, v.world.Machine().Kernel.Lanes())
	if v.Options.Traffic {
		v.flows = make([]backend.TrafficLog, len(v.workspaces))
		for lane := range v.workspaces {
			v.workspaces[lane].Listen(v.flows[lane].Add)
		}
	}
	v.ranks = sim.Table[virtualRank](v.Size())
	sim.Fill(v.world.Machine().Kernel, v.ranks, func(rank int, r *virtualRank) {
		r.Init(v.group, rank, v.devices(rank), &v.workspaces[v.world.Node(rank).Partition().Lane()])
	})
}
