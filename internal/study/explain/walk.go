package explain

import (
	"sort"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// walk goes back in time along a critical path. Where the rank in hand was at work it stays
// with it; where the rank was idle or polling it follows the message that ended the wait.
type walk struct {
	*timeline.Timeline

	start   sim.Time // where it ends
	entered func(rank int32) sim.Time

	rank int32
	now  sim.Time
	// level and peer are those of the work that came next on this rank.
	level timeline.Level
	peer  int32
	// followed keeps messages that took no time from leading in a circle.
	followed map[timeline.MessageID]bool

	breakdown    Breakdown
	extrapolated result.Time
	phases       []Phase // the latest first
}

// back walks from a rank at a time to the start.
func (w *walk) back(rank int32, from sim.Time) {
	w.rank = rank
	w.now = from
	w.peer = timeline.NoRank
	w.followed = map[timeline.MessageID]bool{}
	for w.now > w.start {
		entered := w.entered(w.rank)
		if w.now <= entered {
			w.attribute(w.start, timeline.Local, Waiting)
			return
		}
		spells := w.Ranks[w.rank].Spells
		spells = spells[:sort.Search(len(spells), func(i int) bool { return spells[i].From >= w.now })]
		worked := len(spells)
		for worked > 0 && spells[worked-1].Activity == timeline.Polling && spells[worked-1].Until > entered {
			worked--
		}
		switch {
		case worked == 0 || spells[worked-1].Until <= entered:
			w.wait(entered, spells[worked:])
		case spells[worked-1].Until < w.now:
			w.wait(spells[worked-1].Until, spells[worked:])
		default:
			w.work(&spells[worked-1])
		}
	}
}

// attribute moves the walk back to a time.
func (w *walk) attribute(until sim.Time, level timeline.Level, cause Cause) {
	until = max(until, w.start)
	if until < w.now {
		w.enter(level, cause, result.Time(w.now-until))
		w.now = until
	}
}

func (w *walk) enter(level timeline.Level, cause Cause, d result.Time) {
	w.breakdown[level][cause] += d
	p := w.phase(level)
	p.Time += d
	p.causes[cause] += d
}

// phase returns the phase in hand, which is at that level and has the rank in hand.
func (w *walk) phase(level timeline.Level) *Phase {
	if n := len(w.phases); n == 0 || w.phases[n-1].Level != level {
		w.phases = append(w.phases, Phase{Level: level})
	}
	p := &w.phases[len(w.phases)-1]
	if n := len(p.Ranks); n == 0 || p.Ranks[n-1] != w.rank {
		p.Ranks = append(p.Ranks, w.rank)
	}
	return p
}

// work attributes a spell as if its interrupts came first, and its bytes last.
func (w *walk) work(s *timeline.Spell) {
	fixed, moving := Overhead, Copying
	switch s.Activity { //nolint:exhaustive // the rest is as above
	case timeline.Reducing:
		moving = Reduction
	case timeline.Allocating:
		fixed = Copying
	case timeline.Arriving:
		fixed = Waiting
	case timeline.Computing:
		fixed = Compute
	case timeline.QueueingForLine:
		fixed = Queueing
	}
	w.attribute(s.Until-s.Moving, s.Level, moving)
	w.attribute(s.From+s.Paused, s.Level, fixed)
	w.attribute(s.From, s.Level, Waiting)
	w.level = s.Level
	if s.Activity.HasPeer() {
		w.peer = s.Peer
	}
}

// wait attributes a stretch, since a time, in which the rank did nothing but those polls.
func (w *walk) wait(since sim.Time, polls []timeline.Spell) {
	id := w.awaited(since)
	if id != timeline.NoMessage {
		since = w.Messages[id].Arrived
	}
	for i := len(polls) - 1; i >= 0 && polls[i].Until > since; i-- {
		s := &polls[i]
		w.attribute(s.Until, w.level, Waiting)
		w.attribute(max(s.From+s.Paused, since), w.level, Overhead)
	}
	w.attribute(since, w.level, Waiting)
	if id != timeline.NoMessage {
		w.travel(id)
	}
}

// awaited returns the last message since a time from the peer that the rank turned to
// next, or failing that from anyone.
func (w *walk) awaited(since sim.Time) timeline.MessageID {
	arrivals, found := w.Ranks[w.rank].Arrivals, timeline.NoMessage
	i := sort.Search(len(arrivals), func(i int) bool { return w.Messages[arrivals[i]].Arrived > w.now })
	for i--; i >= 0 && w.Messages[arrivals[i]].Arrived > since; i-- {
		switch id := arrivals[i]; {
		case w.followed[id]:
		case w.Messages[id].From == w.peer, w.Messages[id].Medium == timeline.Extrapolation:
			return id
		case found == timeline.NoMessage:
			found = id
		}
	}
	return found
}

// travel follows a message back to its sender, through any that adapters answered with it.
func (w *walk) travel(id timeline.MessageID) {
	m := &w.Messages[id]
	if m.Posted == m.Arrived {
		w.followed[id] = true
	}
	if m.Medium == timeline.Extrapolation {
		w.extrapolate(m)
		return
	}
	level := m.Level
	for {
		if !m.Lost {
			w.attribute(m.Launched+m.Ideal, level, Queueing)
			w.attribute(m.Launched, level, Wire)
		}
		if m.Origin != timeline.ByAdapter {
			break
		}
		w.attribute(m.Posted, level, Waiting)
		m = &w.Messages[m.After]
	}
	if m.Origin == timeline.ByTimer || m.Lost {
		w.attribute(m.Posted, level, Waiting)
	}
	if m.Origin == timeline.ByRank {
		w.attribute(m.Posted, level, Wire) // the adapter fetches the payload
		w.rank, w.level, w.peer = m.From, level, timeline.NoRank
	}
}

// extrapolate attributes the tail of a long message as the lap that it repeats.
func (w *walk) extrapolate(m *timeline.Message) {
	lap := &walk{Timeline: w.Timeline, start: m.Posted - m.Ideal, entered: w.entered}
	lap.back(m.From, m.Posted)
	until := max(m.Posted, w.start)
	tail := lap.breakdown.scaled(result.Time(w.now - until))
	for level := range timeline.Levels {
		for cause, d := range tail[level] {
			if d > 0 {
				w.enter(level, Cause(cause), d)
			}
		}
	}
	w.extrapolated += tail.total()
	w.now = until
}
