// Package coll runs collectives: it picks an algorithm, cuts a message into segments,
// and composes the levels of a hierarchy. What ranks have in common ([Settings],
// [Group], [Plan]) is shared and read-only, so that each rank is a few words.
package coll

import (
	"fmt"
	"sync"

	"github.com/simrun/simrun/runtime/internal/engine"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Layout says where the world's ranks are.
type Layout interface {
	subgroup.Layout
	// SingleCopy reports whether the ranks in a rank's domain may read each other's memory.
	SingleCopy(rank int) bool
}

// Group is what the ranks of a communicator share. It is safe for concurrent use.
type Group struct {
	settings  *Settings
	layout    Layout
	ranks     []int32 // in the world; nil for the world itself
	size      int
	context   uint16
	firstSlot int

	trees []func() (*tree, error) // one for each of the settings' hierarchies
	nodes func() int
	auto  func() *autoSizes
}

// NewWorld returns the group of all ranks. Its context is 0.
func NewWorld(s *Settings, l Layout) *Group {
	return (&Group{settings: s, layout: l, size: l.Size()}).prepare()
}

// prepare leaves what takes time for each rank until it is needed.
func (g *Group) prepare() *Group {
	for _, h := range g.settings.hierarchies {
		g.trees = append(g.trees, sync.OnceValues(func() (*tree, error) { return g.buildTree(h) }))
	}
	g.nodes, g.auto = sync.OnceValue(g.countNodes), sync.OnceValue(g.lookUpAuto)
	return g
}

// tree returns that of the parameters' groupers.
func (g *Group) tree() (*tree, error) { return g.trees[0]() }

// Derive returns a group of the given world ranks. Its context must be higher than
// any that they have used, and its slots start at firstSlot, from which on none of
// them may have one in use.
func (g *Group) Derive(ranks []int32, context uint16, firstSlot int) *Group {
	d := &Group{settings: g.settings, layout: g.layout, ranks: ranks, size: len(ranks), context: context, firstSlot: firstSlot}
	return d.prepare()
}

// Size returns the number of ranks.
func (g *Group) Size() int { return g.size }

// WorldRank returns the world rank of a member.
func (g *Group) WorldRank(rank int) int {
	if g.ranks == nil {
		return rank
	}
	return int(g.ranks[rank])
}

// Context returns the tag context that is left to the group's point-to-point messages.
func (g *Group) Context() uint32 { return uint32(g.context) << 1 }

// Hierarchy returns the group's subgroups, which it builds on first use.
func (g *Group) Hierarchy() (*subgroup.Hierarchy, error) {
	t, err := g.tree()
	if err != nil {
		return nil, err
	}
	return t.Hierarchy, nil
}

// Slots returns how many of each rank's shared-memory groups this one takes.
func (g *Group) Slots() (int, error) {
	t, err := g.tree()
	if err != nil {
		return 0, err
	}
	slots := t.slots
	for _, build := range g.trees[1:] {
		if t, err := build(); err == nil { // else the first call that follows its rule fails
			slots = max(slots, t.slots)
		}
	}
	return slots, nil
}

// tree is a hierarchy and its share of the ranks' segments.
type tree struct {
	*subgroup.Hierarchy

	ringLayouts map[*subgroup.Group]*[2]engine.RingLayout // up and down
	slots       int
	lane        int32
	inOrder     bool // depth-first order is rank order
	has         [levels]bool
}

// top returns the group that all others are beneath. There must be two ranks.
func (t *tree) top() *subgroup.Group { return t.Groups()[len(t.Groups())-1] }

func (g *Group) buildTree(of hierarchy) (*tree, error) {
	s := g.settings
	h, err := subgroup.Build(of.groupers, members{g}, s.groupPriority)
	if err != nil && s.groupPriority < 0 {
		return nil, &SettingError{groupPriority.Key, err.Error()}
	} else if err != nil {
		return nil, &SettingError{hierarchyParam.Key, err.Error()}
	}
	t := &tree{Hierarchy: h, ringLayouts: make(map[*subgroup.Group]*[2]engine.RingLayout, len(h.Groups())), inOrder: true, lane: int32(of.lane)}
	for i, rank := range h.Order {
		t.inOrder = t.inOrder && int(rank) == i
	}
	for _, sub := range h.Groups() {
		local := s.shared && sub.Level <= subgroup.Node
		if local && !t.has[sub.Level] {
			t.slots++
		}
		t.has[sub.Level] = true
		if local {
			t.ringLayouts[sub] = g.ringLayoutsOf(sub, (g.firstSlot+t.slots-1)*s.lanes+of.lane)
		}
	}
	if need := (g.firstSlot + t.slots) * s.lanes; t.slots > 0 && need > s.groups {
		return nil, &SettingError{groupsSupported.Key, fmt.Sprintf("a rank needs %d shared-memory groups and has room for %d; raise it", need, s.groups)}
	}
	return t, nil
}

func (g *Group) ringLayoutsOf(sub *subgroup.Group, slot int) *[2]engine.RingLayout {
	ranks := sub.Members
	if g.ranks != nil {
		ranks = make([]int32, len(sub.Members))
		for i, member := range sub.Members {
			ranks[i] = g.ranks[member]
		}
	}
	up := engine.RingLayout{
		Banks: &g.settings.banks, Ranks: ranks, Index: int32(2 * slot), Epoch: g.context,
		UserBuffers: g.settings.userBuffers && g.layout.SingleCopy(int(ranks[0])),
	}
	down := up
	down.Index++
	return &[2]engine.RingLayout{up, down}
}

// members is the layout of a group's own ranks.
type members struct{ *Group }

func (m members) Place(rank int) subgroup.Place { return m.layout.Place(m.WorldRank(rank)) }

func (m members) Reaches(a, b int, transport string) bool {
	return m.layout.Reaches(m.WorldRank(a), m.WorldRank(b), transport)
}
