package topology

import (
	"cmp"
	"fmt"
)

// dragonflyPlus is groups that are fat trees of two levels, with global cables between the
// spines of every two groups (Shpiner et al., 2017). A minimal route goes up, across and down.
//
// All leaves are numbered before the spines. The links up come first, then those down, then the global ones.
type dragonflyPlus struct {
	leaves, spines uint32 // of a group
	perLeaf        uint32 // nodes
	allLeaves      uint32
	upLinks        uint32
	// between has the spines for its switches, and gives their global cables.
	between dragonfly
}

func newDragonflyPlus(s *Spec, nodes int) (Topology, error) {
	perLeaf := cmp.Or(s.NodesPerSwitch, 1)
	if err := cmp.Or(
		checkCount("groups", s.Groups),
		checkCount("leaves_per_group", s.LeavesPerGroup),
		checkCount("spines_per_group", s.SpinesPerGroup),
		checkCount("nodes_per_switch", perLeaf),
		checkCount("global_cables", cmp.Or(s.GlobalCables, 1)),
	); err != nil {
		return nil, err
	}
	parallel := cmp.Or(s.GlobalCables, s.SpinesPerGroup)
	up := product(s.Groups, s.LeavesPerGroup, s.SpinesPerGroup)
	slots := product(s.Groups-1, parallel)
	if err := cmp.Or(
		checkRoom("groups", product(s.Groups, s.LeavesPerGroup, perLeaf), nodes),
		checkLinks("spines_per_group", 2*up),
		checkLinks("groups", 2*up+product(s.Groups, slots)),
	); err != nil {
		return nil, err
	}
	return &dragonflyPlus{
		leaves: uint32(s.LeavesPerGroup), spines: uint32(s.SpinesPerGroup), perLeaf: uint32(perLeaf),
		allLeaves: uint32(s.Groups * s.LeavesPerGroup), upLinks: uint32(up),
		between: dragonfly{
			groups: uint32(s.Groups), size: uint32(s.SpinesPerGroup), parallel: uint32(parallel), slots: uint32(slots),
			switchSlots: uint32((slots + s.SpinesPerGroup - 1) / s.SpinesPerGroup), localLinks: uint32(2 * up),
		},
	}, nil
}

func (d *dragonflyPlus) Switches() int { return int(d.allLeaves) + d.between.Switches() }
func (d *dragonflyPlus) Links() int    { return d.between.Links() }

func (d *dragonflyPlus) SwitchName(sw int32) string {
	if leaf := uint32(sw); leaf < d.allLeaves {
		return fmt.Sprintf("group%d-leaf%d", leaf/d.leaves, leaf%d.leaves)
	}
	spine := uint32(sw) - d.allLeaves
	return fmt.Sprintf("group%d-spine%d", spine/d.spines, spine%d.spines)
}

func (d *dragonflyPlus) Attach(node, port int) Attachment {
	return attachInOrder(node, port, int(d.perLeaf), int(d.spines))
}

// up and down return the links between a leaf and a spine of one group. Both count across all groups.
func (d *dragonflyPlus) up(leaf, spine uint32) int32 { return int32(leaf*d.spines + spine%d.spines) }
func (d *dragonflyPlus) down(spine, leaf uint32) int32 {
	return int32(d.upLinks + spine*d.leaves + leaf%d.leaves)
}

func (d *dragonflyPlus) Link(id int32) Link {
	switch n := uint32(id); {
	case n < d.upLinks:
		leaf := n / d.spines
		spine := leaf/d.leaves*d.spines + n%d.spines
		return Link{
			From: int32(leaf), FromPort: int32(d.perLeaf + 1 + spine%d.spines),
			To: int32(d.allLeaves + spine), ToPort: int32(1 + leaf%d.leaves), Reverse: d.down(spine, leaf), Tier: 1,
		}
	case n < 2*d.upLinks:
		spine := (n - d.upLinks) / d.leaves
		back := d.up(spine/d.spines*d.leaves+(n-d.upLinks)%d.leaves, spine)
		l := d.Link(back)
		return Link{From: l.To, FromPort: l.ToPort, To: l.From, ToPort: l.FromPort, Reverse: back, Tier: 1}
	}
	l, shift := d.between.Link(id), int32(d.leaves+1)-int32(d.spines)
	l.From += int32(d.allLeaves)
	l.To += int32(d.allLeaves)
	l.FromPort += shift
	l.ToPort += shift
	return l
}

func (d *dragonflyPlus) Next(sw, address int32) int32 {
	node, port := splitAddress(address)
	return d.minimalLink(uint32(sw), node/d.perLeaf, node+port)
}

// minimalLink returns one of the links on a minimal route from sw to a leaf, by a number that picks among them.
func (d *dragonflyPlus) minimalLink(sw, to, pick uint32) int32 {
	g, target := &d.between, to/d.leaves
	if sw < d.allLeaves {
		if group := sw / d.leaves; group != target {
			return d.up(sw, (g.firstSlot(group, target)+pick%g.parallel*(g.groups-1))/g.switchSlots)
		}
		return d.up(sw, pick)
	}
	spine := sw - d.allLeaves
	group := spine / d.spines
	if group == target {
		return d.down(spine, to)
	}
	first, count := g.exits(spine, group, target)
	if first/g.switchSlots != spine%d.spines {
		return d.down(spine, pick) // a detour has brought it here: a leaf takes it to another spine
	}
	return g.global(group, first+pick/d.spines%count*(g.groups-1))
}

// Choices offers each spine that leads on, and each of its cables to the destination's group.
func (d *dragonflyPlus) Choices(sw, address int32, into []int32) []int32 {
	node, port := splitAddress(address)
	to, start := node/d.perLeaf, len(into)
	picks, step := max(d.spines, d.between.parallel), uint32(1)
	if uint32(sw) >= d.allLeaves {
		picks, step = (d.between.parallel+d.spines-1)/d.spines+1, d.spines
	}
	for i := range picks {
		into = appendNew(into, start, d.minimalLink(uint32(sw), to, node+port+i*step))
	}
	return into
}

// Detours offers the first spine's cables to other groups.
func (d *dragonflyPlus) Detours(sw, via, address int32, into []int32) []int32 {
	if via < 0 || uint32(via) >= d.upLinks {
		return into
	}
	node, _ := splitAddress(address)
	return d.between.globalDetours(uint32(sw)-d.allLeaves, node/d.perLeaf/d.leaves, into)
}

// ChangesLane lets a lane serve a hop up, a global one and one down.
func (d *dragonflyPlus) ChangesLane(in, out int32) bool {
	const down, global = 1, 2
	from, to := min(uint32(in)/d.upLinks, global), min(uint32(out)/d.upLinks, global)
	return from == down || from == global && to != down
}
