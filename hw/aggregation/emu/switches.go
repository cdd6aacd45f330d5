// Package emu reduces in the switches of a model machine. Each switch of a tree combines what its
// children send and passes that up; the root sends the result back down. The packets cross the
// same links as all others.
package emu

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/aggregation"
	"github.com/simrun/simrun/hw/host"
	hostemu "github.com/simrun/simrun/hw/host/emu"
	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

// Switches implements [aggregation.Switches]. To reduce, the machine must not be split.
type Switches struct {
	world      *hostemu.World
	lossy      bool
	trees      map[groupKey][]model.Branch
	reductions map[reductionKey]*reduction
}

// groupKey tells groups apart, as those that share no rank may share a context.
type groupKey struct {
	context           uint32
	size, first, last int
}

type reductionKey struct {
	groupKey

	sequence uint32
}

// New returns the switches of a world. Lossy says that faults may lose messages.
func New(w *hostemu.World, lossy bool) *Switches {
	return &Switches{world: w, lossy: lossy, trees: map[groupKey][]model.Branch{}, reductions: map[reductionKey]*reduction{}}
}

// Refusal implements [aggregation.Switches].
func (s *Switches) Refusal(bytes int64) string {
	switch payload := int64(s.world.Machine().Cluster().Switch.Aggregation.Payload); {
	case payload == 0:
		return "these switches do not reduce; if yours do, set cluster.switch.aggregation.payload"
	case bytes > payload:
		return fmt.Sprintf("the switches take at most %d bytes; give a segment of that size, or raise cluster.switch.aggregation.payload", payload)
	case s.lossy:
		return "a fault loses messages, and the switches send nothing twice"
	}
	for rank := range s.world.Size() {
		if node := s.world.Node(rank); node.FabricPort() == model.NoPort {
			return node.Name() + " has no active port on the topology"
		}
	}
	return ""
}

// reduction is one call on its way through a tree.
type reduction struct {
	vertices   []vertex // as the tree has them, so the members first
	bytes      int64
	fold       func(dst, left, right []byte)
	result     []byte
	unfinished int // members
	world      *hostemu.World
}

// vertex is a member or a switch. Its message goes up to its parent, and later brings the result down.
type vertex struct {
	*model.Branch

	reduction *reduction
	message   model.Message
	host      *hostemu.Host // nil for a switch
	data      []byte
	heard     int // children
	sent      bool
	answered  bool
}

func (s *Switches) find(c *aggregation.Call) (reductionKey, *reduction) {
	size := len(c.Members)
	key := reductionKey{groupKey{c.Context, size, c.WorldRank(0), c.WorldRank(size - 1)}, c.Sequence}
	if r := s.reductions[key]; r != nil {
		return key, r
	}
	if s.trees[key.groupKey] == nil {
		ports := make([]model.PortID, size)
		for i := range ports {
			ports[i] = s.world.Node(c.WorldRank(i)).FabricPort()
		}
		s.trees[key.groupKey] = s.world.Machine().TreeOver(ports)
	}
	tree := s.trees[key.groupKey]
	r := &reduction{vertices: make([]vertex, len(tree)), bytes: c.In.Len(), fold: c.Fold, unfinished: size, world: s.world}
	for i := range tree {
		r.vertices[i] = vertex{Branch: &tree[i], reduction: r}
	}
	s.reductions[key] = r
	return key, r
}

// Reduce implements [aggregation.Switches].
func (s *Switches) Reduce(c *aggregation.Call) (done bool) {
	key, r := s.find(c)
	member := &r.vertices[c.Index]
	if member.host == nil {
		member.host = s.world.Host(c.WorldRank(c.Index))
		member.data = slices.Clone(c.In.Bytes())
		member.host.ChargeRemoteSend(host.NoPeer, r.bytes)
		if ready := member.host.Core.Doorbell(messaging.HeaderSize + r.bytes); !member.host.Core.Halted() {
			member.send(member.Up, ready)
		}
	}
	if !member.answered {
		return false
	}
	member.host.ChargeRemoteReceive(host.NoPeer, r.bytes)
	copy(c.Out.Bytes(), r.result)
	r.unfinished--
	if r.unfinished == 0 {
		delete(s.reductions, key)
	}
	return true
}

func (v *vertex) send(link model.LinkID, at sim.Time) {
	v.reduction.world.Machine().SendOver(link, &v.message, v, v.Port, messaging.HeaderSize+v.reduction.bytes, at)
}

// Deliver ends the vertex's message, on its way up or down.
func (v *vertex) Deliver(p *sim.Partition) {
	switch {
	case !v.sent:
		v.sent = true
		v.reduction.vertices[v.Parent].hear(p.Now())
	case v.host == nil:
		v.answer(p.Now())
	default:
		v.answered = true
		v.host.Alarm(host.Time(p.Now()))
	}
}

// Drop is never called, as the switches refuse a world that loses messages.
func (*vertex) Drop(_ *sim.Partition, cause string) {
	panic("a reduction in the switches was lost: " + cause)
}

// hear takes in one more child's data. A switch folds in the order of its children, so that sums repeat.
func (v *vertex) hear(now sim.Time) {
	v.heard++
	if v.heard < len(v.Children) {
		return
	}
	r := v.reduction
	v.data = r.vertices[v.Children[0]].data
	for _, child := range v.Children[1:] {
		if len(v.data) > 0 {
			r.fold(v.data, v.data, r.vertices[child].data)
		}
	}
	ready := now + r.world.Machine().Cluster().Switch.Aggregation.Time(len(v.Children))
	if v.Parent == model.NoBranch {
		r.result = v.data
		v.answer(ready)
		return
	}
	v.send(v.Up, ready)
}

func (v *vertex) answer(at sim.Time) {
	for _, i := range v.Children {
		child := &v.reduction.vertices[i]
		child.send(child.Down, at)
	}
}
