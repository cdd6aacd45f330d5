package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
)

type runFlags struct {
	scenario        scenarioFlags
	batch           batchFlags
	launch          backend.Options
	objective       result.Objective
	format, traffic string
	trace, report   string
}

func (a *app) runCommand() *cobra.Command {
	f := &runFlags{launch: a.launchOptions()}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Run a scenario, or a shipped one by name",
		Long: `Run a scenario, and print a row for each step, size and sweep point.
FILE may be the name of a shipped scenario: 'simrun init --list' shows them.

A sweep uses all cores. If it is interrupted or killed, the same command resumes it.`,
		Example: `  simrun run radix-sweep
  simrun run mine.yaml --set cluster.nodes=256 --format csv
  simrun run mine.yaml --sweep coll.radix_fanin=2..16 --sweep coll.radix_fanout=2,4,8
  simrun run long-sweep.yaml --slurm --sbatch=--time=30`,
		Args: arguments(1, 1, "a scenario: a file, or a name from 'simrun init --list'"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runScenario(cmd.Context(), args[0], f) },
	}
	f.scenario.add(cmd)
	f.scenario.addSweep(cmd)
	addObjectiveFlag(cmd, &f.objective)
	addFormatFlag(cmd, &f.format)
	cmd.Flags().BoolVar(&f.launch.PerRank, "per-rank", false, "add each rank's time to JSON, as rank_us")
	addTrafficFlag(cmd, &f.traffic)
	addTraceFlag(cmd, &f.trace)
	addReportFlag(cmd, &f.report)
	cmd.Flags().BoolVar(&f.launch.Counters, "counters", false, "add the counters of ports and links to JSON, even above 1024 ranks")
	addLimitFlags(cmd, &f.launch)
	f.batch.add(cmd)
	return cmd
}

func (a *app) runScenario(ctx context.Context, name string, f *runFlags) error {
	doc, err := f.scenario.open(name)
	if err != nil {
		return err
	}
	if f.launch.PerRank && f.format != formatJSON {
		a.warnf("--per-rank shows only with --format json")
		f.launch.PerRank = false
	}
	f.launch.Streams = backend.Streams{Out: a.stderr, Err: a.stderr}
	if f.format == formatTable {
		f.launch.Streams.Out = a.stdout.file
	}
	f.launch.Traffic = f.traffic != ""
	a.chooseCounters(doc, f)
	closeUp, err := newCloseUp(doc, f)
	if err != nil {
		return err
	}
	plan, err := sweep.NewPlan(ctx, doc, f.launch)
	if err == nil {
		err = plan.Runnable()
	}
	if err != nil {
		return err
	}
	if err := checkOutputs(append(plan.Files(), name), output{trafficOutput, f.traffic}, output{traceOutput, f.trace}, output{reportOutput, f.report}); err != nil {
		return err
	}
	if f.format == formatTable || f.report != "" {
		plan.AddDefaults()
	}

	var found *sweep.Results
	err = a.withRunner(&f.batch, study{onHardware: plan.StartsProcesses(), single: doc.Len() == 1}, func(runner *sweep.Runner) error {
		if found, err = plan.Run(ctx, runner); err != nil {
			return failed(err)
		}
		return cmp.Or(a.writeResults(found, f), a.writeCloseUp(ctx, closeUp, plan, found))
	})
	if err != nil {
		return err
	}
	return errorIfFailed(found)
}

// chooseCounters gives JSON the counters of one run, unasked while that costs next to nothing.
func (a *app) chooseCounters(doc *scenario.Document, f *runFlags) {
	const smallJob, smallCluster = 1024, 4096
	if f.format != formatJSON || doc.Len() > 1 {
		if f.launch.Counters {
			a.warnf("--counters shows only with --format json, and without a sweep")
		}
		f.launch.Counters = false
	} else if s, err := doc.Point(0); err == nil { // the plan reports any error
		if f.launch.Counters && s.HasCommunicators() {
			if parts, _ := s.Parts(); len(parts) > 1 {
				a.warnf("--counters shows only if all steps have one shape of communicator")
			}
		}
		ranks, _ := s.Ranks()
		f.launch.Counters = f.launch.Counters || ranks <= smallJob && s.Cluster.Nodes <= smallCluster
	}
}

// writeResults writes each output, whatever becomes of the others.
func (a *app) writeResults(found *sweep.Results, f *runFlags) error {
	var printErr, trafficErr error
	if f.format == formatTable && len(found.Points[0].Swept) > 0 {
		compared := result.Sweep{Points: found.Points, Defaults: found.Defaults, Objective: f.objective}
		printErr = compared.WriteTable(a.stdout, a.stdout.color())
	} else {
		printErr = a.printRun(found.All, f.format)
	}
	a.printProblems(found.All)
	if f.launch.Traffic {
		trafficErr = a.writeTraffic(found, f.traffic)
	}
	return cmp.Or(trafficErr, printErr)
}

func (a *app) writeTraffic(found *sweep.Results, name string) error {
	if found.All.Outcome != result.OutcomeOK && !slices.ContainsFunc(found.Points, func(r *result.Run) bool { return len(r.Traffic) > 0 }) {
		a.warnf("%s is not written: the run failed with no traffic to show", name)
		return nil
	}
	return output{trafficOutput, name}.write(func(w io.Writer) error { return result.WriteTraffic(w, found.Points...) })
}

// errorIfFailed fails if any point did.
func errorIfFailed(found *sweep.Results) error {
	failures := 0
	for _, point := range found.Points {
		if !point.Passed() {
			failures++
		}
	}
	switch {
	case failures == 0:
		return nil
	case len(found.Points) > 1:
		return failed(fmt.Errorf("%d of %d points failed", failures, len(found.Points)))
	case found.All.Expects:
		return failed(errors.New("the run did not go as expected"))
	case found.All.Outcome == result.OutcomeStall:
		return failed(errors.New("the run stalled"))
	}
	return failed(errors.New("the run failed"))
}
