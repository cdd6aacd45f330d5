package wiring

import (
	shmemu "github.com/simrun/simrun/hw/shm/emu"
	"github.com/simrun/simrun/runtime/transport"
)

// Reserve takes the space that [transport.Start] would, so that a file system that is
// too small fails with and without devices. Nothing needs attaching.
func Reserve(shared *shmemu.Shared, plan *transport.Plan, above []transport.Segment) error {
	var segments []transport.Segment
	domain := -1
	for rank := range plan.Size() {
		if d := plan.Domain(rank); d != domain {
			domain = d
			segments = plan.AppendSegments(segments[:0], rank, above)
		}
		for _, s := range segments {
			if err := shared.Memory(rank).Reserve(s.ID, s.Name, s.Size); err != nil {
				message := plan.Card(rank).Host + ": " + plan.ExplainSegments(rank, above, err).Error()
				return &transport.StartError{Causes: []transport.Cause{{Ranks: []int{rank}, Message: message}}}
			}
		}
	}
	return nil
}
