// Package simtest runs a user's code on a scenario, from go test, in virtual time.
//
// [Run] takes a rank function written against package mpi, and [RunDevices] one that uses
// libibverbs or libpsm2 itself. The test fails unless the run meets the scenario's expect,
// which by default is that it ends ok. So an error, a panic, a stall or an endless poll
// fails it, with the rank and the virtual time.
//
// A scenario is YAML text, or the path of a file that ends in .yaml or .yml. Its backend is
// emu unless it says otherwise. Each point of a sweep is run, so that
//
//	shuffle: true
//	sweep: {seed: 1..20}
//
// tries twenty orders of simultaneous events.
package simtest

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/scenarios"
)

// T is the part of [testing.TB] that this package uses.
type T interface {
	Helper()
	Fatal(args ...any)
}

// Run runs a program on every rank: once if the scenario has no workload, and otherwise
// at each step {op: program, name: test}. With a nil program it runs just the workload.
func Run(t T, source string, program mpi.Program) *result.Run {
	t.Helper()
	const name = "test"
	options := backend.Options{Counters: true}
	return runEachPoint(t, source, func(ctx context.Context, s *scenario.Scenario) (*result.Run, error) {
		if program != nil {
			options.Library = &mpi.Library{Programs: map[string]mpi.Program{name: program}}
			if len(s.Workload) == 0 {
				s.Workload = []scenario.Step{{Op: scenario.Program, Name: name, Bytes: []int64{8}}}
			}
		}
		switch {
		case len(s.Workload) == 0:
			return nil, s.Errorf("workload", "nothing to run; give a program, or add a step")
		case program != nil && !slices.ContainsFunc(s.Workload, func(step scenario.Step) bool { return step.Op == scenario.Program }):
			return nil, s.Errorf("workload", "no step runs the program; add {op: program, name: %s}", name)
		case s.Backend == scenario.Real:
			return nil, s.Errorf("backend", "simtest runs in virtual time; use sim or emu")
		}
		if err := launch.Check(s, options); err != nil {
			return nil, err
		}
		return launch.Run(ctx, s, options), nil
	})
}

// runEachPoint runs every point of a scenario, and fails the test at the first that does not pass.
func runEachPoint(t T, source string, runPoint func(context.Context, *scenario.Scenario) (*result.Run, error)) *result.Run {
	t.Helper()
	ctx, cancel := beforeDeadline(t)
	defer cancel()
	var points []*result.Run
	doc, err := open(source)
	for i := 0; err == nil && i < doc.Len(); i++ {
		var s *scenario.Scenario
		var run *result.Run
		s, err = doc.Point(i)
		if err == nil {
			run, err = runPoint(ctx, s)
		}
		if err != nil {
			break
		}
		run.Label(s.Swept)
		points = append(points, run)
		if !run.Passed() {
			err = errors.New(strings.Join(result.Merge([]*result.Run{run}).Problems(), "\n"))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return result.Merge(points)
}

func open(source string) (doc *scenario.Document, err error) {
	if kind := strings.ToLower(filepath.Ext(source)); (kind == ".yaml" || kind == ".yml") && !strings.Contains(source, "\n") {
		doc, err = scenarios.Open(source)
	} else {
		doc, err = scenario.Parse("scenario", []byte(dedent(source)))
	}
	if err != nil || doc.Has("backend") || doc.Has("cluster.loggp") || slices.ContainsFunc(doc.Axes(), func(a scenario.Axis) bool { return a.Key == "backend" }) {
		return doc, err
	}
	return doc.Set("backend", string(scenario.Emu))
}

// dedent replaces the tabs that indent a Go string literal, which YAML forbids.
func dedent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, "\t")
		out.WriteString(strings.Repeat("    ", len(line)-len(rest)) + rest)
	}
	return out.String()
}

// beforeDeadline ends a run that is busy for ever while the test can still say so.
func beforeDeadline(t T) (context.Context, context.CancelFunc) {
	if test, ok := t.(interface{ Deadline() (time.Time, bool) }); ok {
		if deadline, ok := test.Deadline(); ok {
			return context.WithTimeoutCause(context.Background(), time.Until(deadline)*9/10, errTestTimeout)
		}
	}
	return context.WithCancel(context.Background())
}
