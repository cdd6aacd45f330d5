package virtual

import (
	"context"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/loggp"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/goal"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/runtime/workload"
)

// freeMachine returns the slots of a cluster, on which no work costs anything and
// all events share one queue: LogGP has neither other costs nor a lookahead.
func freeMachine(c *model.Cluster, config model.Config) (*model.Cluster, model.Config) {
	free := *c
	free.Costs = model.Costs{}
	return &free, model.Config{Seed: config.Seed}
}

// openLogGP puts endpoints on the LogGP rule beneath the runtime, and no shared memory.
func (v *simulation) openLogGP() {
	network := loggp.NewNetwork(v.world, v.Cluster.LogGP)
	v.substrate = substrate{
		layout: equidistant(v.Placement.Slots),
		devices: func(rank int) coll.Devices {
			return coll.Devices{Host: v.world.Host(rank), Endpoint: network.Endpoint(rank)}
		},
		transport: func(_, _ int) string { return "loggp" },
		rest:      network.Rest,
	}
}

// equidistant is the layout of ranks that share nothing.
type equidistant []scenario.Slot

func (l equidistant) Size() int { return len(l) }

func (l equidistant) Place(rank int) subgroup.Place {
	return subgroup.Place{Domain: -1, Position: ladder.Unbound(), Switch: -1, Node: l[rank].Node}
}

func (equidistant) Reaches(_, _ int, _ string) bool { return true }

func (equidistant) SingleCopy(int) bool { return false }

// replayLogGP runs a goal step by LogGOPSim's rule, which needs neither the kernel nor the runtime.
func (v *simulation) replayLogGP(ctx context.Context, t backend.Task, row *workload.Row, s *goal.Schedule) error {
	out, err := s.ReplayLogGP(ctx, v.Cluster.LogGP)
	if err != nil {
		return err
	}
	v.run.Digest += out.Digest
	var waiters []backend.Waiter
	for rank, waits := range out.Waits {
		if waits != nil {
			waiters = append(waiters, backend.Waiter{Rank: rank, Waits: waits})
		}
	}
	if waiters != nil {
		v.run.Outcome, v.run.Errors = backend.Diagnose(waiters, "at "+out.End().String())
		return nil
	}
	if v.flows != nil {
		s.EachMessage(func(from, to int, bytes int64) { v.flows[0].Add(from, to, bytes, false) })
	}
	spans := row.NewSpans(1)
	spans.Add(0, 0, host.Time(out.End()))
	summary := row.Summarise(func(rank int) workload.Timing {
		return workload.Timing{Total: host.Time(out.Finish[rank]), Last: host.Time(out.Finish[rank])}
	}, spans, v.Options.PerRank)
	v.run.Rows = append(v.run.Rows, backend.Report(t, row, summary, v.Placement.Nodes, v.Size(), s.Messages()))
	return nil
}
