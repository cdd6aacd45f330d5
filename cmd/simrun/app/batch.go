package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/simrun/simrun/internal/study/sweep"
)

// batchFlags say where the many runs of a study happen.
type batchFlags struct {
	jobs, tasks int
	slurm       bool
	sbatch      []string
	state, task string
}

// A study is a batch of runs, as its command sees it.
type study struct {
	// onHardware makes runs take turns. They are not kept: another time, or
	// another allocation, is another measurement.
	onHardware bool
	// single means that there is one run, and so nothing to resume.
	single bool
}

const taskFlag = "array-task"

func (f *batchFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "use `N` cores (default all; with --slurm, 1 for each task)")
	flags.StringVar(&f.state, "state", "", "keep finished runs in `DIR` until all are done (default simrun in the user's cache)")
	flags.BoolVar(&f.slurm, "slurm", false, "submit the runs as a Slurm job array, and gather them")
	flags.IntVar(&f.tasks, "slurm-tasks", 100, "share the runs among at most `N` tasks")
	flags.StringArrayVar(&f.sbatch, "sbatch", nil, "pass `OPTION` to sbatch, as in --sbatch=--time=30 (repeatable)")
	flags.StringVar(&f.task, taskFlag, "", "do one task of the job array in `DIR`")
	cobra.CheckErr(errors.Join(flags.MarkHidden(taskFlag), cmd.MarkFlagDirname("state")))
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case f.jobs < 0:
			return errNegativeJobs
		case f.tasks < 1:
			return errors.New("--slurm-tasks must be at least 1")
		case !f.slurm && (flags.Changed("slurm-tasks") || flags.Changed("sbatch")):
			return errors.New("--slurm-tasks and --sbatch need --slurm")
		}
		return nil
	}
}

// withRunner calls work, which runs a study with sweep.Do and writes its results.
// If work succeeds the finished runs are forgotten, and otherwise they are kept
// for the same command to resume.
func (a *app) withRunner(f *batchFlags, s study, work func(*sweep.Runner) error) error {
	runner, err := a.newRunner(f, s)
	if err != nil {
		return err
	}
	err = work(runner)
	if runner.Store == nil || f.task != "" {
		return err
	}
	kept, storeErr := runner.Store.Kept()
	if storeErr != nil {
		a.warnf("%v; choose another folder with --state", storeErr)
	}
	switch {
	case err == nil || errors.Is(err, syscall.EPIPE):
		if err := runner.Store.Discard(); err != nil {
			a.warnf("%v", err)
		}
	case kept > 0:
		a.resumeHint = fmt.Sprintf("finished runs (%d) are kept in %s: repeat the command to do the rest", kept, runner.Store.Dir())
	}
	return err
}

func (a *app) newRunner(f *batchFlags, s study) (*sweep.Runner, error) {
	runner := &sweep.Runner{Jobs: f.jobs, Serial: s.onHardware, Log: a.stderr}
	switch {
	case s.onHardware && (f.slurm || f.state != ""):
		return nil, errors.New("--slurm and --state are for simulations: runs on real, and those of exec and mpirun, take turns in one allocation; start simrun under srun")
	case s.onHardware, s.single && !f.slurm:
		return runner, nil
	}
	dir, err := f.stateDir()
	if err == nil {
		runner.Store, err = sweep.OpenStore(dir)
	}
	switch {
	case err != nil && f.slurm:
		return nil, err
	case err != nil:
		a.warnf("this study will not be able to resume: %v", err)
	case f.slurm:
		runner.Array = &sweep.Array{Tasks: f.tasks, Options: f.sbatch, Task: f.task, Args: func(folder string) []string {
			return append([]string{"--" + taskFlag + "=" + folder}, a.args...)
		}}
	}
	return runner, nil
}

func (f *batchFlags) stateDir() (string, error) {
	switch {
	case f.task != "":
		return filepath.Dir(f.task), nil
	case f.state != "":
		return f.state, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; name a folder with --state", err)
	}
	return filepath.Join(cache, "simrun"), nil
}
