package emu

import (
	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// recording is a world's timeline, and how to fill it.
type recording struct {
	*timeline.Timeline

	groupPeer func(rank int) int
}

// Record has the ranks and their machine fill t; see [model.Machine.Record]. GroupPeer names
// another member of the group that a running rank works for, or [host.NoPeer].
func (w *World) Record(t *timeline.Timeline, groupPeer func(rank int) int) {
	w.recording = &recording{t, groupPeer}
	w.machine.Record(t, func(rank int) *model.Core { return &w.hosts[rank].Core })
}

// note records the work that has been charged since from.
func (h *Host) note(w host.Work, from sim.Time, peer int, bytes int64) {
	r := h.world.recording
	switch w { //nolint:exhaustive // the rest name their peer, or work for no group
	case host.Lap:
		r.BeginLap(h.Rank(), from)
	case host.Copy, host.Reduce, host.Scratch, host.Trimmed:
		peer = r.groupPeer(h.Rank())
	}
	h.Core.Note(activityOf(w), from, peer, bytes)
}

func activityOf(w host.Work) timeline.Activity {
	switch w {
	case host.Arrival:
		return timeline.Arriving
	case host.Copy:
		return timeline.Copying
	case host.Reduce:
		return timeline.Reducing
	case host.Scratch, host.Trimmed:
		return timeline.Allocating
	case host.Send:
		return timeline.Sending
	case host.Receive:
		return timeline.Receiving
	case host.Rendezvous, host.Lend, host.Reclaim:
		return timeline.Matching
	case host.Fetch, host.FetchPublished:
		return timeline.Fetching
	case host.Publish:
		return timeline.Publishing
	case host.Collect, host.CollectApart:
		return timeline.Collecting
	default:
		return timeline.Calling
	}
}

// NoteLocal records that the rank can see at a time what another put in shared memory at an
// earlier one, if the world keeps a timeline.
func (h *Host) NoteLocal(medium timeline.Medium, from int, stored, visible sim.Time, bytes int64) {
	if h.world.recording != nil {
		h.noteLocal(medium, from, stored, visible, bytes)
	}
}

func (h *Host) noteLocal(medium timeline.Medium, from int, stored, visible sim.Time, bytes int64) {
	r := h.world.recording
	r.Reach(h.Rank(), r.AddMessage(timeline.Message{
		Posted: stored, Launched: stored, Arrived: visible, Ideal: visible - stored, Bytes: bytes,
		From: int32(from), After: timeline.NoMessage, Medium: medium,
	}))
}

// NoteQueued is NoteLocal for a message that the rank has just put in another's queue.
func (h *Host) NoteQueued(to int, visible sim.Time, bytes int64) {
	if h.world.recording != nil {
		h.world.hosts[to].noteLocal(timeline.Queue, int(h.rank), h.Core.Now, visible, bytes)
	}
}
