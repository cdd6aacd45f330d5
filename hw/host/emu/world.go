// Package emu is the emulated host: ranks on the cores of a model machine, each
// run by the events that wake it.
package emu

import (
	"cmp"
	"slices"
	"sync"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Place is where a rank runs.
type Place struct {
	Node int32
	// Core counts from 0 on the node, socket by socket. No two ranks share one.
	Core int32
}

// Container is what sets a rank apart from its node. The zero value is the node itself.
type Container struct {
	// IPC and User number private namespaces from 1.
	IPC, User int
	// BootID replaces the node's.
	BootID string
}

// Config describes the ranks of a job.
type Config struct {
	Ranks int
	// Place may be called from several threads.
	Place func(rank int) Place
	// Env is the environment that every rank starts with.
	Env map[string]string
	// Container may be nil.
	Container func(rank int) Container
}

// World is the ranks of one job on a machine.
type World struct {
	// SharesMemory, if set, says whether two ranks of one node talk through memory
	// and not through an adapter. It decides what their messages cost.
	SharesMemory func(a, b int) bool
	// OnFailure, if set, is told as a rank fails, perhaps from within its program.
	OnFailure func(Failure)

	machine   *model.Machine
	config    Config
	hosts     []Host
	locations []location
	sockets   []uint8
	// recording is nil unless a timeline is kept.
	recording *recording

	mu       sync.Mutex
	envs     map[int32]map[string]string // of the ranks that have changed theirs
	failures []Failure
}

// location repeats a rank's place, so that asking about a peer touches none of its state.
type location struct {
	node      int32
	firstPort model.PortID
}

// Failure is an error that ended a rank.
type Failure struct {
	Rank int
	At   sim.Time
	Err  error
}

// NewWorld places a job on a machine.
func NewWorld(m *model.Machine, c Config) *World {
	w := &World{
		machine: m, config: c, envs: map[int32]map[string]string{},
		hosts: sim.Table[Host](c.Ranks), locations: sim.Table[location](c.Ranks), sockets: make([]uint8, c.Ranks),
	}
	sim.Fill(m.Kernel, w.hosts, func(rank int, h *Host) {
		place := c.Place(rank)
		*h = Host{Core: m.Node(int(place.Node)).Core(int(place.Core)), world: w, rank: int32(rank), alarm: -1}
		w.locations[rank] = location{place.Node, h.Core.Node().Port(0)}
		w.sockets[rank] = uint8(h.Core.Socket())
	})
	return w
}

// Machine returns the machine that the job runs on.
func (w *World) Machine() *model.Machine { return w.machine }

// Size returns the number of ranks.
func (w *World) Size() int { return len(w.hosts) }

// Host returns a rank's host.
func (w *World) Host(rank int) *Host { return &w.hosts[rank] }

// Place returns where a rank runs.
func (w *World) Place(rank int) Place { return w.config.Place(rank) }

// Node returns a rank's node.
func (w *World) Node(rank int) *model.Node { return w.machine.Node(int(w.locations[rank].node)) }

// NodeIndex returns the number of a rank's node, without touching either's state.
func (w *World) NodeIndex(rank int) int { return int(w.locations[rank].node) }

// Port is [model.Node.Port] on a rank's node, without touching either's state.
func (w *World) Port(rank, i int) model.PortID { return w.locations[rank].firstPort + model.PortID(i) }

// Now returns the latest time that the kernel or any rank has reached.
func (w *World) Now() sim.Time {
	now := w.machine.Kernel.Now()
	for i := range w.hosts {
		now = max(now, w.hosts[i].Core.Now)
	}
	return now
}

// Start gives every rank that is alive a program, to begin at the same instant,
// which it returns. The kernel must not be running.
func (w *World) Start(program func(rank int) host.Program) sim.Time {
	now := w.Now()
	for rank := range w.hosts {
		h := &w.hosts[rank]
		if !h.ended {
			h.program = program(rank)
			h.done = false
			h.alarm = -1
			h.Core.Rest()
		}
		if rank == 0 || w.locations[rank].node != w.locations[rank-1].node {
			h.Core.Node().At(now, (*start)(h))
		}
	}
	return now
}

// start runs a rank and those that follow it on its node, in one event for them all.
type start Host

func (s *start) Fire(p *sim.Partition) {
	w := s.world
	for rank := int(s.rank); rank < len(w.hosts) && w.locations[rank].node == w.locations[s.rank].node; rank++ {
		w.hosts[rank].Resume(p)
	}
}

// Unfinished returns the ranks that are alive and whose program is not done.
func (w *World) Unfinished() []int {
	var ranks []int
	for rank := range w.hosts {
		if h := &w.hosts[rank]; !h.done && !h.ended {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// Failures returns the errors that have ended ranks, earliest first.
func (w *World) Failures() []Failure {
	slices.SortFunc(w.failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Rank, b.Rank))
	})
	return w.failures
}
