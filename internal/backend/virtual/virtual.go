// Package virtual runs a job on the model, in virtual time: the sim and emu backends.
package virtual

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/fault"
	"github.com/simrun/simrun/internal/scenario/goal"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/transport"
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

// substrate is what a backend puts beneath the runtime.
type substrate struct {
	layout  coll.Layout
	devices func(rank int) coll.Devices
	// transport names what carries the messages between two ranks.
	transport func(from, to int) string
	// rest, if set, leaves the devices idle before each row.
	rest func()
	// finish, if set, checks the devices after the last row.
	finish func() error
	// release, if set, closes the devices, however the run ends.
	release func() error
}

// wire starts a backend's devices. It may add warnings to v.run.
type wire func(v *simulation) (substrate, error)

// wireOf chooses what lies beneath the runtime.
func wireOf(s *scenario.Scenario) wire {
	switch {
	case s.Backend == scenario.Emu:
		return wireEmu
	case s.Cluster.LogGP != nil:
		return wireLogGP
	}
	return wireSim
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
	var err error
	if v.substrate, err = wireOf(j.Scenario)(v); err != nil {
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

// From hugeJob ranks on, what one row held is freed for the next, which may need other things.
const hugeJob = 1 << 19

const (
	// ranksPerThread is the least that keeps a thread busy for a window.
	ranksPerThread = 512
	// ranksPerCache is about the most whose events of one window stay in the cache.
	ranksPerCache = 1 << 16
)

// lanes returns how many parts a job is cut into. Threads need several each to even out their loads.
func lanes(ranks, threads int) int {
	if threads > 1 {
		return ranks / ranksPerThread
	}
	return ranks / ranksPerCache
}

// build makes the machine, and places the ranks on it.
func (v *simulation) build() error {
	slots := v.Placement.Slots
	inSwitches := v.Settings != nil && v.Settings.NamesInSwitch()
	config := model.Config{
		Seed: v.Seed, Split: !v.oneCell && len(v.Faults) == 0 && v.Guest == nil && !inSwitches,
		Threads:  min(v.Options.Threads, len(slots)/ranksPerThread),
		CopyRate: model.Bandwidth(transport.ReadSettings(v.Params).Shm.Bandwidth), Counters: v.counts() || v.oneCell || v.records(),
	}
	if v.records() {
		config.Threads = 1
	} else {
		config.Lanes = lanes(len(slots), config.Threads)
	}
	if v.Shuffle {
		config.Shuffle = v.Seed<<1 | 1
	}
	for _, slot := range slots {
		config.Busy = max(config.Busy, int(slot.Node)+1)
	}
	cluster := &v.Cluster
	if cluster.LogGP != nil {
		cluster, config = freeMachine(cluster, config)
	}
	machine, err := model.New(cluster, config)
	if err != nil {
		return err
	}
	v.place(machine)
	return nil
}

// place puts the ranks on a machine.
func (v *simulation) place(machine *model.Machine) {
	slots := v.Placement.Slots
	v.world = hostemu.NewWorld(machine, hostemu.Config{
		Ranks: len(slots), Env: v.Scenario.Job.Env, Container: v.container,
		Place: func(rank int) hostemu.Place {
			return hostemu.Place{Node: slots[rank].Node, Core: int32(slots[rank].Core)}
		},
	})
}

func (v *simulation) container(rank int) (c hostemu.Container) {
	i := v.Scenario.Job.ContainerOf(rank)
	if i < 0 {
		return c
	}
	spec := &v.Scenario.Job.Containers[i]
	if c.BootID = spec.BootID; spec.IPCNS == scenario.PrivateNamespace {
		c.IPC = i + 1
	}
	if spec.UserNS == scenario.PrivateNamespace {
		c.User = i + 1
	}
	return c
}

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
	for rank := range v.ranks {
		v.ranks[rank].Init(v.group, rank, v.devices(rank), &v.workspaces[v.world.Node(rank).Partition().Lane()])
	}
}

func (v *simulation) runTask(ctx context.Context, t backend.Task) error {
	row, err := v.Plan(v.group, t)
	if err != nil {
		return err
	}
	if plan := row.Plan(); plan != nil {
		v.warn(plan.Warnings()...)
	}
	v.warn(v.GoalWarnings(t, row, v.Size())...)
	if s, ok := row.Spec().Script.(*goal.Schedule); ok && v.Cluster.LogGP != nil {
		return v.replayLogGP(ctx, t, row, s)
	}
	defer v.recordRow(t, row)()
	spans := row.NewSpans(v.Size())
	row.OnIteration = spans.Add
	before := v.messages()
	done, err := v.runRow(ctx, row)
	if t.Op == scenario.Program && err == nil {
		done = v.auditPrograms()
	}
	if done {
		summary := row.Summarise(func(rank int) workload.Timing { return v.ranks[rank].runner.Timing() }, spans, v.Options.PerRank)
		v.run.Rows = append(v.run.Rows, backend.Report(t, row, summary, v.Placement.Nodes, v.Size(), v.messages()-before))
	}
	return err
}

// runRow takes all ranks through a row. Each start finds them idle, and their buffers as new.
func (v *simulation) runRow(ctx context.Context, row *workload.Row) (done bool, err error) {
	for start := range row.Spec().Starts() {
		if ctx.Err() != nil {
			return false, context.Cause(ctx)
		}
		done, err = v.runPrograms(ctx, func(rank int) host.Program {
			r := &v.ranks[rank]
			if start == 0 {
				r.runner.Begin(&r.Rank, row)
			}
			r.World().Rewind()
			r.runner.Release()
			return &r.runner
		})
		if !done {
			break
		}
	}
	return done, err
}

// runPrograms starts a program on all ranks at once, and runs until the fabric is idle.
// If they are not all done then, the run's outcome says why.
func (v *simulation) runPrograms(ctx context.Context, program func(rank int) host.Program) (done bool, err error) {
	if v.rest != nil {
		v.rest()
	}
	v.world.Start(program)
	if err := v.advance(ctx); err != nil {
		return false, err
	}
	if failures := v.world.Failures(); len(failures) > 0 {
		v.run.Outcome, v.run.Errors = result.OutcomeError, backend.GroupFailures(failures)
	} else if stuck := v.world.Unfinished(); len(stuck) > 0 {
		waiters := make([]backend.Waiter, len(stuck))
		for i, rank := range stuck {
			waiters[i].Rank = rank
			waiters[i].Pending, waiters[i].Waits = v.ranks[rank].runner.Waits(&v.ranks[rank].Rank)
		}
		v.run.Outcome, v.run.Errors = backend.Diagnose(waiters, "at "+v.world.Now().String())
		if err := v.world.Machine().Deadlock(v.world.Now()); err != nil {
			v.run.Errors = slices.Insert(v.run.Errors, 0, result.Error{Message: err.Error()})
		}
	}
	return v.run.Outcome == result.OutcomeOK, nil
}

func (v *simulation) messages() (count int64) {
	for i := range v.workspaces {
		count += v.workspaces[i].Messages()
	}
	return count
}

func (v *simulation) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(v.run.Warnings, warning) {
			v.run.Warnings = append(v.run.Warnings, warning)
		}
	}
}
