package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/guest"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/study/trace"
)

type execFlags struct {
	scenario       scenarioFlags
	launch         backend.Options
	programs       guest.Programs
	port           uint16
	traffic, trace string
}

func (a *app) execCommand() *cobra.Command {
	f := &execFlags{programs: guest.Programs{Grace: 2 * time.Second}}
	cmd := &cobra.Command{
		Use:   "exec FILE -- COMMAND... [: COMMAND...]",
		Short: "Run an unmodified verbs program on the emulated fabric",
		Long: `Run a command once for each rank, with a libibverbs that shows it the emulated
adapters of its node. SIMRUN_RANK, SIMRUN_SIZE and SIMRUN_NODE are set.

Commands separated by ':' go to rank 0, rank 1 and so on, and the last to all further ranks.
{rank} in an argument becomes the rank. {port} becomes a free TCP port, and the other
ranks then start only once rank 0 listens on it.`,
		Example: `  simrun exec two-nodes -- ibv_devinfo -v
  simrun exec two-nodes -- ibv_rc_pingpong -p {port} : ibv_rc_pingpong -p {port} localhost
  simrun exec two-nodes --wait-port 18515 -- ib_write_bw : ib_write_bw localhost`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return usageError(cmd, errors.New("exec needs a scenario, then --, then a command"))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			f.programs.Commands = splitCommands(args[1:])
			return a.execPrograms(cmd.Context(), args[0], f)
		},
	}
	f.scenario.add(cmd)
	cmd.Flag("backend").Hidden = true
	cmd.Flags().Uint16Var(&f.port, "wait-port", 0, "start the other ranks once rank 0 listens on this TCP `PORT`")
	cmd.Flags().Var((*timeout)(&f.programs.Grace), "grace", "once a rank has failed, end the others after this long")
	cmd.Flags().StringVar(&f.traffic, "traffic", "", "write the messages between each pair of ranks to `FILE`, as CSV")
	addTraceFlag(cmd, &f.trace)
	addLimitFlags(cmd, &f.launch)
	return cmd
}

func splitCommands(args []string) (commands [][]string) {
	for i := slices.Index(args, ":"); i >= 0; i = slices.Index(args, ":") {
		commands, args = append(commands, args[:i]), args[i+1:]
	}
	return append(commands, args)
}

// emulated reads the scenario for emu, whatever backend its file names.
func (f *execFlags) emulated(name string) (*scenario.Document, error) {
	if f.scenario.backend != "" && f.scenario.backend != string(scenario.Emu) {
		return nil, errors.New("exec always runs on emu; leave out --backend")
	}
	f.scenario.backend = string(scenario.Emu)
	return f.scenario.open(name)
}

func (a *app) execPrograms(ctx context.Context, name string, f *execFlags) error {
	doc, err := f.emulated(name)
	if err != nil {
		return err
	}
	s, err := doc.Scenario()
	if err != nil {
		return err
	}
	if doc.Len() > 1 {
		a.warnf("exec runs once, and leaves out the scenario's sweep")
	}
	if err := checkOutputs(append(s.Files(), name), output{trafficOutput, f.traffic}, output{traceOutput, f.trace}); err != nil {
		return err
	}
	if f.launch.Traffic = f.traffic != ""; f.trace != "" {
		f.launch.Recorder = &backend.Recorder{Limit: trace.Limit}
	}
	p, told := f.programs, 0
	p.Port, p.Stdin, p.Stdout, p.Stderr = int(f.port), os.Stdin, a.stdout.file, a.stderr
	p.Warn = func(text string) { told++; a.warnf("%s", text) }
	run, err := guest.Exec(ctx, s, p, f.launch)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	run.Warnings = run.Warnings[told:]
	a.printProblems(run)
	var trafficErr, traceErr error
	if f.traffic != "" {
		trafficErr = output{trafficOutput, f.traffic}.write(func(w io.Writer) error { return result.WriteTraffic(w, run) })
	}
	if f.trace != "" {
		traceErr = a.writeTrace(f.trace, s.Name, f.launch.Recorder, run)
	}
	return cmp.Or(trafficErr, traceErr, verdict(&sweep.Results{All: run, Points: []*result.Run{run}}))
}
