package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/words"
)

// commandFlags are those of exec and mpirun, which run a scenario with one step of their own.
type commandFlags struct {
	runFlags

	step             scenario.Step
	compute, profile string
}

func (f *commandFlags) add(a *app, cmd *cobra.Command) {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
			return usageError(cmd, fmt.Errorf("%s needs a scenario, then --, then a command", f.step.Op))
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f.step.Command = args[1:]
		return a.runPrograms(cmd.Context(), args[0], f)
	}
	f.scenario.add(cmd)
	f.launch.Grace = backend.DefaultGrace
	cmd.Flags().Var((*timeout)(&f.launch.Grace), "grace", "once a rank has failed, end the others after this long")
	addTrafficFlag(cmd, &f.traffic)
	addTraceFlag(cmd, &f.trace)
	addLimitFlags(cmd, &f.launch)
}

func (a *app) execCommand() *cobra.Command {
	f := &commandFlags{step: scenario.Step{Op: scenario.Exec}}
	cmd := &cobra.Command{
		Use:   "exec FILE -- COMMAND... [: COMMAND...]",
		Short: "Run an unmodified verbs program on the emulated fabric",
		Long: `Run a command once for each rank, and show it the emulated adapters of its node,
through libibverbs, librdmacm and /sys. SIMRUN_RANK, SIMRUN_SIZE and SIMRUN_NODE are set.

Commands separated by ':' go to rank 0, rank 1 and so on, and the last to all further ranks.
{rank} in an argument becomes the rank. {port} becomes a free port, and the other
ranks then start only once rank 0 listens on it.`,
		Example: `  simrun exec two-nodes -- ibv_devinfo -v
  simrun exec two-nodes -- ibv_rc_pingpong -p {port} : ibv_rc_pingpong -p {port} localhost
  simrun exec two-nodes --wait-port 18515 -- ib_write_bw : ib_write_bw localhost`,
	}
	f.add(a, cmd)
	cmd.Flag("backend").Hidden = true
	cmd.Flags().IntVar(&f.step.WaitPort, "wait-port", 0, "start the other ranks once rank 0 listens on this `PORT`, of TCP or of librdmacm")
	return cmd
}

func (a *app) mpirunCommand() *cobra.Command {
	f := &commandFlags{step: scenario.Step{Op: scenario.MPIRun}}
	cmd := &cobra.Command{
		Use:   "mpirun FILE -- PROGRAM... [: PROGRAM...]",
		Short: "Run an unmodified MPI program in virtual time",
		Long: `Run a program that uses Open MPI or MPICH on the scenario's cluster, a process for each rank.
Its own MPI library runs, on the model's fabric, and its clocks show virtual time.

The ranks inherit the environment, so the env.sh of 'simrun export' applies.`,
		Example: `  simrun mpirun site.yaml -- ./solver input.dat
  simrun mpirun site.yaml --compute none --trace solver.json -- ./solver
  simrun mpirun site.yaml --profile calls.yaml -- python3 solver.py`,
	}
	f.add(a, cmd)
	choiceFlag(cmd, &f.compute, "compute", "charge the program's own CPU time, or none, so that a run replays exactly",
		string(scenario.ComputeMeasured), string(scenario.ComputeNone))
	cmd.Flags().StringVar(&f.profile, "profile", "", "write the program's collectives to `FILE`, as a workload for tune")
	cmd.Flags().BoolVar(&f.step.Verbs, "verbs", false, "put Open MPI on UCX and the emulated verbs devices, on the wall clock")
	cmd.MarkFlagsMutuallyExclusive("verbs", "compute")
	cmd.MarkFlagsMutuallyExclusive("verbs", "profile")
	addReportFlag(cmd, &f.report)
	return cmd
}

// openForCommand reads a scenario, and puts the command in place of its workload and its sweep.
func (a *app) openForCommand(name string, f *commandFlags) (*scenario.Document, error) {
	if f.step.OnWallClock() {
		if f.scenario.backend != "" && f.scenario.backend != string(scenario.Emu) {
			return nil, errors.New("exec always runs on emu, as does mpirun --verbs; leave out --backend")
		}
		f.scenario.backend = string(scenario.Emu)
	}
	doc, err := f.scenario.open(name)
	if err == nil && doc.Len() > 1 {
		a.warnf("%s runs once, and leaves out the scenario's sweep", f.step.Op)
	}
	if err == nil {
		doc, err = doc.Delete("sweep")
	}
	if err == nil && f.compute != "" {
		doc, err = doc.SetFlag("--compute", "job.compute", f.compute)
	}
	if err != nil {
		return nil, err
	}
	return doc.Put("workload", []scenario.Step{f.step})
}

func (a *app) runPrograms(ctx context.Context, name string, f *commandFlags) error {
	doc, err := a.openForCommand(name, f)
	if err != nil {
		return err
	}
	var told []string
	var profile []byte
	f.launch.Traffic = f.traffic != ""
	f.launch.Streams = backend.Streams{In: os.Stdin, Out: a.stdout.file, Err: a.stderr, Warn: func(text string) {
		told = append(told, text)
		a.warnf("%s", text)
	}}
	if f.profile != "" {
		f.launch.Profile = func(workload []byte) { profile = workload }
	}
	closeUp, err := newCloseUp(doc, &f.runFlags)
	if err != nil {
		return err
	}
	plan, err := sweep.NewPlan(ctx, doc, f.launch)
	if err != nil {
		return err
	}
	traffic, calls := output{trafficOutput, f.traffic}, output{profileOutput, f.profile}
	if err := checkOutputs(append(plan.Files(), name), traffic, calls, output{traceOutput, f.trace}, output{reportOutput, f.report}); err != nil {
		return err
	}
	found, err := plan.Run(ctx, &sweep.Runner{Serial: true})
	if err != nil {
		return failed(err)
	}
	untold := *found.All
	untold.Warnings = slices.DeleteFunc(slices.Clone(untold.Warnings), func(text string) bool { return slices.Contains(told, text) })
	a.printProblems(&untold)
	if rows := found.All.Rows; len(rows) > 0 && !f.step.OnWallClock() {
		fmt.Fprintf(a.stderr, "simrun: %s took %v µs on %s of %s, in virtual time\n",
			rows[0].Algorithm, rows[0].Span, words.Count(rows[0].Ranks, "rank"), words.Count(rows[0].Nodes, "node"))
	}
	var trafficErr, profileErr error
	if f.traffic != "" {
		trafficErr = traffic.write(func(w io.Writer) error { return result.WriteTraffic(w, found.Points...) })
	}
	if profile != nil {
		profileErr = calls.writeBytes(profile)
	}
	return cmp.Or(trafficErr, profileErr, a.writeCloseUp(ctx, closeUp, plan, found), errorIfFailed(found))
}
