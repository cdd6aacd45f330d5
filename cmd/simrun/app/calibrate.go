package app

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/study/calibrate"
)

func (a *app) calibrateCommand() *cobra.Command {
	var (
		measured measuredFlags
		keep     []string
		out      string
	)
	cmd := &cobra.Command{
		Use:   "calibrate FILE MEASURED...",
		Short: "Print a scenario with its costs fitted to measurements",
		Long: `Calibrate fits the cluster's physical costs, and the library's eager limits, to
measurements. No cost belongs to an algorithm. It prints the scenario with each figure
marked fitted or assumed, and says what the data could not determine. If no figures
explain the measurements, it prints none, and the exit status is 1.

` + measuredHelp,
		Example: `  simrun calibrate site.yaml osu_latency.out osu_bw.out osu_mbw_mr_*.out --out fitted.yaml
  simrun calibrate site.yaml job.log local.out --layout local.out:nodes=1 > fitted.yaml
  simrun compare fitted.yaml held-back.csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			doc, bench, err := a.openBench(&measured, args)
			if err == nil {
				err = checkOutputs(args, output{calibrationOutput, out})
			}
			if err != nil {
				return err
			}
			r, err := calibrate.Calibrate(cmd.Context(), doc, bench, calibrate.Options{Keep: keep, Jobs: measured.jobs, Progress: a.stderr})
			switch {
			case errors.Is(err, calibrate.ErrNoRows):
				a.printCaveats(r.Before)
			case errors.Is(err, calibrate.ErrUnexplained):
				return failed(errors.Join(a.printFit(r), err))
			case err == nil:
				return a.printCalibration(r, out)
			}
			return err
		},
	}
	measured.add(cmd)
	cmd.Flags().StringSliceVar(&keep, "keep", nil, "leave the figure `KEY`, or all below it, as the scenario has it (repeatable)")
	cmd.Flags().StringVar(&out, "out", "", "write the scenario to `FILE`, which stays as it was if the fit fails")
	return cmd
}

func (a *app) printFit(r *calibrate.Result) error {
	err := r.After.WriteSummary(a.stderr)
	a.printCaveats(r.After)
	return err
}

func (a *app) printCalibration(r *calibrate.Result, out string) error {
	scenario, err := r.Scenario()
	if err != nil {
		return err
	}
	if err := a.printFit(r); err != nil {
		return failed(err)
	}
	for _, finding := range r.Findings() {
		fmt.Fprintln(a.stderr, finding)
	}
	if out != "" {
		return output{calibrationOutput, out}.writeBytes(scenario)
	}
	_, err = a.stdout.Write(scenario)
	return err
}
