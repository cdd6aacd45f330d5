package emu

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

const (
	lastLID = 0xbfff
	// spareGIDs is how many empty entries follow a port's GIDs, as on any real table.
	spareGIDs = 4
)

// addressPlan stands in for the subnet manager and for whoever numbered the Ethernet
// ports. It computes a port's addresses, so a large machine costs nothing until it is used.
type addressPlan struct {
	machine *model.Machine
	// tables holds the types and subnets of each kind of port's GIDs.
	tables   map[*model.PortSpec][]verbs.GIDEntry
	networks []string
	reserved []int // the LIDs that the cluster gives by hand, in order
	// members lists the ports of each subnet, for one that is too small to number by PortID.
	// Like holders, it is worked out when some node first needs it.
	members map[netip.Prefix]func() []model.PortID
	holders func() map[address][]model.PortID
}

// address is a LID or, on Ethernet, a GID.
type address struct {
	lid uint16
	gid verbs.GID
}

func newAddressPlan(m *model.Machine) (*addressPlan, error) {
	plan := &addressPlan{
		machine: m, tables: map[*model.PortSpec][]verbs.GIDEntry{},
		networks: []string{""}, members: map[netip.Prefix]func() []model.PortID{},
	}
	plan.holders = sync.OnceValue(plan.findHolders)
	c := m.Cluster()
	adapters := [][]model.AdapterSpec{c.Node.Adapters}
	for i := range c.Overrides {
		adapters = append(adapters, c.Overrides[i].Adapters)
	}
	for _, adapter := range slices.Concat(adapters...) {
		for i := range adapter.Ports {
			if err := plan.add(&adapter, &adapter.Ports[i]); err != nil {
				return nil, fmt.Errorf("port %s:%d: %w", adapter.Name, i+1, err)
			}
		}
	}
	slices.Sort(plan.reserved)
	plan.reserved = slices.Compact(plan.reserved)
	return plan, nil
}

func (plan *addressPlan) add(adapter *model.AdapterSpec, spec *model.PortSpec) error {
	if spec.LID > 0 {
		plan.reserved = append(plan.reserved, spec.LID)
	}
	if !slices.Contains(plan.networks, spec.Network) {
		plan.networks = append(plan.networks, spec.Network)
	}
	network := slices.Index(plan.networks, spec.Network)
	local := netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfe, 0x80}), 64)
	ipv4 := ipv4Subnet(network)
	if spec.LinkLayer != model.Ethernet && network > 0 {
		local = netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfe, 0xc0, 6: byte(network >> 8), 7: byte(network)}), 64)
	}
	var table []verbs.GIDEntry
	switch {
	case len(spec.GIDs) > 0:
	case adapter.IWARP():
		table = []verbs.GIDEntry{{Subnet: ipv4}}
	case spec.LinkLayer == model.Ethernet:
		table = []verbs.GIDEntry{
			{Type: verbs.GIDTypeRoCEv1, Subnet: local}, {Type: verbs.GIDTypeRoCEv2, Subnet: local},
			{Type: verbs.GIDTypeRoCEv1, Subnet: ipv4}, {Type: verbs.GIDTypeRoCEv2, Subnet: ipv4},
		}
	default:
		table = []verbs.GIDEntry{{Subnet: local}}
	}
	for _, gid := range spec.GIDs {
		entry := verbs.GIDEntry{Subnet: local}
		switch {
		case gid.Type == model.GIDRoCEv1:
			entry.Type = verbs.GIDTypeRoCEv1
		case gid.Type == model.GIDRoCEv2, gid.Type == "" && spec.LinkLayer == model.Ethernet:
			entry.Type = verbs.GIDTypeRoCEv2
		}
		if gid.Subnet != "" {
			subnet, err := netip.ParsePrefix(gid.Subnet)
			if err != nil {
				return fmt.Errorf("subnet %q is no prefix; write one such as 10.1.0.0/16", gid.Subnet)
			}
			entry.Subnet = subnet.Masked()
		}
		table = append(table, entry)
	}
	plan.tables[spec] = table
	for _, entry := range append(slices.Clip(table), verbs.GIDEntry{Subnet: ipv4}) {
		plan.members[entry.Subnet] = sync.OnceValue(func() []model.PortID { return plan.findMembers(entry.Subnet) })
	}
	return nil
}

