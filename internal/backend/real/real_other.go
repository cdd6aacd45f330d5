//go:build !linux

package real

import (
	"context"
	"errors"
	"runtime"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
)

// Serve does nothing where there is no real backend.
func Serve(*mpi.Library) {}

// Follower is false where there is no real backend.
func Follower() bool { return false }

// Deaths is empty where there is no real backend.
func Deaths() []result.Error { return nil }

// Leave does nothing where there is no real backend.
func Leave() {}

// Survey fails where there is no real backend.
func Survey(context.Context) (*Resources, error) {
	return nil, errors.New("measuring needs Linux, and this is " + runtime.GOOS)
}

// Check refuses every job.
func Check(j *backend.Job) error {
	return j.Errorf("backend", "real needs Linux, and this is %s; use sim or emu", runtime.GOOS)
}

// Run fails as [Check] does.
func Run(_ context.Context, j *backend.Job) *result.Run {
	return backend.Fail(&result.Run{Seed: j.Seed}, Check(j))
}
