package trace

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// messages writes what crossed the fabric as slices of the sender's node, and an arrow
// for each message that a rank took in.
func (w *writer) messages() {
	for id := range w.Messages {
		if m := &w.Messages[id]; m.Medium == timeline.Fabric || m.Medium == timeline.Extrapolation {
			w.flight(id, m)
		}
	}
	for rank := range w.Ranks {
		w.arrows(rank)
	}
}

func (w *writer) flight(id int, m *timeline.Message) {
	at := w.thread(len(w.Ranks)).in(runProcess)
	if m.From != timeline.NoRank {
		at = w.placeOf(int(m.From))
	}
	name, until := m.Medium.String(), m.Arrived
	a := &args{From: known(m.From), To: known(m.To), Bytes: m.Bytes}
	switch {
	case m.Arrived == timeline.Unfinished:
		until, a.Unfinished = w.end, true
	case m.Lost:
		name = "lost message"
	case m.Medium == timeline.Fabric:
		a.Wire, a.Queueing = new(result.Time(m.Ideal)), new(result.Time(m.Arrived-m.Launched-m.Ideal))
	}
	e := event{Name: name, Category: "message", Phase: asyncBegin, place: at, At: round(m.Launched), Local: &localID{fmt.Sprintf("%#x", id+1)}, Args: a}
	w.emit(&e)
	e.At = round(until)
	e.Phase = asyncEnd
	e.Args = nil
	w.emit(&e)
}

// arrows joins the spell that sent each of a rank's arrivals to the one that took it in.
func (w *writer) arrows(rank int) {
	track := &w.Ranks[rank]
	arrivals := slices.SortedStableFunc(slices.Values(track.Arrivals), func(a, b timeline.MessageID) int {
		return cmp.Compare(w.Messages[a].Arrived, w.Messages[b].Arrived)
	})
	takings := map[int32][]*timeline.Spell{} // by peer, oldest first
	for i := range track.Spells {
		if s := &track.Spells[i]; s.Activity == timeline.Receiving || s.Activity == timeline.Collecting {
			takings[s.Peer] = append(takings[s.Peer], s)
		}
	}
	for _, id := range arrivals {
		m := &w.Messages[id]
		tail := w.sending(m)
		if tail == nil {
			continue
		}
		var head *timeline.Spell
		takers := takings[m.From]
		for ; len(takers) > 0 && head == nil; takers = takers[1:] {
			if takers[0].From >= m.Arrived {
				head = takers[0]
			}
		}
		takings[m.From] = takers
		if head == nil { // a program that uses the device itself takes in nothing
			head = &timeline.Spell{From: m.Arrived, Until: m.Arrived}
			if len(takings) > 1 || len(track.Calls) > 0 {
				continue
			}
			w.slice(w.placeOf(rank), "arrival", "arrival", m.Arrived, m.Arrived, &args{Peer: &m.From, Bytes: m.Bytes})
		}
		e := event{Name: m.Medium.String(), Category: "arrow", Phase: arrowTail, place: w.placeOf(int(m.From)), At: middle(tail), ID: int(id) + 1}
		w.emit(&e)
		e.Phase = arrowHead
		e.place = w.placeOf(rank)
		e.At = middle(head)
		e.Binding = "e"
		w.emit(&e)
	}
}

// sending returns the spell that ended as a rank posted m, if it was one that sends.
func (w *writer) sending(m *timeline.Message) *timeline.Spell {
	if m.Origin != timeline.ByRank || m.Medium == timeline.Extrapolation {
		return nil
	}
	spells := w.Ranks[m.From].Spells
	i, found := slices.BinarySearchFunc(spells, m.Posted, func(s timeline.Spell, t sim.Time) int { return cmp.Compare(s.Until, t) })
	if found && slices.Contains([]timeline.Activity{timeline.Sending, timeline.Ringing, timeline.Publishing}, spells[i].Activity) {
		return &spells[i]
	}
	return nil
}

// middle is an instant that belongs to no neighbour of a spell.
func middle(s *timeline.Spell) nanos { return (round(s.From) + round(s.Until)) / 2 }