func guidOf(id model.PortID) uint64 { return 0x0002c903<<32 + uint64(id) + 1 }

// lid returns a port's own LID, or else the id-th that no port has by hand.
func (plan *addressPlan) lid(id model.PortID, spec *model.PortSpec) uint16 {
	if spec.LID != model.AutoLID {
		return uint16(spec.LID)
	}
	lid := 1 + int(id)%max(lastLID-len(plan.reserved), 1)
	for _, taken := range plan.reserved {
		if taken <= lid {
			lid++
		}
	}
	return uint16(lid)
}

// gid returns a port's address in a subnet, unless that has none left.
func (plan *addressPlan) gid(id model.PortID, subnet netip.Prefix) (verbs.GID, bool) {
	host := guidOf(id)
	if bits := subnet.Addr().BitLen() - subnet.Bits(); bits < 64 {
		room := uint64(1)<<bits - min(2, uint64(1)<<bits) // without the first and last address
		host = uint64(id) + 1
		if uint64(plan.machine.Ports()) > room {
			place, _ := slices.BinarySearch(plan.members[subnet](), id)
			host = uint64(place) + 1
		}
		if host > room {
			return verbs.GID{}, false
		}
	}
	gid := subnet.Addr().As16()
	binary.BigEndian.PutUint64(gid[8:], binary.BigEndian.Uint64(gid[8:])|host)
	return gid, true
}

func (plan *addressPlan) findMembers(subnet netip.Prefix) (members []model.PortID) {
	for id, spec := range plan.eachPort {
		if slices.ContainsFunc(plan.tables[spec], func(e verbs.GIDEntry) bool { return e.Subnet == subnet }) {
			members = append(members, id)
		}
	}
	return members
}

func (plan *addressPlan) eachPort(yield func(model.PortID, *model.PortSpec) bool) {
	for id := range model.PortID(plan.machine.Ports()) {
		if !yield(id, plan.machine.PortInfo(id).Spec) {
			return
		}
	}
}

// entry reads a port's GID table.
func (plan *addressPlan) entry(op string, p *port, index int) (verbs.GIDEntry, error) {
	table := plan.tables[p.spec]
	if index < 0 || index >= len(table)+spareGIDs {
		return verbs.GIDEntry{}, refuse(op, syscall.EINVAL, "%v has no GID index %d", p, index)
	}
	if index >= len(table) {
		return verbs.GIDEntry{}, refuse(op, syscall.ENODATA, "GID index %d of %v is empty", index, p)
	}
	entry := table[index]
	gid, ok := plan.gid(p.id, entry.Subnet)
	if !ok {
		return verbs.GIDEntry{}, refuse(op, syscall.ENODATA, "subnet %v has no address left for %v", entry.Subnet, p)
	}
	entry.GID = gid
	return entry, nil
}

// findHolders returns the ports that have each address, on whatever network.
func (plan *addressPlan) findHolders() map[address][]model.PortID {
	holders := map[address][]model.PortID{}
	hold := func(a address, id model.PortID) {
		if a != (address{}) && !slices.Contains(holders[a], id) {
			holders[a] = append(holders[a], id)
		}
	}
	for id, spec := range plan.eachPort {
		if spec.LinkLayer != model.Ethernet {
			hold(address{lid: plan.lid(id, spec)}, id)
			continue
		}
		for _, e := range plan.tables[spec] {
			gid, _ := plan.gid(id, e.Subnet)
			hold(address{gid: gid}, id)
		}
	}
	return holders
}
