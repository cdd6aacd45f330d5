// Package loggp is the LogGOPS model as LogGOPSim times it (Hoefler, Schneider and
// Lumsdaine, 2010): what a message costs each end, and the order in which work that
// waits for a CPU or an adapter gets its turn. It knows nothing of matching.
package loggp

import (
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Line is the work that needs one CPU and one direction of one adapter. Lines may
// share clocks. The clocks say when each is next free, and must never go back.
type Line[T any] struct {
	CPU *sim.Time
	// Adapter is the same clock as CPU for work that needs no adapter.
	Adapter *sim.Time

	leader int64             // the earliest waiter, which alone is in the queue; 0 for none
	parked sim.Heap[item[T]] // the other waiters
}

// Free returns when both clocks allow more work.
func (l *Line[T]) Free() sim.Time { return max(*l.CPU, *l.Adapter) }

// Send charges a send that starts at t, and returns when its first byte arrives.
func (l *Line[T]) Send(p *model.LogGP, t sim.Time, size int64) sim.Time {
	further := max(size-1, 0)
	*l.CPU = t + p.Overhead + p.OverheadPerByte.Of(further)
	*l.Adapter = t + p.Gap + p.GapPerByte.Of(further)
	return t + p.Overhead + p.Latency
}

// Arrive charges the taking in of a message from t on, whether or not a receive awaits it.
func (l *Line[T]) Arrive(p *model.LogGP, t sim.Time, size int64) {
	further := max(size-1, 0)
	*l.CPU = t + p.Overhead + max(p.OverheadPerByte, p.GapPerByte).Of(further)
	*l.Adapter = t + p.Gap + p.GapPerByte.Of(further)
}

// Release holds a sender back until t, when its rendezvous was matched. There is no handshake.
func (l *Line[T]) Release(t sim.Time) {
	*l.CPU, *l.Adapter = max(*l.CPU, t), max(*l.Adapter, t)
}
