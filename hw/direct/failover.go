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

// closedAtFarEnd says why the responder has given up a rail, if it has. One queue pair serves
// both directions, so it then answers nothing there.
func (r *resender) closedAtFarEnd(c connection, rail int) (cause string) {
	if back := (connection{c.responder, c.requester}); r.lost(back, rail) {
		return r.lostTo[back]
	}
	return ""
}

// liveRail returns the rail that an envelope takes.
func (s *stream) liveRail(env *envelope) int { return s.railFor(s.connection(env), int(env.rail())) }

// railFor returns a rail, or the one that stands in for it.
func (r *resender) railFor(c connection, rail int) int {
	if !r.lost(c, rail) {
		return rail
	}
	return bits.TrailingZeros64(^r.lostRails[c])
}

// abandon gives up a rail, unless it is the last.
func (s *stream) abandon(c connection, rail int, cause string) bool {
	lost := s.lostRails[c] | 1<<rail
	if bits.OnesCount64(lost) == len(s.rails()) {
		return false
	}
	s.lostRails[c], s.lostTo[c] = lost, cause
	if s.Warn != nil {
		s.Warn(messaging.RailLost(s.Status, cause))
	}
	return true
}
