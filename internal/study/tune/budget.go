package tune

import (
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/coll"
)

// A setting that would send more messages than all of these is left out, unless it is
// forced or a textbook algorithm.
const (
	affordable        = 1 << 19
	affordablePerRank = 128
	affordableFactor  = 4 // times those of the defaults
)

// leastRuns is how many runs like the defaults' a search can always afford.
const leastRuns = 16

const (
	// allowance is the work that the runs of one case may take, in messages and fragments,
	// of which a core simulates about a million a second.
	allowance = 9e6
	// Its estimates may fire so many events, of which a core fires about four million a second:
	// a fixed number, or more for a large job.
	leastEvents, eventsPerRank = 20e6, 2e3
)

func (b *bench) setBudget(defaults *coll.Plan) {
	b.mostMessages = max(affordable, affordablePerRank*float64(b.layout.Size()), affordableFactor*defaults.Messages())
	b.allowance = max(allowance, leastRuns*defaults.Messages())
	b.mostEvents = b.effort * max(leastEvents, eventsPerRank*float64(b.layout.Size()), 2*b.allowance)
	if b.light() {
		b.allowance = b.allowance * b.weight / fullWeight
		b.mostEvents = b.mostEvents * b.weight / fullWeight
	}
	if b.scenario.Backend == scenario.Real {
		b.allowance = never
	}
	if b.launch.Force {
		b.mostMessages, b.allowance, b.mostEvents = never, never, never
	}
}
