package emu

import (
	"unsafe"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/timeline"
	"github.com/simrun/simrun/sim"
)

// Host is one rank on its core. It implements [host.Host].
type Host struct {
	Core model.Core

	world   *World
	program host.Program
	alarm   sim.Time // the wake-up scheduled last, if it has not fired
	rank    int32
	done    bool
	ended   bool
}

// Rank returns the world rank.
func (h *Host) Rank() int { return int(h.rank) }

// World returns the job that the rank is part of.
func (h *Host) World() *World { return h.world }

// Now returns the rank's clock, which may be ahead of the kernel's.
func (h *Host) Now() host.Time { return host.Time(h.Core.Now) }

// Compute keeps the core busy.
func (h *Host) Compute(d host.Time) {
	from := h.Core.Now
	h.Core.Spend(min(sim.Time(d), sim.Horizon))
	h.saturate()
	h.Core.Note(timeline.Computing, from, timeline.NoRank, 0)
}

// Charge moves the clock on by what the model says the work costs.
func (h *Host) Charge(w host.Work, peer int, bytes int64) {
	core, from := &h.Core, h.Core.Now
	switch w {
	case host.Lap:
	case host.Call:
		core.Call(bytes)
	case host.Round:
		core.Round()
	case host.Arrival:
		core.Arrive()
	case host.Copy:
		core.Copy(bytes)
	case host.Reduce:
		core.Reduce(bytes)
	case host.Scratch:
		core.Scratch(bytes)
	case host.Trimmed:
		core.Trimmed(bytes)
	case host.Send:
		d := h.path(peer)
		core.Send(d, bytes)
		if d != ladder.Network {
			core.Enqueue(h.coreOf(peer))
		}
	case host.Receive:
		core.Receive(h.path(peer), bytes)
	case host.Rendezvous:
		core.Rendezvous(h.path(peer), bytes)
	case host.Lend:
		if h.path(peer) != ladder.Network {
			core.Lend(h.coreOf(peer), bytes)
		}
	case host.Reclaim:
		if h.path(peer) != ladder.Network {
			core.Reclaim(h.coreOf(peer))
		}
	case host.Fetch:
		core.Fetch(h.coreOf(peer), bytes)
	case host.Publish:
		core.Publish(h.Distance(peer), bytes)
	case host.Collect, host.CollectApart:
		core.Collect(h.Distance(peer), bytes, w == host.CollectApart)
	case host.FetchPublished:
		core.FetchPublished(h.Distance(peer), bytes)
	case host.Share:
		core.Share(h.coreOf(peer), bytes)
		return
	}
	h.saturate()
	if h.world.recording != nil {
		h.note(w, from, peer, bytes)
	}
}

// ChargeRemoteSend is Charge for a [host.Send] that is known to go through an adapter.
func (h *Host) ChargeRemoteSend(peer int, bytes int64) {
	from := h.Core.Now
	h.Core.Send(ladder.Network, bytes)
	h.saturate()
	if h.world.recording != nil {
		h.note(host.Send, from, peer, bytes)
	}
}

// ChargeRemoteReceive is the same for a [host.Receive].
func (h *Host) ChargeRemoteReceive(peer int, bytes int64) {
	from := h.Core.Now
	h.Core.Receive(ladder.Network, bytes)
	h.saturate()
	if h.world.recording != nil {
		h.note(host.Receive, from, peer, bytes)
	}
}

// saturate stops the clock just past the horizon. A rank may do any amount of work within
// one event, and its clock must not wrap before Resume looks at it.
func (h *Host) saturate() { h.Core.Now = min(h.Core.Now, sim.Horizon+1) }

// coreOf may be used only for a rank of the same node.
func (h *Host) coreOf(peer int) *model.Core { return &h.world.hosts[peer].Core }

// Distance returns how far away another rank's core is.
func (h *Host) Distance(peer int) ladder.Level {
	switch w := h.world; {
	case w.NodeIndex(peer) != h.Core.Node().Index():
		return ladder.Network
	case int(w.sockets[peer]) != h.Core.Socket():
		return ladder.Node
	case h.Core.Node().Spec().Uniform():
		return ladder.Socket
	}
	return h.Core.Distance(h.coreOf(peer))
}

// path returns the distance that messages to a peer travel.
func (h *Host) path(peer int) ladder.Level {
	d := h.Distance(peer)
	if shares := h.world.SharesMemory; d != ladder.Network && shares != nil && !shares(int(h.rank), peer) {
		return ladder.Network
	}
	return d
}

// Alarm is Wake.
func (h *Host) Alarm(t host.Time) {
	if r := h.world.recording; r != nil {
		r.Sleep(h.Rank(), h.Core.Now, sim.Time(t))
	}
	h.Wake(sim.Time(t))
}

// Wake has the rank's program called at t, or now if that is later. Only events of
// the rank's own node may call it, unless the kernel is serial.
func (h *Host) Wake(t sim.Time) {
	node := h.Core.Node()
	t = max(t, node.Partition().Now())
	if t != h.alarm {
		h.alarm = t
		node.At(t, (*wakeUp)(h))
	}
}

// programSize is about what a program that is a state machine touches each time it runs.
const programSize = 280

// Warm implements [sim.Warmer].
func (h *Host) Warm() sim.Warmer {
	sim.PrefetchBehind(&h.program, programSize)
	sim.Prefetch(unsafe.Pointer(h.Core.Node()), unsafe.Sizeof(model.Node{}))
	sim.Prefetch(unsafe.Pointer(&h.world.locations[h.rank]), 1)
	return nil
}

type wakeUp Host

func (w *wakeUp) Warm() sim.Warmer { return (*Host)(w).Warm() }

func (w *wakeUp) Fire(p *sim.Partition) {
	h := (*Host)(w)
	if h.alarm == p.Now() {
		h.alarm = -1
	}
	h.Resume(p)
}

// Resume calls the rank's program within the event in hand, which saves Wake's
// event. No program may be running.
func (h *Host) Resume(p *sim.Partition) {
	if h.program == nil {
		return
	}
	h.Core.Now = max(h.Core.Now, p.Now())
	done, err := h.program.Progress()
	h.done = done
	if err == nil && h.Core.Now > sim.Horizon {
		err = sim.ErrHorizon
	}
	if err != nil && !h.Core.Halted() {
		h.Fail(err)
	}
}

// Fail ends the rank with an error: its program is never called again.
func (h *Host) Fail(err error) {
	if h.ended {
		return
	}
	h.program, h.ended = nil, true
	w := h.world
	w.mu.Lock()
	defer w.mu.Unlock()
	f := Failure{Rank: int(h.rank), At: max(h.Core.Now, h.Core.Node().Partition().Now()), Err: err}
	w.failures = append(w.failures, f)
	if w.OnFailure != nil {
		w.OnFailure(f)
	}
}
