package trace

import (
	"fmt"

	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// firstThread is above the id of any process, as no job has so many nodes.
const firstThread = 10_000_000

func (w *writer) thread(rank int) threadID { return threadID(firstThread + rank) }

func (w *writer) placeOf(rank int) place {
	return w.thread(rank).in(runProcess + 1 + w.Ranks[rank].Node)
}

// ranks writes three layers for each rank: its calls, the levels within them, and its work.
func (w *writer) ranks() {
	named := map[int]bool{}
	for rank := range w.Ranks {
		track, at := &w.Ranks[rank], w.placeOf(rank)
		if len(track.Spells)+len(track.Calls) == 0 {
			continue
		}
		if !named[track.Node] {
			named[track.Node] = true
			w.name(at, "process", track.Host, 1+track.Node)
		}
		w.name(at, "thread", fmt.Sprint("rank ", rank), rank)
		spells := track.Spells
		for _, call := range track.Calls {
			out := w.orEnd(call.Out)
			spells = w.work(at, spells, call.In)
			name := w.Rows[call.Row]
			if call.Iteration < 0 {
				name += " (warm-up)"
			}
			w.slice(at, "call", name, call.In, out, &args{Iteration: &call.Iteration, Unfinished: call.Out == timeline.Unfinished})
			if track.Regions == nil {
				spells = w.levels(at, spells, call.In, out)
			}
		}
		for _, region := range track.Regions {
			out := w.orEnd(region.Out)
			spells = w.work(at, spells, region.In)
			w.slice(at, "call", region.Name, region.In, out, &args{Unfinished: region.Out == timeline.Unfinished})
			spells = w.levels(at, spells, region.In, out)
		}
		w.work(at, spells, w.end)
	}
}

func (w *writer) orEnd(out sim.Time) sim.Time {
	if out == timeline.Unfinished {
		return w.end
	}
	return out
}

// levels writes the spells of a call, each run of one level beneath a slice that
// includes the wait for it. It returns the spells after the call.
func (w *writer) levels(at place, spells []timeline.Spell, from, out sim.Time) []timeline.Spell {
	for len(spells) > 0 && spells[0].Until <= out {
		n := 1
		for n < len(spells) && spells[n].Until <= out && spells[n].Level == spells[0].Level {
			n++
		}
		until := spells[n-1].Until
		if level := spells[0].Level; level != timeline.Local {
			w.slice(at, "level", level.String(), from, until, nil)
		}
		spells = w.work(at, spells, until)
		from = until
	}
	return spells
}

// work writes the spells that end by a time, and returns the rest.
func (w *writer) work(at place, spells []timeline.Spell, until sim.Time) []timeline.Spell {
	for ; len(spells) > 0 && spells[0].Until <= until; spells = spells[1:] {
		s := &spells[0]
		var a *args
		if s.Bytes > 0 || s.Activity.HasPeer() && s.Peer != timeline.NoRank {
			a = &args{Bytes: s.Bytes}
			if s.Activity.HasPeer() {
				a.Peer = known(s.Peer)
			}
		}
		w.slice(at, "cpu", s.Activity.String(), s.From, s.Until, a)
	}
	return spells
}

func known(rank int32) *int32 {
	if rank == timeline.NoRank {
		return nil
	}
	return &rank
}
