package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/study/suite"
)

type testFlags struct {
	scenario scenarioFlags
	suite    suite.Suite
	junit    string
}

func (a *app) testCommand() *cobra.Command {
	f := &testFlags{suite: suite.Suite{Options: a.launchOptions(), Program: os.Args[0], Out: a.stdout}}
	cmd := &cobra.Command{
		Use:   "test PATH...",
		Short: "Run scenarios against their expectations",
		Long: `Run scenarios, in parallel, and check each against its expect. One without must end ok.
A PATH is a scenario, or a folder that is searched for .yaml and .yml files.

Each failure comes with the command that replays it.`,
		Example: `  simrun test scenarios/failures
  simrun test ci --seeds 20 --junit report.xml`,
		Args: arguments(1, unlimited, "at least one scenario or folder"),
		RunE: func(cmd *cobra.Command, paths []string) error { return a.testScenarios(cmd.Context(), paths, f) },
	}
	flags := cmd.Flags()
	flags.IntVar(&f.suite.Seeds, "seeds", 1, "run each with `N` seeds; all but the first also shuffle simultaneous events")
	flags.StringVar(&f.junit, "junit", "", "write a JUnit report to `FILE`")
	flags.BoolVarP(&f.suite.Verbose, "verbose", "v", false, "list the runs that pass too")
	flags.IntVarP(&f.suite.Jobs, "jobs", "j", 0, "use `N` cores (default all)")
	f.scenario.add(cmd)
	addLimitFlags(cmd, &f.suite.Options)
	return cmd
}

func (a *app) testScenarios(ctx context.Context, paths []string, f *testFlags) error {
	switch {
	case f.suite.Seeds < 1 || f.suite.Seeds > 1<<20:
		return errors.New("--seeds must be from 1 to 1048576")
	case f.suite.Jobs < 0:
		return errNegativeJobs
	}
	junit := output{junitOutput, f.junit}
	paths, err := suite.Find(paths)
	if err == nil {
		err = checkOutputs(paths, junit)
	}
	if err != nil {
		return err
	}
	f.suite.Flags = f.replayFlags()
	f.suite.Open = f.scenario.open
	files, err := f.suite.Run(ctx, paths)
	if err != nil {
		return failed(err)
	}
	status, failures := 0, 0
	for _, file := range files {
		switch {
		case file.Err != nil:
			status, failures = statusBadInput, failures+1
		case file.Failures() > 0:
			status, failures = max(status, statusFailed), failures+1
		}
	}
	if status == 0 {
		fmt.Fprintln(a.stdout, "PASS")
	} else {
		fmt.Fprintf(a.stdout, "FAIL\t%d of %d scenarios\n", failures, len(files))
		err = &exitError{status: status}
	}
	if f.junit != "" {
		if writeErr := junit.write(func(w io.Writer) error { return suite.WriteJUnit(w, files) }); writeErr != nil {
			return writeErr
		}
	}
	return err
}

// replayFlags returns the flags that make "simrun run" see a scenario as this command does.
func (f *testFlags) replayFlags() (words []string) {
	for _, flag := range [][2]string{
		{"--backend", f.scenario.backend}, {"--seed", f.scenario.seed}, {"--timeout", (*timeout)(&f.suite.Options.Timeout).String()},
	} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	for _, set := range f.scenario.sets {
		words = append(words, "--set", set)
	}
	if f.suite.Options.Force {
		words = append(words, "--force")
	}
	return words
}
