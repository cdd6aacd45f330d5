// Package subgroup arranges a communicator's ranks in a tree of groups: by cache, NUMA domain,
// socket, node, switch and network. One read-only [Hierarchy] serves all ranks of a process.
package subgroup

import (
	"fmt"
	"slices"
)

// DefaultP2PPriority is the usual priority of the point-to-point (network) grouper.
const DefaultP2PPriority = 90

// Group is two or more ranks that run one level of a collective together.
type Group struct {
	Level Level
	// Members ascend. The first leads the group, and is a member of Up.
	Members []int32
	// Up is the next group that the leader is in, or nil at the top.
	Up *Group
	// UpIndex is the leader's index in Up.Members.
	UpIndex int
	// Starts says whom the members stand for: member i for the ranks
	// Order[Starts[i]:Starts[i+1]] of the hierarchy, itself first.
	Starts []int32
}

// Hierarchy is a tree of groups whose top is led by rank 0.
type Hierarchy struct {
	// Order lists all ranks depth first.
	Order []int32

	groups []*Group
	lowest []int32 // by rank: 1 + an index of groups, or 0
}

// Build runs the groupers in order. Each partitions the remaining candidates, and
// only leaders and ungrouped ranks remain. A negative p2pPriority makes the network
// groupers decline. It is an error if more than one candidate is left at the end.
func Build(groupers []Grouper, l Layout, p2pPriority int) (*Hierarchy, error) {
	n := l.Size()
	b := builder{
		Hierarchy:  &Hierarchy{Order: make([]int32, n), lowest: make([]int32, n)},
		candidates: make([]int32, n),
		highest:    make([]*Group, n),
	}
	for rank := range b.candidates {
		b.candidates[rank] = int32(rank)
	}
	declined := ""
	for i, g := range groupers {
		if g.Level == Network && p2pPriority < 0 {
			declined = fmt.Sprintf("; the network grouper declined, as its priority is %d", p2pPriority)
			continue
		}
		b.addLevel(g.Level, g.partition(b.candidates, l, groupers[i+1:]))
	}
	if left := b.candidates; len(left) > 1 {
		return nil, fmt.Errorf("the groupers %v ran out with %d ranks still apart, among them %d and %d%s",
			groupers, len(left), left[0], left[1], declined)
	}
	b.placeGroups()
	return b.Hierarchy, nil
}

// Lowest returns the first group that a rank is in, and its index there. The group
// is nil if there is only one rank.
func (h *Hierarchy) Lowest(rank int) (g *Group, index int) {
	if h.lowest[rank] == 0 {
		return nil, 0
	}
	g = h.groups[h.lowest[rank]-1]
	index, _ = slices.BinarySearch(g.Members, int32(rank))
	return g, index
}

// Groups returns all groups, grouper by grouper, so the top is last.
func (h *Hierarchy) Groups() []*Group { return h.groups }

type builder struct {
	*Hierarchy
	candidates []int32
	highest    []*Group // by rank: the last group that it joined
}

func (b *builder) addLevel(level Level, classes [][]int32) {
	for _, members := range classes {
		if len(members) > 1 {
			b.addGroup(&Group{Level: level, Members: members, Starts: make([]int32, len(members)+1)})
		}
	}
	b.candidates = slices.DeleteFunc(b.candidates, func(rank int32) bool {
		g := b.highest[rank]
		return g != nil && g.Members[0] != rank
	})
}

// addGroup counts Starts from 0, until placeGroups moves them.
func (b *builder) addGroup(g *Group) {
	b.groups = append(b.groups, g)
	for i, rank := range g.Members {
		span := int32(1)
		if below := b.highest[rank]; below != nil {
			below.Up, below.UpIndex = g, i
			span = below.Starts[len(below.Members)]
		} else {
			b.lowest[rank] = int32(len(b.groups))
		}
		b.highest[rank] = g
		g.Starts[i+1] = g.Starts[i] + span
	}
}

func (b *builder) placeGroups() {
	for _, g := range slices.Backward(b.groups) {
		if g.Up != nil {
			for i := range g.Starts {
				g.Starts[i] += g.Up.Starts[g.UpIndex]
			}
		}
		for i, rank := range g.Members {
			b.Order[g.Starts[i]] = rank
		}
	}
}
