package virtual

import (
	"context"
	"errors"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/sim"
)

// neighbor is another job on the same machine. It runs as on sim, and never ends.
type neighbor struct {
	*simulation

	rows     []*workload.Row // its workload, and a barrier that keeps its ranks in one lap
	firstLap sim.Time        // when rank 0 ended it, or 0
}

// CheckNeighbors plans the neighbors' workloads.
func CheckNeighbors(j *backend.Job) error {
	var errs []error
	for i := range j.Neighbors {
		own, err := backend.NewJob(j.AsNeighbor(i), j.Options)
		if err != nil {
			return err
		}
		errs = append(errs, own.CheckWorkload()...)
	}
	return errors.Join(errs...)
}

// startNeighbors runs the other jobs until each is half way through its second lap, so that
// ours meets them neither as they start nor as they pause.
func (v *simulation) startNeighbors(ctx context.Context) error {
	if len(v.Neighbors) == 0 {
		return nil
	}
	machine := v.world.Machine()
	machine.TrackActivity()
	for i := range v.Neighbors {
		n, err := v.newNeighbor(i)
		if err != nil {
			return err
		}
		v.neighbors = append(v.neighbors, n)
	}
	for _, n := range v.neighbors {
		n.world.Start(func(rank int) host.Program { return &repeater{neighbor: n, rank: rank} })
	}
	err := v.runWhile(ctx, sim.Horizon, func(sim.Time) bool {
		return slices.ContainsFunc(v.neighbors, func(n *neighbor) bool { return n.firstLap == 0 && len(n.world.Failures()) == 0 })
	})
	for _, n := range v.neighbors {
		v.began = max(v.began, n.firstLap*3/2, machine.Kernel.Now())
	}
	return errors.Join(err, machine.Kernel.RunUntil(ctx, v.began))
}

func (v *simulation) newNeighbor(i int) (*neighbor, error) {
	s := v.AsNeighbor(i)
	s.Workload = append(s.Workload, scenario.Step{Op: "barrier", Algorithm: "recursive_doubling", Bytes: []int64{0}, Sync: scenario.SyncNone})
	job, err := backend.NewJob(s, v.Options)
	if err != nil {
		return nil, err
	}
	n := &neighbor{simulation: &simulation{Job: job, run: &result.Run{}}}
	n.place(v.world.Machine())
	if err := n.openSim(); err != nil {
		return nil, v.Errorf(scenario.NeighborKey(i), "it cannot start: %v", err)
	}
	n.initRanks()
	for _, t := range job.Tasks() {
		row, err := job.Plan(n.group, t)
		if err != nil {
			return nil, err
		}
		n.rows = append(n.rows, row)
	}
	return n, nil
}

// repeater takes a neighbor's rank through its rows, again and again.
type repeater struct {
	*neighbor

	rank, row int
	begun     bool
}

func (r *repeater) Progress() (done bool, err error) {
	state, h := &r.ranks[r.rank], r.world.Host(r.rank)
	if !r.begun {
		state.runner.Begin(&state.Rank, r.rows[r.row])
		state.runner.Release()
		r.begun = true
	}
	if done, err := state.runner.Progress(); !done || err != nil {
		return false, err
	}
	r.row, r.begun = (r.row+1)%len(r.rows), false
	if r.rank == 0 && r.row == 0 && r.firstLap == 0 {
		r.firstLap = h.Core.Now
	}
	h.Wake(h.Core.Now)
	return false, nil
}

// runBesideNeighbors runs the kernel until nothing more can happen to our job, or until a limit.
// It reports whether the limit came first.
func (v *simulation) runBesideNeighbors(ctx context.Context, limit sim.Time) (cutShort bool, err error) {
	quietBefore := false
	err = v.runWhile(ctx, limit, func(now sim.Time) bool {
		cutShort = false
		for rank := 0; rank < v.Size() && !cutShort; rank++ {
			cutShort = !v.world.Node(rank).Quiet(now)
		}
		// The report of a loss, which no node knows to be due, comes within one more step.
		settled := quietBefore && !cutShort
		quietBefore = !cutShort
		return !settled
	})
	return cutShort && limit < sim.Horizon, err
}

// deadlockPatience is how long a cycle of links must have stood still while other traffic goes on.
const deadlockPatience = 10 * sim.Millisecond

// runWhile runs the kernel in steps, while it has events and busy holds, and no further than a limit.
func (v *simulation) runWhile(ctx context.Context, limit sim.Time, busy func(now sim.Time) bool) error {
	m := v.world.Machine()
	from, shortest := m.Kernel.Now(), sim.Microsecond+v.Cluster.Lookahead()
	for now := from; now < limit; {
		next, pending := m.Kernel.Next()
		if !pending || now-from > deadlockPatience && m.Deadlock(now-deadlockPatience) != nil {
			break
		}
		now = min(max(now+max(shortest, (now-from)/32), next), limit)
		if err := m.Kernel.RunUntil(ctx, now); err != nil {
			return err
		}
		if ctx.Err() != nil || !busy(now) {
			break
		}
	}
	return context.Cause(ctx)
}

// reportNeighbors warns of those that have stopped, as ours then had a quieter fabric.
func (v *simulation) reportNeighbors() {
	for i, n := range v.neighbors {
		if failures := n.world.Failures(); len(failures) > 0 {
			v.run.Warn(v.Errorf(scenario.NeighborKey(i), "it stopped at %v: %v", failures[0].At, failures[0].Err).Error())
		}
	}
}
