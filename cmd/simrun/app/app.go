// Package app is simrun's command line. A program that calls [Main] is simrun.
package app

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
)

// Main runs the command line in os.Args, and exits.
func Main() { MainWith(nil) }

// MainWith is [Main] with the user's own programs and algorithms, on every backend.
// Call it first thing in main: each rank of a real run is a process that comes this way.
func MainWith(library *mpi.Library) {
	real.Serve(library)
	deferCollection()
	a := &app{library: library, args: os.Args[1:], stdout: &stdout{file: os.Stdout}, stderr: os.Stderr}
	status := a.run()
	real.Leave()
	os.Exit(status)
}

// app is what all commands share. Results go to stdout, and all else to stderr.
type app struct {
	args    []string
	stdout  *stdout
	stderr  *os.File
	library *mpi.Library
	// resumeHint is advice to print after the error that ends the program.
	resumeHint    string
	printedErrors bool
}

// commands lists the subcommands in the order in which help shows them. An error
// that one returns means bad input, unless it is wrapped by [failed].
func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.runCommand(),
		a.checkCommand(),
		a.testCommand(),
		a.initCommand(),
		a.infoCommand(),
		a.execCommand(), a.mpirunCommand(),
		a.importCommand(),
		a.measureCommand(),
		a.calibrateCommand(),
		a.compareCommand(),
		a.explainCommand(),
		a.tuneCommand(),
		a.exportCommand(),
		a.versionCommand(),
	}
}

func (a *app) run() int {
	ctx, stop := notifyContext(context.Background())
	defer stop()
	root := a.rootCommand()
	root.SetArgs(a.args)
	err := root.ExecuteContext(ctx)
	if ctx.Err() != nil && err != nil {
		// The results of an interrupted command are dropped, but not the death that it was interrupted for.
		if !a.printedErrors {
			a.printProblems(&result.Run{Errors: real.Deaths()})
		}
		err = context.Cause(ctx)
	} else if a.stdout.err != nil {
		err = a.stdout.err
	}
	status := a.exitStatus(err)
	if a.resumeHint != "" {
		fmt.Fprintln(a.stderr, a.resumeHint)
	}
	return status
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "simrun",
		Short: "Simulate, emulate and run collectives on HPC fabrics",
		Long: `Simrun simulates, emulates and runs collective communication on HPC fabrics.
A scenario is a YAML file that describes a cluster and a workload.

Exit status: 0 as expected, 1 the run or an expectation failed, 2 bad input or usage.`,
		Example: `  simrun run radix-sweep      # which radix suits a barrier?
  simrun init > mine.yaml     # start a scenario of your own
  simrun run mine.yaml`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("simrun {{.Version}}\n")
	root.SetFlagErrorFunc(flagError)
	root.AddCommand(a.commands()...)
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Example = "  source <(simrun completion bash)"
			// Without a function of its own, it would answer an unknown shell with help and success.
			cmd.Args = arguments(0, 0, "")
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
		cmd.Flags().SortFlags = false
	}
	return root
}

// warnf prints a warning.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintf(a.stderr, "warning: "+format+"\n", args...)
}
