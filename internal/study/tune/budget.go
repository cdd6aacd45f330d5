package tune

import (
	"cmp"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/coll"
)

// A run that would send more messages than all of these is left out, unless forced.
const (
	affordable        = 1 << 19
	affordablePerRank = 128
	affordableFactor  = 4 // times those of the defaults
)

// leastRuns is how many runs like the defaults' a search can always afford.
const leastRuns = 16

func (b *bench) setBudget(defaults *coll.Plan) {
	b.mostMessages = max(affordable, affordablePerRank*float64(b.layout.Size()), affordableFactor*defaults.Messages())
	b.allowance = max(allowance, leastRuns*b.work(defaults, 0))
	if b.mostWalked = max(leastWalked, stepsPerWork*b.allowance, stepsPerRank*float64(b.layout.Size())); b.scenario.Backend == scenario.Real {
		b.allowance = never
	}
	if b.launch.Force {
		b.mostMessages, b.allowance, b.mostWalked = never, never, never
	}
}

// Work is counted in messages and fragments, of which a core simulates somewhat under a million a second.
const (
	// allowance is what the runs of one case may take, unless they are forced.
	allowance = 9e6
	// Its estimates may walk so many steps, or so many for each unit of a larger allowance. A core walks 15 million a second.
	leastWalked, stepsPerWork = 100e6, 3
	// stepsPerRank leaves the largest jobs a thousand estimates of a hierarchy or so.
	stepsPerRank = 10e3
	// The usual size of a fragment in shared memory, and how many of one message are simulated.
	fragment, mostFragments = 4 << 10, 96
)

// work estimates what a run of a plan takes.
func (b *bench) work(plan *coll.Plan, segment int64) float64 {
	work := plan.Messages()
	if segment = cmp.Or(b.step.Segment, segment); segment == 0 || segment > b.bytes {
		segment = max(b.bytes, 1)
	}
	for part := range plan.Parts {
		if part.Shared {
			work += float64(part.Call.Size) * float64(b.bytes/segment) * float64(min(part.Call.Bytes/fragment, mostFragments))
		}
	}
	return work
}
