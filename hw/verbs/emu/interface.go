package emu

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/model"
)

// Interface is an IP address of a port.
type Interface struct {
	// Name is that of the port's network device, such as ib0.
	Name    string
	Address netip.Prefix

	port     model.PortID
	gidIndex int
}

// Interfaces lists a node's addresses. An Ethernet port has those in its GID table, and any
// other has one for IP over InfiniBand.
func (f *Fabric) Interfaces(node *model.Node) (list []Interface) {
	count := map[string]int{}
	for a, adapter := range node.Spec().Adapters {
		for p := range adapter.Ports {
			id, kind := node.AdapterPort(a, p+1), "ib"
			if adapter.Ports[p].LinkLayer == model.Ethernet {
				kind = "rdma"
			}
			list = append(list, f.plan.interfaces(id, fmt.Sprint(kind, count[kind]))...)
			count[kind]++
		}
	}
	return list
}

func (plan *addressPlan) interfaces(id model.PortID, name string) (list []Interface) {
	spec := plan.machine.PortInfo(id).Spec
	add := func(subnet netip.Prefix, gidIndex int) {
		if gid, ok := plan.gid(id, subnet); ok {
			list = append(list, Interface{name, netip.PrefixFrom(gid.Addr(), subnet.Bits()), id, gidIndex})
		}
	}
	table := plan.tables[spec]
	for i, entry := range table {
		// Like Linux, take RoCE v2 where an address has both types.
		best := slices.Index(table, verbs.GIDEntry{Type: verbs.GIDTypeRoCEv2, Subnet: entry.Subnet})
		if spec.LinkLayer == model.Ethernet && !entry.Subnet.Addr().IsLinkLocalUnicast() && (best < 0 || best == i) {
			add(entry.Subnet, i)
		}
	}
	if list == nil {
		add(ipv4Subnet(slices.Index(plan.networks, spec.Network)), 0)
	}
	return list
}

// ipv4Subnet returns the addresses of the nth network, unless its ports name others.
func ipv4Subnet(n int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{byte(10 + n/16), byte(n << 4)}), 12)
}
