package virtual

import (
	"context"
	"errors"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/sim"
)

var errGivenUp = errors.New("the run was given up at its probe's limit")

// probe runs the kernel no further than a probe's limit, and counts its events.
func probe(ctx context.Context, kernel *sim.Kernel, p *backend.Probe) error {
	err := kernel.RunUntil(ctx, min(p.Limit, sim.Horizon))
	p.Events = kernel.Fired()
	_, p.GivenUp = kernel.Next()
	if err == nil && p.GivenUp {
		return errGivenUp
	}
	return err
}
