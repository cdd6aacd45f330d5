package virtual

import (
	"context"
	"errors"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/sim"
)

var errGivenUp = errors.New("the run was given up at its probe's limit")

// probe runs the kernel no further than a probe's limit, and counts its events.
func (v *simulation) probe(ctx context.Context, p *backend.Probe) (err error) {
	kernel, limit := v.world.Machine().Kernel, min(v.began+min(p.Limit, sim.Horizon), sim.Horizon)
	if v.neighbors == nil {
		err = kernel.RunUntil(ctx, limit)
		_, p.GivenUp = kernel.Next()
	} else {
		p.GivenUp, err = v.runBesideNeighbors(ctx, limit)
	}
	p.Events = kernel.Fired()
	if err == nil && p.GivenUp {
		return errGivenUp
	}
	return err
}
