package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/calibrate"
	"github.com/simrun/simrun/internal/study/confirm"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/runtime/param"
)

type tuneFlags struct {
	scenario            scenarioFlags
	batch               batchFlags
	options             tune.Options
	format, out, target string
	assume              assumptions
	confirm             bool
	report, tolerance   string
	vary                []string
	profile             string
}

func (a *app) tuneCommand() *cobra.Command {
	f := &tuneFlags{options: tune.Options{Launch: a.launchOptions()}}
	cmd := &cobra.Command{
		Use:   "tune FILE",
		Short: "Find the best algorithm, radices and segment for each collective",
		Long: `Search the hierarchy, and each level's algorithm and radices, and the segment size, for
each collective and size of a scenario. What a step itself gives stays as it is.
The rows are those of the scenario run with the rules that were found.

A tune uses all cores. If it is interrupted or killed, the same command resumes it.`,
		Example: `  simrun tune mine.yaml --out mine.rules
  simrun run mine.yaml --set coll.rules=mine.rules
  simrun tune mine.yaml --sweep cluster.nodes=16,64 --objective avg --for ompi-4.1 --out ompi.rules`,
		Args: arguments(1, 1, "a scenario: a file, or a name from 'simrun init --list'"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("repeats") && (f.options.Repeats < 2 || f.options.Repeats > 10000) {
				return errors.New("--repeats must be from 2 to 10000")
			}
			return a.tune(cmd.Context(), args[0], f)
		},
	}
	f.scenario.add(cmd)
	f.scenario.addSweep(cmd)
	addObjectiveFlag(cmd, &f.options.Objective)
	cmd.Flags().StringVar(&f.out, "out", "", "save the rules in `FILE`, for coll.rules and export")
	cmd.Flags().StringVar(&f.profile, "profile", "", "tune the calls in `FILE`, from mpirun --profile, in place of the workload")
	choiceFlag(cmd, &f.target, "for", "search only what this library can run", export.Names()...)
	f.assume.add(cmd)
	cmd.Flags().BoolVar(&f.confirm, "confirm", false, "run the installed library with and without the export, and keep the rules that pay")
	cmd.Flags().StringVar(&f.tolerance, "tolerance", param.FormatFraction(tune.DefaultTolerance), "take the simplest setting within this `SHARE` of the fastest")
	cmd.Flags().StringArrayVar(&f.vary, "vary", nil, "tune for all values of an uncertain figure: `KEY=VALUES` (repeatable), or none to ignore a calibration's")
	completeKeys(cmd, "vary")
	cmd.Flags().IntVar(&f.options.Repeats, "repeats", 0, "judge the finalists on `N` seeds or runs (default 16 with noise, 5 on real)")
	addFormatFlag(cmd, &f.format)
	addReportFlag(cmd, &f.report)
	addLimitFlags(cmd, &f.options.Launch)
	f.batch.add(cmd)
	return cmd
}

func (a *app) tune(ctx context.Context, name string, f *tuneFlags) error {
	doc, err := f.scenario.open(name)
	if err == nil && f.profile != "" {
		doc, err = doc.WithProfile(f.profile)
	}
	if err != nil {
		return err
	}
	if f.target != "" {
		f.options.Target = export.Named(f.target, f.assume...)
	} else if len(f.assume) > 0 || f.confirm {
		return errors.New("--assume and --confirm are about a library's rules; add --for, or leave them out")
	}
	if err := f.readUncertainties(name, doc); err != nil {
		return err
	}
	search, err := tune.New(doc, f.options)
	if _, ok := errors.AsType[*tune.RunError](err); ok {
		return failed(err)
	} else if err != nil {
		return err
	}
	if err := checkOutputs(append(search.Files(), name, f.profile), output{rulesOutput, f.out}, output{reportOutput, f.report}); err != nil {
		return err
	}
	var library *confirm.Library
	if f.confirm {
		if search.OnHardware() {
			return errors.New("--confirm runs the library on the simulated cluster; leave it out on the backend real")
		}
		if library, err = confirm.Open(ctx, f.options.Target); err != nil {
			return err
		}
		defer library.Close()
	}
	// These failures would come again, so no run is kept for a second try.
	var permanent error
	err = a.withRunner(&f.batch, study{onHardware: search.OnHardware()}, func(runner *sweep.Runner) error {
		progress := tuneProgress{log: a.stderr}
		found, err := search.Run(ctx, runner, progress.show)
		progress.clear()
		if _, ok := errors.AsType[*tune.RunError](err); ok {
			permanent = failed(err)
			return nil
		} else if err != nil {
			return failed(err)
		}
		if runner.Store != nil && runner.Store.Found() > 0 && !f.batch.slurm {
			fmt.Fprintf(a.stderr, "resumed: %d of %d runs were already done\n", min(runner.Store.Found(), found.Runs()), found.Runs())
		}
		var confirmed *confirm.Result
		if library != nil && len(found.Rules) > 0 {
			confirmed, err = library.Run(ctx, found.Scenarios, found.Rules, confirm.Options{Objective: found.Objective, Launch: f.options.Launch})
			if err != nil {
				return failed(err)
			}
			found.Rules = confirmed.Rules
		}
		switch {
		case f.out != "" && len(found.Rules) == 0 && confirmed != nil:
			permanent = failed(fmt.Errorf("%s is not written: no rule beats the library's own choice", f.out))
		case f.out != "" && len(found.Rules) == 0:
			permanent = failed(fmt.Errorf("%s is not written: no collective got a rule", f.out))
		case !found.Run.Passed():
			permanent = failed(errors.New("the scenario did not go as expected with the rules"))
		}
		return cmp.Or(a.writeTuned(found, f), a.printConfirmed(confirmed, f.format), a.printForecasts(ctx, search, found, f.format), a.reportTune(ctx, f, doc, search, found, runner))
	})
	return cmp.Or(err, permanent)
}

// readUncertainties reads --tolerance and --vary, or else the marks that calibrate left in the file.
func (f *tuneFlags) readUncertainties(name string, doc *scenario.Document) (err error) {
	o := &f.options
	o.Tolerance, err = param.ParseFraction(f.tolerance)
	if err != nil || o.Tolerance < 0 || o.Tolerance >= 1 {
		return fmt.Errorf("--tolerance %s: give a share from 0 to below 100%%, as in 5%%", f.tolerance)
	}
	if slices.Equal(f.vary, []string{"none"}) {
		return nil
	}
	o.Vary, err = varied(f.vary)
	if err != nil || len(o.Vary) > 0 {
		return err
	}
	// A shipped scenario has no file and no marks, and a pipe cannot be read again.
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // the scenario itself has been read
	}
	file, err := os.ReadFile(name)
	if err == nil {
		o.Doubts, err = calibrate.Doubts(file, doc)
	}
	return err
}

// varied reads the values of --vary, which are written as a sweep's.
func varied(flags []string) (axes []scenario.Axis, err error) {
	for _, flag := range flags {
		key, values, err := cutSetting("--vary", flag, "KEY=VALUES, as in cluster.costs.socket.line=20ns,80ns")
		if err != nil {
			return nil, err
		}
		axis, err := scenario.ParseAxis("--vary", key, values)
		if err != nil {
			return nil, err
		}
		axes = append(axes, axis)
	}
	return axes, nil
}
