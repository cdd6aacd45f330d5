package app

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/measure"
)

type measureFlags struct {
	scenario output
	limit    time.Duration
	sets     []string
}

func (a *app) measureCommand() *cobra.Command {
	f := measureFlags{scenario: output{kind: shapeOutput}, limit: measure.DefaultTime}
	cmd := &cobra.Command{
		Use:   "measure",
		Short: "Measure this machine, and print a CSV for calibrate",
		Long: `Measure times this node for all that decides a radix: messages and flags between two
cores at each distance, fan-in and fan-out of every width, copies and reductions. Under
srun or mpirun it also times the network between the first two nodes. It takes under a
minute, and needs the machine to itself.`,
		Example: `  simrun measure --scenario node.yaml > node.csv
  srun -N 2 --exclusive --ntasks-per-node=128 --mpi=pmi2 simrun measure --scenario node.yaml > node.csv
  simrun calibrate node.yaml node.csv > fitted.yaml`,
		Args: arguments(0, 0, ""),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.measure(cmd.Context(), &f) },
	}
	cmd.Flags().StringVar(&f.scenario.name, "scenario", "", "write a scenario with this node's cores, caches and adapters to `FILE`")
	cmd.Flags().Var((*timeout)(&f.limit), "time", "repeat the node's rows for at most this long; each is measured at least once")
	cmd.Flags().StringArrayVar(&f.sets, "set", nil, "set a parameter: `KEY=VALUE` (repeatable)")
	return cmd
}

func (a *app) measure(ctx context.Context, f *measureFlags) error {
	resources, err := real.Survey(ctx)
	if err != nil {
		return failed(err)
	}
	params, err := readParameters(f.sets)
	if err != nil {
		return err
	}
	machine := measure.NewMachine(resources, params)
	if !real.Follower() {
		if err := checkOutputs(nil, f.scenario); err != nil {
			return err
		}
	}
	found, runErr := measure.Run(ctx, machine, launch.Run, f.limit)
	if runErr != nil {
		runErr = failed(runErr)
	}
	if len(found.Rows) == 0 || ctx.Err() != nil {
		return runErr
	}
	a.printProblems(&result.Run{Warnings: found.Warnings})
	if f.scenario.name != "" {
		err = f.scenario.writeBytes(machine.Scenario(os.DirFS("/")))
	}
	return cmp.Or(found.WriteCSV(a.stdout), err, runErr)
}
