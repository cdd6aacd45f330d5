package topology

import (
	"cmp"
	"fmt"
	"slices"
)

// dragonfly is groups of fully cabled switches, with global cables between every
// two groups (Kim et al., 2008). Routes are minimal: at most a local hop, a global
// one and another local one.
//
// A group's global cables fill its switches in order. The one in slot j leads
// j%(groups-1)+1 groups ahead. All local links are numbered before the global ones.
type dragonfly struct {
	groups, size uint32 // size is the switches of a group
	perSwitch    uint32 // nodes
	parallel     uint32 // cables between two groups
	slots        uint32 // global cables of a group
	switchSlots  uint32 // and the most that one switch has
	localLinks   uint32
}

func newDragonfly(s *Spec, nodes int) (Topology, error) {
	perSwitch := cmp.Or(s.NodesPerSwitch, 1)
	if err := cmp.Or(
		checkCount("groups", s.Groups),
		checkCount("switches_per_group", s.SwitchesPerGroup),
		checkCount("nodes_per_switch", perSwitch),
		checkCount("global_cables", cmp.Or(s.GlobalCables, 1)),
	); err != nil {
		return nil, err
	}
	if err := checkRoom("groups", product(s.Groups, s.SwitchesPerGroup, perSwitch), nodes); err != nil {
		return nil, err
	}
	parallel := cmp.Or(s.GlobalCables, s.SwitchesPerGroup*perSwitch/max(s.Groups-1, 1), 1)
	local := product(s.Groups, s.SwitchesPerGroup, s.SwitchesPerGroup-1)
	slots := product(s.Groups-1, parallel)
	blamedKey := "groups"
	if s.GlobalCables > 1 {
		blamedKey = "global_cables"
	}
	if err := cmp.Or(checkLinks("switches_per_group", local), checkLinks(blamedKey, local+product(s.Groups, slots))); err != nil {
		return nil, err
	}
	return &dragonfly{
		groups: uint32(s.Groups), size: uint32(s.SwitchesPerGroup), perSwitch: uint32(perSwitch),
		parallel: uint32(parallel), slots: uint32(slots), localLinks: uint32(local),
		switchSlots: uint32((slots + s.SwitchesPerGroup - 1) / s.SwitchesPerGroup),
	}, nil
}

func (d *dragonfly) Switches() int { return int(d.groups * d.size) }
func (d *dragonfly) Links() int    { return int(d.localLinks + d.groups*d.slots) }

func (d *dragonfly) SwitchName(sw int32) string {
	return fmt.Sprintf("group%d-switch%d", uint32(sw)/d.size, uint32(sw)%d.size)
}

func (d *dragonfly) Attach(node, port int) Attachment {
	return attachInOrder(node, port, int(d.perSwitch), int(d.size-1+d.switchSlots))
}

// local returns the link from sw to another switch of its group, which starts at first.
func (d *dragonfly) local(first, sw, to uint32) int32 {
	if to > sw {
		to--
	}
	return int32(sw*(d.size-1) + to - first)
}

func (d *dragonfly) global(group, slot uint32) int32 {
	return int32(d.localLinks + group*d.slots + slot)
}

func (d *dragonfly) Link(id int32) Link {
	if uint32(id) < d.localLinks {
		from, nth := uint32(id)/(d.size-1), uint32(id)%(d.size-1)
		first := from - from%d.size
		to := first + nth
		if to >= from {
			to++
		}
		back := d.local(first, to, from)
		return Link{
			From: int32(from), To: int32(to), Reverse: back, Tier: 1,
			FromPort: int32(d.perSwitch + 1 + nth), ToPort: int32(d.perSwitch + 1 + uint32(back)%(d.size-1)),
		}
	}
	group, slot := (uint32(id)-d.localLinks)/d.slots, (uint32(id)-d.localLinks)%d.slots
	skipped := slot % (d.groups - 1)
	farGroup, farSlot := (group+1+skipped)%d.groups, slot-skipped+d.groups-2-skipped
	return Link{
		From: int32(group*d.size + slot/d.switchSlots), FromPort: int32(d.perSwitch + d.size + slot%d.switchSlots),
		To: int32(farGroup*d.size + farSlot/d.switchSlots), ToPort: int32(d.perSwitch + d.size + farSlot%d.switchSlots),
		Reverse: d.global(farGroup, farSlot), Tier: 2,
	}
}

