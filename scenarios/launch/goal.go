package launch

import (
	"context"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/internal/goal"
)

// addSchedule completes the spec of a goal step, if its schedule fits a job of that size.
func (j *job) addSchedule(spec *workload.Spec, t task, ranks int) error {
	if t.Op != scenarios.Goal {
		return nil
	}
	s, err := j.Schedule(t.index)
	if err != nil {
		return err
	}
	spec.Kind, spec.Script, spec.Request.SizesOnly = workload.Scripted, s, j.Backend == scenarios.Sim
	switch {
	case s.Ranks() > ranks:
		return j.Errorf(t.key("file"), "the schedule has %d ranks, and the job only %d; add nodes or slots", s.Ranks(), ranks)
	case t.Data == scenarios.DataVerify:
		return j.Errorf(t.key("data"), "a schedule has sizes but no data to verify; remove the key")
	case j.Backend == scenarios.Emu && s.Payload() > maxMemory && !j.options.Force:
		return j.Errorf(t.key("file"), "carrying these messages takes about %.3g GiB, and the limit is %d GiB; use sim, or run it anyway with --force", s.Payload()/(1<<30), maxMemory>>30)
	case j.Cluster.LogGP == nil:
		return s.CheckEndpoints()
	}
	return nil
}

// goalWarnings says where a row's schedule runs otherwise than its author may think.
func (j *job) goalWarnings(t task, row *workload.Row, ranks int) (warnings []string) {
	s, ok := row.Spec().Script.(*goal.Schedule)
	if !ok || j.Cluster.LogGP != nil {
		return nil
	}
	if s.Ranks() < ranks {
		warnings = append(warnings, j.Errorf(t.key("file"),
			"the schedule takes only the first %d of the job's %d ranks; job.ranks_per_node: 1 gives each its own node", s.Ranks(), ranks).Error())
	}
	if s.CPUs > 1 || s.NICs > 1 {
		warnings = append(warnings, j.Errorf(t.key("file"), "cpu and nic count only with cluster.loggp; here a rank has one core, and the runtime picks its rails").Error())
	}
	return warnings
}

// replayLogGP runs a goal step by LogGOPSim's rule, which needs neither the kernel nor the runtime.
func (v *virtual) replayLogGP(ctx context.Context, t task, row *workload.Row, s *goal.Schedule) error {
	out, err := s.ReplayLogGP(ctx, v.Cluster.LogGP)
	if err != nil {
		return err
	}
	v.run.Digest += out.Digest
	var waiters []waiter
	for rank, waits := range out.Waits {
		if waits != nil {
			waiters = append(waiters, waiter{Rank: rank, Waits: waits})
		}
	}
	if waiters != nil {
		v.run.Outcome, v.run.Errors = diagnose(waiters, "at "+out.End().String())
		return nil
	}
	if v.flows != nil {
		s.EachMessage(func(from, to int, bytes int64) { v.flows[0].add(from, to, bytes, false) })
	}
	spans := row.NewSpans(1)
	spans.Add(0, 0, host.Time(out.End()))
	summary := row.Summarise(func(rank int) workload.Timing {
		return workload.Timing{Total: host.Time(out.Finish[rank]), Last: host.Time(out.Finish[rank])}
	}, spans, v.options.PerRank)
	v.run.Rows = append(v.run.Rows, report(t, row, summary, v.placement.Nodes, v.size(), s.Messages()))
	return nil
}
