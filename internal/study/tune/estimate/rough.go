package estimate

import (
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// roughOutline stands for a part that is too large to outline. It follows only the root,
// as if all its messages crossed the network while those of its whole node did too.
func (e *Estimator) roughOutline(part *coll.Part, piece int64) *outline {
	o, call, last := &outline{digest: nameOf(part, piece)}, part.Call, e.cores[len(e.cores)-1].node
	network, sharers := &e.costs.Network, max(float64(call.Size)/float64(last+1), 1)
	latency, perByte := e.fabric.latency(0, last), e.fabric.ports[0].up.perByte*sharers/e.rails
	perMessage := float64(network.Send + network.Receive + e.costs.Doorbell)
	if p := e.logGP; p != nil {
		latency, perByte, perMessage = float64(p.Latency), float64(p.GapPerByte), float64(max(2*p.Overhead, p.Gap))
	}
	var r schedule.Round
	call.Rank = call.Root
	for i := 0; part.Algorithm.Round(&call, i, &r); i++ {
		var messages, bytes [2]float64 // out and in
		for _, s := range r.Steps {
			if way := 0; s.Kind <= schedule.RecvStep {
				if s.Kind == schedule.RecvStep {
					way = 1
				}
				messages[way], bytes[way] = messages[way]+1, bytes[way]+float64(s.Data.Len)
			}
		}
		o.rough += latency + max(messages[0], messages[1])*perMessage + max(bytes[0], bytes[1])*perByte
		r.Reset()
	}
	o.rough = max(o.rough, 1)
	return o
}

// roughly takes a stage's members through it all together.
func (w *walk) roughly(s *stage) {
	var start float64
	for _, rank := range s.members {
		start = max(start, w.cores[rank].now)
	}
	for _, rank := range s.members {
		c := &w.cores[rank]
		c.now = start
		w.spend(c, s.rough)
	}
}
