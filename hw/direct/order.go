package direct

import (
	"maps"
	"sync/atomic"

	"github.com/simrun/simrun/sim"
)

// sequencer keeps messages matching in order where adaptive routes let one overtake another,
// as an adapter does. It serves the senders of one lane, and remembers only what is in flight.
type sequencer struct {
	latest  map[uint64]*turn // by stream
	sweepAt int
}

// turn is a message's place in its stream. Once sent, it belongs to the receiver. The sender
// reads only delivered, and no result depends on how soon it sees that.
type turn struct {
	envelope      *envelope
	before, after *turn
	delivered     atomic.Bool
}

func (s *sequencer) next(stream uint64, env *envelope) *turn {
	if s.latest == nil {
		s.latest = map[uint64]*turn{}
	}
	if len(s.latest) > s.sweepAt {
		maps.DeleteFunc(s.latest, func(_ uint64, t *turn) bool { return t.delivered.Load() })
		s.sweepAt = 2*len(s.latest) + 1024
	}
	t := &turn{envelope: env, before: s.latest[stream]}
	s.latest[stream] = t
	return t
}

func (t *turn) Deliver(p *sim.Partition) {
	before := t.before
	t.before = nil
	if before != nil && !before.delivered.Load() {
		before.after = t
		return
	}
	for ; t != nil; t = t.after {
		t.delivered.Store(true)
		t.envelope.Deliver(p)
	}
}

func (t *turn) Drop(p *sim.Partition, cause string) { t.envelope.Drop(p, cause) }
