//go:build !linux

package guest

import (
	"context"
	"runtime"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
)

// Check refuses every job.
func Check(_ context.Context, j *backend.Job) error {
	return j.Errorf("workload.0.op", "%s needs Linux, and this is %s", j.CommandStep().Op, runtime.GOOS)
}

// Run fails as [Check] does.
func Run(ctx context.Context, j *backend.Job) *result.Run {
	return backend.Fail(&result.Run{Seed: j.Seed}, Check(ctx, j))
}
