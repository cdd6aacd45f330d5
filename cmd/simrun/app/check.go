package app

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
)

func (a *app) checkCommand() *cobra.Command {
	var flags scenarioFlags
	options := a.launchOptions()
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Validate scenarios without running them",
		Long:  "Validate scenarios without running them: every key, and every point of a sweep.",
		Example: `  simrun check scenarios/*.yaml
  simrun check mine.yaml --backend emu --set cluster.nodes=4096`,
		Args: arguments(1, unlimited, "at least one scenario"),
		RunE: func(cmd *cobra.Command, names []string) error {
			var badInput error
			for _, name := range names {
				var plan *sweep.Plan
				doc, err := flags.open(name)
				if err == nil {
					plan, err = sweep.NewPlan(cmd.Context(), doc, options)
				}
				switch {
				case cmd.Context().Err() != nil:
					return cmd.Context().Err()
				case err != nil:
					a.printError(err)
					badInput = &exitError{status: statusBadInput}
				default:
					if s, err := doc.Point(0); err == nil {
						a.printProblems(&result.Run{Warnings: s.Warnings})
					}
					fmt.Fprintf(a.stdout, "%s: ok, %v\n", name, plan)
				}
			}
			return badInput
		},
	}
	flags.add(cmd)
	flags.addSweep(cmd)
	addForceFlag(cmd, &options)
	return cmd
}
