package tune

import (
	"cmp"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

// leastCost returns the CPU time, in picoseconds, below which no message is sent or
// taken in. Nothing is known of real hardware.
func leastCost(s *scenarios.Scenario) float64 {
	if s.Backend == scenarios.Real {
		return 0
	}
	if s.Cluster.LogGP != nil {
		return float64(s.Cluster.LogGP.Overhead) * (1 - float64(s.Cluster.Noise.Jitter))
	}
	c := &s.Cluster.Costs
	least := min(c.Socket.Send, c.Socket.Receive, c.Cross.Send, c.Cross.Receive, c.Network.Send, c.Network.Receive)
	return float64(least) * (1 - float64(s.Cluster.Noise.Jitter))
}

// lowerBound returns a time that a flat plan cannot beat: a rank posts its sends one
// after another. For a hierarchy it is 0, as shared memory has no such cost.
func (b *bench) lowerBound(plan *coll.Plan, segment int64) float64 {
	if plan.Algorithm() == coll.Hierarchical {
		return 0
	}
	// Messages is an estimate, so half is taken; and it overcounts the pieces of small blocks.
	var sends float64
	if !b.op.Blockwise() || segment == 0 && b.step.Segment == 0 {
		sends = plan.Messages() / float64(2*b.layout.Size())
	}
	if b.objective != result.Avg {
		for part := range plan.Parts {
			sends = max(sends, float64(rootSends(part)))
		}
	}
	return sends * leastCost(b.scenario)
}

func rootSends(part *coll.Part) (sends int) {
	call := part.Call
	call.Rank = call.Root
	var round schedule.Round
	for i := 0; part.Algorithm.Round(&call, i, &round); i++ {
		for _, step := range round.Steps {
			if step.Kind <= schedule.SyncSendStep {
				sends++
			}
		}
		round.Reset()
	}
	return sends
}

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
	if b.mostWalked = stepsPerWork * b.allowance; b.scenario.Backend == scenarios.Real {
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
	// Its estimates may walk this many steps for each unit of that.
	stepsPerWork = 6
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
