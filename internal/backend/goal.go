package backend

import (
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/goal"
	"github.com/simrun/simrun/runtime/workload"
)

// AddSchedule completes the spec of a goal step, if its schedule fits a job of that size.
func (j *Job) AddSchedule(spec *workload.Spec, t Task, ranks int) error {
	if t.Op != scenario.Goal {
		return nil
	}
	s, err := j.Schedule(t.Index)
	if err != nil {
		return err
	}
	spec.Kind = workload.Scripted
	spec.Script = s
	spec.Request.SizesOnly = j.Backend == scenario.Sim
	switch {
	case s.Ranks() > ranks:
		return j.Errorf(t.Key("file"), "the schedule has %d ranks, and the job only %d; add nodes or slots", s.Ranks(), ranks)
	case t.Data == scenario.DataVerify:
		return j.Errorf(t.Key("data"), "a schedule has sizes but no data to verify; remove the key")
	case j.Backend == scenario.Emu && s.Payload() > maxMemory && !j.Options.Force:
		return j.Errorf(t.Key("file"), "carrying these messages takes about %.3g GiB, and the limit is %d GiB; use sim, or run it anyway with --force", s.Payload()/(1<<30), maxMemory>>30)
	case j.Cluster.LogGP == nil:
		return s.CheckEndpoints()
	}
	return nil
}

// GoalWarnings says where a row's schedule runs otherwise than its author may think.
func (j *Job) GoalWarnings(t Task, row *workload.Row, ranks int) (warnings []string) {
	s, ok := row.Spec().Script.(*goal.Schedule)
	if !ok || j.Cluster.LogGP != nil {
		return nil
	}
	if s.Ranks() < ranks {
		warnings = append(warnings, j.Errorf(t.Key("file"),
			"the schedule takes only the first %d of the job's %d ranks; job.ranks_per_node: 1 gives each its own node", s.Ranks(), ranks).Error())
	}
	if s.CPUs > 1 || s.NICs > 1 {
		warnings = append(warnings, j.Errorf(t.Key("file"), "cpu and nic count only with cluster.loggp; here a rank has one core, and the runtime picks its rails").Error())
	}
	return warnings
}
