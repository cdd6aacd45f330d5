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
	)
	cmd := &cobra.Command{
		Use:   "calibrate FILE MEASURED...",
		Short: "Print a scenario with its costs fitted to measurements",
		Long: `Calibrate fits the cluster's physical costs, and the library's eager limits, to
measurements. No cost belongs to an algorithm. It prints the scenario with each figure
marked fitted or assumed, and says what the data could not determine.

` + measuredHelp,
		Example: `  simrun calibrate site.yaml osu_latency.out osu_bw.out osu_mbw_mr_*.out > fitted.yaml
  simrun calibrate site.yaml job.log local.out --layout local.out:nodes=1 > fitted.yaml
  simrun compare fitted.yaml held-back.csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			doc, bench, err := a.openBench(&measured, args)
			if err != nil {
				return err
			}
			r, err := calibrate.Calibrate(cmd.Context(), doc, bench, calibrate.Options{Keep: keep, Jobs: measured.jobs, Progress: a.stderr})
			if errors.Is(err, calibrate.ErrNoRows) {
				a.printCaveats(r.Before)
			}
			if err != nil {
				return err
			}
			scenario, err := r.Scenario()
			if err != nil {
				return err
			}
			if err := r.After.WriteSummary(a.stderr); err != nil {
				return failed(err)
			}
			a.printCaveats(r.After)
			for _, finding := range r.Findings() {
				fmt.Fprintln(a.stderr, finding)
			}
			_, err = a.stdout.Write(scenario)
			return err
		},
	}
	measured.add(cmd)
	cmd.Flags().StringSliceVar(&keep, "keep", nil, "leave the figure `KEY`, or all below it, as the scenario has it (repeatable)")
	return cmd
}
