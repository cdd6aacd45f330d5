package site

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/words"
)

// subnet numbers the parts of a fabric that no cable joins. 0 is the one with most hosts.
type subnet int

// MarshalYAML gives a port a GID table with its subnet's prefix, which is how the runtime tells subnets apart.
func (s subnet) MarshalYAML() (any, error) {
	return []map[string]string{{"subnet": fmt.Sprintf("fec0:0:0:%x::/64", int(s))}}, nil
}

// parts returns, for each switch, one switch that stands for all it can reach.
func (f *fabric) parts() map[*networkSwitch]*networkSwitch {
	neighbours := map[*networkSwitch][]*networkSwitch{}
	for _, c := range f.cables {
		neighbours[c.a.sw] = append(neighbours[c.a.sw], c.b.sw)
		neighbours[c.b.sw] = append(neighbours[c.b.sw], c.a.sw)
	}
	part := map[*networkSwitch]*networkSwitch{}
	for _, first := range f.switches {
		for queue := []*networkSwitch{first}; len(queue) > 0; queue = queue[1:] {
			if sw := queue[0]; part[sw] == nil {
				part[sw] = first
				queue = append(queue, neighbours[sw]...)
			}
		}
	}
	return part
}

// bridgePort is beyond the ports of any dump, which have three digits.
const bridgePort = 1000

// findSubnets keeps the hosts of the largest subnet, since a job's ranks must all reach each
// other, and the subnets that those hosts are on.
func (f *fabric) findSubnets(r *Report) {
	part, hosts := f.parts(), map[*networkSwitch]int{}
	isOn := func(hostPorts []hostPort, root *networkSwitch) bool {
		return slices.ContainsFunc(hostPorts, func(p hostPort) bool { return part[p.into.sw] == root })
	}
	for _, h := range f.hosts {
		for i, p := range h.hostPorts {
			if root := part[p.into.sw]; !isOn(h.hostPorts[:i], root) {
				hosts[root]++
			}
		}
	}
	largest := slices.MaxFunc(f.switches, func(a, b *networkSwitch) int { return cmp.Compare(hosts[a], hosts[b]) })
	var kept, apart []*host
	for _, h := range f.hosts {
		if isOn(h.hostPorts, largest) {
			kept = append(kept, h)
		} else {
			apart = append(apart, h)
		}
	}
	f.hosts = kept
	if apart != nil {
		r.warn("left out %s with no port on the largest subnet: %s", words.Count(len(apart), "host"), hostList(apart))
	}

	// A graph is all of a piece. A cable from a leaf of each subnet to one of the first makes
	// it so, and lies on no shortest path within a subnet.
	first := kept[0].hostPorts[slices.IndexFunc(kept[0].hostPorts, func(p hostPort) bool { return part[p.into.sw] == largest })].into.sw
	numbers := map[*networkSwitch]subnet{largest: 0}
	for _, h := range kept {
		for _, p := range h.hostPorts {
			if _, known := numbers[part[p.into.sw]]; !known {
				f.bridges = append(f.bridges, cable{a: switchPort{first, bridgePort + len(f.bridges)}, b: switchPort{p.into.sw, bridgePort}})
				numbers[part[p.into.sw]] = subnet(len(f.bridges))
			}
		}
	}
	if f.bridges != nil {
		r.found("the hosts are on %d subnets: each has its own GID prefix, and the cables at ports from %d, which no traffic takes, make one graph of them", len(numbers), bridgePort)
	}

	unused := func(sw *networkSwitch) bool {
		_, used := numbers[part[sw]]
		return !used
	}
	var names []string
	for _, sw := range f.switches {
		sw.subnet = numbers[part[sw]]
		if unused(sw) {
			names = append(names, sw.name)
		}
	}
	if names != nil {
		r.warn("left out %s that no cable joins to the rest: %s", words.Count(len(names), "switch"), some(names))
	}
	f.switches = slices.DeleteFunc(f.switches, unused)
	f.cables = slices.DeleteFunc(f.cables, func(c cable) bool { return unused(c.a.sw) })
}
