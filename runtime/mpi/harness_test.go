package mpi_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
)

func TestMain(m *testing.M) {
	real.Serve(portable())
	goleak.VerifyTestMain(m)
}

// reporter is what testing and rapid have in common.
type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// dealt is the start of a text whose ranks are dealt round three small nodes.
func dealt(ranks int) string {
	return fmt.Sprintf("cluster: {nodes: 3, node: {cores_per_socket: 2}}\njob: {ranks: %d, map_by: node}\n", ranks)
}

const once = "workload: [{op: program, name: main}]\n"

func launchWith(t reporter, text string, library *mpi.Library) *result.Run {
	t.Helper()
	return launchOn(t, 2, text, library)
}

func launchOn(t reporter, threads int, text string, library *mpi.Library) *result.Run {
	t.Helper()
	o := backend.Options{Library: library, PerRank: true, Threads: threads}
	s, err := scenario.Read(text)
	if err == nil {
		err = launch.Check(s, o)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return launch.Run(context.Background(), s, o)
}

func only(program mpi.Program) *mpi.Library {
	return &mpi.Library{Programs: map[string]mpi.Program{"main": program}}
}

func succeed(t reporter, text string, program mpi.Program) *result.Run {
	t.Helper()
	run := launchWith(t, text, only(program))
	if run.Outcome != result.OutcomeOK {
		t.Fatalf("%s: %v\n%s", run.Outcome, run.Errors, text)
	}
	return run
}

func expect(t *testing.T, run *result.Run, outcome result.Outcome, pattern string) {
	t.Helper()
	if run.Outcome != outcome || !regexp.MustCompile("(?s)"+pattern).MatchString(fmt.Sprint(run.Errors)) {
		t.Errorf("got %s: %v\nwant %s: %s", run.Outcome, run.Errors, outcome, pattern)
	}
}

// must, got and same are for rank functions, whose panics fail the run.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func got[T any](value T, err error) T {
	must(err)
	return value
}

func same[T comparable](have []T, want ...T) {
	if !slices.Equal(have, want) {
		panic(fmt.Sprintf("got %v, want %v", have, want))
	}
}

func series[T any](n int, f func(i int) T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = f(i)
	}
	return s
}

// affine is the map x → A·x + B. Composing them is associative and does not commute.
type affine struct{ A, B uint32 }

func compose(f, g affine) affine { return affine{f.A * g.A, f.B*g.A + g.B} }

func affineOf(rank, i int) affine { return affine{uint32(2*(rank+i) + 3), uint32(7*rank + i*i + 1)} }

// composed is the sequential fold over the first n ranks.
func composed(n, i int) affine {
	f := affine{A: 1}
	for rank := range n {
		f = compose(f, affineOf(rank, i))
	}
	return f
}
