package scenario

import (
	"path/filepath"
	"slices"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
)

// Charging is how a program's own computation counts under mpirun.
type Charging string

// The ways to count it.
const (
	ComputeMeasured Charging = "measured"
	ComputeNone     Charging = "none"
)

// StartsProcesses reports whether the op runs other people's programs, a process for each rank.
func (o Op) StartsProcesses() bool { return o == Exec || o == MPIRun }

// CommandStep returns the step that starts processes, or nil. It is then the only step.
func (s *Scenario) CommandStep() *Step {
	if len(s.Workload) == 1 && s.Workload[0].Op.StartsProcesses() {
		return &s.Workload[0]
	}
	return nil
}

// OnWallClock reports whether the step's programs use the emulated verbs devices, and so follow the wall clock.
func (s *Step) OnWallClock() bool { return s.Op == Exec || s.Op == MPIRun && s.Verbs }

// Commands returns the arguments of rank 0, rank 1 and so on. The last serves all further ranks.
func (s *Step) Commands() (commands [][]string) {
	args := s.Command
	for i := slices.Index(args, ":"); i >= 0; i = slices.Index(args, ":") {
		commands = append(commands, args[:i])
		args = args[i+1:]
	}
	return append(commands, args)
}

// Program names the user's program that the step runs, or that its rank 0 does. It is empty for other steps.
func (s *Step) Program() string {
	switch {
	case s.Op == Program:
		return s.Name
	case s.Op.StartsProcesses():
		return filepath.Base(s.Command[0])
	}
	return ""
}

// chooseBackend puts exec on emu, the only backend with devices for its programs.
func (s *Scenario) chooseBackend() {
	if step := s.CommandStep(); step != nil && step.OnWallClock() && !s.Has("backend") {
		s.Backend = Emu
	}
}

func (c stepCheck) checkCommand(ranks int) {
	s, step := c.s, c.step
	if !step.Op.StartsProcesses() || !c.has("command") {
		return
	}
	_, pos, _ := s.source.Find(c.path + ".command")
	step.Dir = bind.Path(&tree.Node{Pos: pos, Text: "."})
	commands := step.Commands()
	switch {
	case len(s.Workload) > 1:
		c.refuse("op", "%s is a whole job, so it must be the only step; give the others a scenario of their own", step.Op)
	case slices.ContainsFunc(commands, func(args []string) bool { return len(args) == 0 || args[0] == "" }):
		c.refuse("command", "a command is empty; give a program and its arguments, as in [./solver, input.dat]")
	case len(commands) > ranks:
		c.r.Add(s.Errorf("job.ranks", "there are %d commands, and the job's ranks are only %d", len(commands), ranks))
	case s.Cluster.LogGP != nil:
		c.r.Add(s.Errorf("cluster.loggp", "%s needs adapters, which LogGP has not; remove the key", step.Op))
	case s.Backend == Real, s.Backend == Sim && step.OnWallClock():
		c.r.Add(s.Errorf("backend", "%s does not run on %s; remove the key", step.Op, s.Backend))
	case step.Iterations > 1, step.Warmup != nil && *step.Warmup > 0:
		c.refuse("op", "%s runs its program once; remove iterations and warmup, and repeat it with a sweep over seed", step.Op)
	}
}

// warnOfCommandKeys names the keys that only other people's programs feel, if there are none.
func (s *Scenario) warnOfCommandKeys() {
	step := s.CommandStep()
	if step == nil && s.Has("expect.exit") && len(s.Workload) > 0 {
		s.warnf("expect.exit", "only exec and mpirun steps have exit statuses, so this has no effect")
	}
	if step == nil && s.Has("job.stall_after") && len(s.Workload) > 0 {
		s.warnf("job.stall_after", "only exec and mpirun steps start processes that may block, so this has no effect")
	}
	if step != nil && step.Verbs && s.Has("job.compute_scale") {
		s.warnf("job.compute_scale", "on verbs, programs follow the wall clock, so this has no effect")
	}
	if s.Job.Compute == ComputeNone && s.Has("job.compute_scale") && step != nil && s.Has("job.compute") {
		s.warnf("job.compute_scale", "job.compute is none, so this has no effect")
	}
}
