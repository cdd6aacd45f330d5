package direct

import (
	"math/bits"

	"github.com/simrun/simrun/hw/messaging"
)

// A connection of several rails outlives the loss of all but one. What a lost rail would have
// carried takes the first that is left.

// connection is the rails from a rank that makes requests to the rank that answers them.
type connection struct{ requester, responder int32 }

// connection returns the one that an envelope belongs to. A stripe answers its receiver's request.
func (s *stream) connection(env *envelope) connection {
	if env.kind == stripe {
		return connection{s.receiver.rank, s.sender.rank}
	}
	return connection{s.sender.rank, s.receiver.rank}
}

func (s *stream) rails() []Rail {
	return s.sender.lane.router.Route(int(s.sender.rank), int(s.receiver.rank)).Rails
}

// lost reports whether a connection has given up a rail. A nil resender loses none.
func (r *resender) lost(c connection, rail int) bool {
	return r != nil && r.lostRails[c]&(1<<rail) != 0
}

// liveRail returns the rail that an envelope takes.
func (s *stream) liveRail(env *envelope) int {
	lost := s.lostRails[s.connection(env)]
	if lost&(1<<env.rail) == 0 {
		return int(env.rail)
	}
	return bits.TrailingZeros64(^lost)
}

// abandon gives up the rail of an attempt, unless it is the last.
func (s *stream) abandon(a *attempt) bool {
	c := s.connection(a.envelope)
	lost := s.lostRails[c] | 1<<a.rail
	if bits.OnesCount64(lost) == len(s.rails()) {
		return false
	}
	s.lostRails[c] = lost
	if s.Warn != nil {
		s.Warn(messaging.RailLost(s.Status, a.cause))
	}
	return true
}
