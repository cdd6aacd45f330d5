package timeline

import (
	"slices"

	"github.com/simrun/simrun/sim"
)

// room counts a record, if the limit allows it.
func (t *Timeline) room(at sim.Time) bool {
	if t.records == t.limit && !t.Full {
		t.Full, t.FullAt = true, at
	}
	if !t.Full {
		t.records++
	}
	return !t.Full
}

// AddSpell adds a rank's next spell, unless it took no time.
func (t *Timeline) AddSpell(rank int, s Spell) {
	track := &t.Ranks[rank]
	if s.Until == s.From || t.Full {
		return
	}
	if n := len(track.Spells); n > 0 && s.Activity == Polling {
		if last := &track.Spells[n-1]; last.Activity == Polling && last.Until == s.From {
			last.Until, last.Paused = s.Until, last.Paused+s.Paused
			return
		}
	}
	if t.room(s.From) {
		track.Spells = append(track.Spells, s)
	}
}

// Repeat makes a rank's last spell, if it began at from, stand for so many like it.
func (t *Timeline) Repeat(rank int, from sim.Time, times int64) {
	spells := t.Ranks[rank].Spells
	if n := len(spells); n > 0 && spells[n-1].From == from {
		s, k := &spells[n-1], sim.Time(times)
		s.Until = from + (s.Until-from)*k
		s.Moving *= k
		s.Paused *= k
		s.Bytes *= times
	}
}

// AddMessage returns NoMessage if the timeline is full.
func (t *Timeline) AddMessage(m Message) MessageID {
	if !t.room(m.Posted) {
		return NoMessage
	}
	t.Messages = append(t.Messages, m)
	return MessageID(len(t.Messages) - 1)
}

// Reach records that a message has come to a rank's notice.
func (t *Timeline) Reach(rank int, id MessageID) {
	if id != NoMessage {
		t.Messages[id].To = int32(rank)
		t.Ranks[rank].Arrivals = append(t.Ranks[rank].Arrivals, id)
	}
}

// BeginLap records that a rank starts the lap from which it will extrapolate.
func (t *Timeline) BeginLap(rank int, at sim.Time) {
	t.Ranks[rank].steady = append(t.Ranks[rank].steady, at)
}

// Sleep records that a rank has set an alarm. It is an [Extrapolation] if a lap has begun.
func (t *Timeline) Sleep(rank int, from, until sim.Time) {
	track := &t.Ranks[rank]
	if len(track.steady) == 0 {
		return
	}
	t.Reach(rank, t.AddMessage(Message{
		Posted: from, Launched: from, Arrived: until, Ideal: from - track.steady[0],
		From: int32(rank), After: NoMessage, Medium: Extrapolation,
	}))
	track.steady = track.steady[1:]
}

// Enter records that a rank begins an iteration of the latest row.
func (t *Timeline) Enter(rank, iteration int, at sim.Time) {
	if track := &t.Ranks[rank]; t.room(at) {
		track.Calls = append(track.Calls, Call{In: at, Out: Unfinished, Row: int32(len(t.Rows) - 1), Iteration: int32(iteration)})
	}
}

// Leave ends what Enter began.
func (t *Timeline) Leave(rank int, at sim.Time) {
	if calls := t.Ranks[rank].Calls; !t.Full {
		calls[len(calls)-1].Out = at
	}
}

// Mark records that a rank enters a region or, with no name, leaves the one that it is in.
func (t *Timeline) Mark(rank int, name string, at sim.Time) {
	track := &t.Ranks[rank]
	if n := len(track.Regions); n > 0 && track.Regions[n-1].Out == Unfinished && !t.Full {
		track.Regions[n-1].Out = at
	}
	if name != "" && t.room(at) {
		track.Regions = append(track.Regions, Region{name, at, Unfinished})
	}
}

// Label gives a level to all that has none yet. Work that was done for no peer takes the
// level of the rank's work just before it if it reduces, and otherwise of that just after.
func (t *Timeline) Label(between func(a, b int) Level) {
	for i := range t.Messages[t.labelled:] {
		if m := &t.Messages[t.labelled+i]; m.From != NoRank && m.To != NoRank {
			m.Level = between(int(m.From), int(m.To))
		}
	}
	t.labelled = len(t.Messages)
	for rank := range t.Ranks {
		track := &t.Ranks[rank]
		spells := track.Spells[track.labelled:]
		track.labelled = len(track.Spells)
		for i := range spells {
			if s := &spells[i]; s.Peer != NoRank {
				s.Level = between(rank, int(s.Peer))
			}
		}
		inherit(spells)
	}
}

func inherit(spells []Spell) {
	var before, after Level
	for i := range spells {
		if s := &spells[i]; s.Peer != NoRank {
			before = s.Level
		} else if s.Activity != Computing && s.Activity != Arriving {
			s.Level = before
		}
	}
	for i := range slices.Backward(spells) {
		switch s := &spells[i]; {
		case s.Peer != NoRank:
			after = s.Level
		case s.Activity == Computing, s.Activity == Arriving, after == Local:
		case s.Activity != Reducing || s.Level == Local:
			s.Level = after
		}
	}
}

// Forget empties the timeline, which no message may be on its way in.
func (t *Timeline) Forget() {
	for i := range t.Ranks {
		track := &t.Ranks[i]
		*track = Track{Node: track.Node, Host: track.Host, Spells: track.Spells[:0], Calls: track.Calls[:0], Arrivals: track.Arrivals[:0]}
	}
	t.Messages = t.Messages[:0]
	t.labelled = 0
	t.records = 0
	t.Full = false
}
