// Package launch runs a scenario from Go, without the command line.
package launch

import (
	"context"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

// Options are how to run a scenario. Library holds your programs and algorithms.
type Options = backend.Options

// Check finds the mistakes in a scenario that only the runtime can see, and work that
// could not finish.
func Check(s *scenarios.Scenario, o Options) error { return launch.Check(s, o) }

// Run runs a scenario that has passed [Check]. A failure is part of the result.
func Run(ctx context.Context, s *scenarios.Scenario, o Options) *result.Run {
	return launch.Run(ctx, s, o)
}

// Serve must be called first thing in main, or TestMain, by a binary that runs a library
// on the real backend. Its ranks are new processes of the same binary, and in those Serve
// plays the rank's part and never returns. In any other process it does nothing.
func Serve(library *mpi.Library) { real.Serve(library) }