// firstSlot returns the first of a group's global cables to another.
func (d *dragonfly) firstSlot(group, target uint32) uint32 {
	return ahead(group, target, d.groups) - 1
}

// exits returns the global cables that sw may use towards another group: count
// slots from first, groups-1 apart. A switch that has some itself keeps to its own.
func (d *dragonfly) exits(sw, group, target uint32) (first, count uint32) {
	first = d.firstSlot(group, target)
	if d.parallel == 1 {
		return first, 1
	}
	step, low := d.groups-1, (sw-group*d.size)*d.switchSlots
	own, end := low+(first+step-low%step)%step, min(low+d.switchSlots, d.slots)
	if own < end {
		return own, (end-own-1)/step + 1
	}
	return first, d.parallel
}

// toward returns the link out of sw that is, or leads to, a global cable of its group.
func (d *dragonfly) toward(sw, group, slot uint32) int32 {
	first := group * d.size
	if gateway := first + slot/d.switchSlots; gateway != sw {
		return d.local(first, sw, gateway)
	}
	return d.global(group, slot)
}

func (d *dragonfly) Next(sw, address int32) int32 {
	node, port := splitAddress(address)
	here, there := uint32(sw), node/d.perSwitch
	group := here / d.size
	if first := group * d.size; there-first < d.size {
		return d.local(first, here, there)
	}
	slot, count := d.exits(here, group, there/d.size)
	if count > 1 {
		slot += (node + port) % count * (d.groups - 1)
	}
	return d.toward(here, group, slot)
}

// Choices offers each cable to the destination's group.
func (d *dragonfly) Choices(sw, address int32, into []int32) []int32 {
	start := len(into)
	into = append(into, d.Next(sw, address))
	node, _ := splitAddress(address)
	group, target := uint32(sw)/d.size, node/d.perSwitch/d.size
	if group == target {
		return into
	}
	first, count := d.exits(uint32(sw), group, target)
	for i := range count {
		into = appendNew(into, start, d.toward(uint32(sw), group, first+i*(d.groups-1)))
	}
	return into
}

// appendNew appends a link unless it is among those from start on.
func appendNew(links []int32, start int, id int32) []int32 {
	if slices.Contains(links[start:], id) {
		return links
	}
	return append(links, id)
}

// Detours offers, in the sender's group, the switch's own cables to other groups. The first
// switch may also hand over to any other of the group, which then chooses again.
func (d *dragonfly) Detours(sw, via, address int32, into []int32) []int32 {
	node, _ := splitAddress(address)
	here := uint32(sw)
	group, target := here/d.size, node/d.perSwitch/d.size
	if group == target || via >= int32(d.localLinks) {
		return into
	}
	into = d.globalDetours(here, target, into)
	for other := group * d.size; via < 0 && other < (group+1)*d.size; other++ {
		if other != here && other%d.size*d.switchSlots < d.slots {
			into = append(into, d.local(group*d.size, here, other))
		}
	}
	return into
}

// globalDetours appends a switch's cables to all groups but the target, unless it is in that.
func (d *dragonfly) globalDetours(sw, target uint32, into []int32) []int32 {
	group, low := sw/d.size, sw%d.size*d.switchSlots
	for slot := low; group != target && slot < min(low+d.switchSlots, d.slots); slot++ {
		if slot%(d.groups-1) != d.firstSlot(group, target) {
			into = append(into, d.global(group, slot))
		}
	}
	return into
}
