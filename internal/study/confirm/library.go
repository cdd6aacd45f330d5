package confirm

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/coll"
)

//go:embed program/timer.c
var timerSource []byte

// Library is an installed MPI library, with a program that times its collectives.
type Library struct {
	// Version is what it calls itself.
	Version string

	target *export.Target
	// dir holds the program and its files, and base is MPICH's own table.
	dir, base string
}

// Open builds the program with $MPICC, or else mpicc, and checks that its library is the target.
func Open(ctx context.Context, target *export.Target) (l *Library, err error) {
	opening, ok := map[string]string{"ompi-4.1": "Open MPI v4.1.", "ompi-5.0": "Open MPI v5.0.", "mpich": "MPICH Version: 4."}[target.Name()]
	if !ok {
		return nil, fmt.Errorf("%s does not run under simrun mpirun; leave out --confirm", target.Name())
	}
	dir, err := os.MkdirTemp("", "simrun-confirm-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	l = &Library{target: target, dir: dir}
	if err := os.WriteFile(l.path("timer.c"), timerSource, 0o600); err != nil {
		return nil, err
	}
	compiler := cmp.Or(os.Getenv("MPICC"), "mpicc")
	if out, err := exec.CommandContext(ctx, compiler, "-O1", "-o", l.path("timer"), l.path("timer.c"), "-ldl").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("--confirm cannot build a program with %s; set MPICC to the mpicc of %s: %w\n%s", compiler, target.Name(), err, out)
	}
	out, err := exec.CommandContext(ctx, l.path("timer")).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("--confirm cannot run what %s builds: %w\n%s", compiler, err, out)
	}
	file, version, _ := strings.Cut(string(out), "\n")
	if end := strings.IndexAny(version, ",\n"); end >= 0 {
		version = version[:end]
	}
	l.Version = strings.Join(strings.Fields(version), " ")
	if !strings.HasPrefix(l.Version, opening) {
		return nil, fmt.Errorf("%s is that of %s; set MPICC to the mpicc of %s", compiler, l.Version, target.Name())
	}
	if target.Name() == "mpich" {
		l.base = file
	}
	return l, nil
}

// Close removes the library's files.
func (l *Library) Close() error { return os.RemoveAll(l.dir) }

func (l *Library) path(name string) string { return filepath.Join(l.dir, name) }

// variables exports rules, and returns the environment under which the library follows them.
func (l *Library) variables(rules []coll.Rule) (map[string]string, error) {
	env := map[string]string{}
	out, err := l.target.Export(rules, export.Options{Folder: l.dir, Base: l.base})
	if err != nil {
		return nil, err
	}
	for _, file := range out.Files {
		if err := os.WriteFile(l.path(file.Name), []byte(file.Text), 0o600); err != nil {
			return nil, err
		}
	}
	for _, v := range out.Variables {
		env[v.Name] = v.Value
	}
	return env, nil
}

// time runs the library on a scenario's cluster under the export of some rules, and returns the time of each call.
func (l *Library) time(ctx context.Context, on scenario.Scenario, rules []coll.Rule, calls []Call, o Options) ([]result.Time, error) {
	env, err := l.variables(rules)
	if err != nil {
		return nil, err
	}
	var list strings.Builder
	for _, c := range calls {
		fmt.Fprintln(&list, c.Op, c.Bytes, c.step.Root)
	}
	if err := os.WriteFile(l.path("calls"), []byte(list.String()), 0o600); err != nil {
		return nil, err
	}
	inherited := on.Job.Env
	on.Job.Env, on.Job.Compute = map[string]string{}, scenario.ComputeNone
	maps.Copy(on.Job.Env, inherited)
	maps.Copy(on.Job.Env, env)
	on.Workload = []scenario.Step{{Op: scenario.MPIRun, Bytes: []int64{0}, Iterations: 1, Command: []string{l.path("timer"), l.path("calls"), l.path("times")}}}
	on.Rules = nil
	if run := launch.Run(ctx, &on, backend.Options{Timeout: o.Launch.Timeout, Force: o.Launch.Force}); len(run.Errors) > 0 {
		return nil, fmt.Errorf("%s failed under simrun mpirun: %w", l.Version, &run.Errors[0])
	}
	text, err := os.Open(l.path("times"))
	if err != nil {
		return nil, err
	}
	defer text.Close()
	times := make([]result.Time, len(calls))
	for i := range times {
		var longest, mean result.Time
		if _, err := fmt.Fscan(text, &longest, &mean); err != nil {
			return nil, fmt.Errorf("the program timed only %d of %d calls: %w", i, len(calls), err)
		}
		// All ranks start at once, so the span is the longest time.
		times[i] = o.Objective.Of(&result.Row{Span: longest, Max: longest, Avg: mean}) * result.Time(host.Nanosecond)
	}
	return times, nil
}
