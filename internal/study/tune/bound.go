package tune

import (
	"cmp"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// leastCosts returns the CPU time, in picoseconds, below which no message is sent, and
// none taken in: one that must cross the network, or any. Nothing is known of real hardware.
func leastCosts(s *scenario.Scenario, remote bool) (send, receive float64) {
	c, lucky := &s.Cluster, 1-float64(s.Cluster.Noise.Jitter)
	switch {
	case s.Backend == scenario.Real:
		return 0, 0
	case s.Cluster.LogGP != nil:
		return lucky * float64(s.Cluster.LogGP.Overhead), lucky * float64(s.Cluster.LogGP.Overhead)
	}
	leastSend, leastReceive := c.LeastOverheads(remote)
	return lucky * float64(leastSend), lucky * float64(leastReceive)
}

// lowerBound returns a time that a plan cannot beat, for far less than an estimate costs:
// a rank of its top group handles its messages one after another.
func (b *bench) lowerBound(plan *coll.Plan, segment int64) (bound float64) {
	for part := range plan.Parts {
		switch count := part.Algorithm.Messages; {
		case part.Shared || part.Group != nil && part.Group.Up != nil:
		case b.objective != result.Avg:
			bound += b.rootWork(part)
		case count != nil:
			// The count is an estimate, so half is taken.
			send, receive := leastCosts(b.scenario, false)
			bound += float64(count(&part.Call)) / float64(2*b.layout.Size()) * (send + receive)
		}
	}
	segment = cmp.Or(b.step.Segment, segment)
	if segment > 0 && !b.op.Blockwise() {
		bound *= float64(max(b.bytes/segment, 1))
	}
	return bound
}

func (b *bench) rootWork(part *coll.Part) (work float64) {
	node := func(member int) int32 {
		if part.Group != nil {
			member = int(part.Group.Members[member])
		}
		return b.layout.Place(member).Node
	}
	call := part.Call
	call.Rank = call.Root
	var round schedule.Round
	for i := 0; part.Algorithm.Round(&call, i, &round); i++ {
		for _, step := range round.Steps {
			if step.Kind > schedule.RecvStep {
				continue
			}
			send, receive := leastCosts(b.scenario, node(step.Peer) != node(call.Root))
			if step.Kind == schedule.RecvStep {
				work += receive
			} else {
				work += send
			}
		}
		round.Reset()
	}
	return work
}
