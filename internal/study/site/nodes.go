package site

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// node is a host as the scenario has it.
type node struct {
	*host
	cpu  string // the preset for its processor
	spec nodeSpec
	// hostPorts has the cable, or nil, of each port of each adapter in turn.
	hostPorts []*hostPort
}

type nodeSpec struct {
	Sockets  int       `yaml:"sockets,omitempty"`
	Cores    int       `yaml:"cores_per_socket,omitempty"`
	NUMA     int       `yaml:"numa_per_socket,omitempty"`
	Cache    int       `yaml:"cores_per_cache,omitempty"`
	Adapters []adapter `yaml:"adapters,omitempty"`
}

// describer joins the fabric's view of each host with the descriptions of nodes.
type describer struct {
	notes  map[string][]*host // the hosts of which each thing must be said
	driver string             // what the names of the fabric's adapters start with
}

func (d *describer) note(h *host, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if hosts := d.notes[text]; len(hosts) == 0 || hosts[len(hosts)-1] != h {
		d.notes[text] = append(hosts, h)
	}
}

// describeNodes gives each host the description that names it, or else the first.
func describeNodes(f *fabric, machines []*machine, r *Report) []node {
	short := func(name string) string { return strings.ToLower(strings.Split(name, ".")[0]) }
	usual, named, used := &machine{}, map[string]*machine{}, map[*machine]bool{}
	for _, m := range slices.Backward(machines) {
		usual, named[short(m.hostName)] = m, m
	}
	if usual.sockets == 0 {
		r.warn("sockets and cores are assumed; import the output of lstopo --of xml for the real ones")
	}
	d := describer{notes: map[string][]*host{}, driver: "mlx5_"}
	if f.omniPath {
		d.driver = "hfi1_"
	}
	nodes := make([]node, len(f.hosts))
	for i, h := range f.hosts {
		m := named[short(h.name)]
		if m == nil {
			m = usual
			if len(machines) > 0 && !f.anonymous {
				d.note(h, "took %s to describe other nodes too", m.origin.file)
			}
		}
		used[m] = true
		nodes[i] = node{host: h, cpu: m.cpu, spec: nodeSpec{Sockets: m.sockets, Cores: m.cores, NUMA: m.numa, Cache: m.cache}}
		if h.hostPorts[0].adapter == "" {
			d.takeDescribed(&nodes[i], m)
		} else {
			d.takeCabled(&nodes[i], m)
		}
	}
	for _, m := range machines {
		if !used[m] {
			r.warn("%s is not used: no host of the fabric is left for it to describe", m.origin.file)
		}
	}
	for _, text := range slices.Sorted(maps.Keys(d.notes)) {
		if hosts := d.notes[text]; len(hosts) == len(nodes) {
			r.warn("%s", text)
		} else if len(hosts) > 8 {
			r.warn("%s (%d nodes)", text, len(hosts))
		} else {
			r.warn("%s (%s)", text, hostList(hosts))
		}
	}
	return nodes
}

// takeDescribed fits out a host of which the fabric knows only the switch.
func (d *describer) takeDescribed(n *node, m *machine) {
	has := func(layer string) bool {
		return slices.ContainsFunc(m.adapters, func(a adapter) bool {
			return slices.ContainsFunc(a.Ports, func(p port) bool { return p.isActive() && p.LinkLayer == layer })
		})
	}
	n.hostPorts = []*hostPort{&n.host.hostPorts[0]}
	if len(m.adapters) == 0 {
		d.note(n.host, "assumed one adapter; import the output of ibv_devinfo -v for the real ones")
		return
	}
	if !has("") && !has(ethernet) {
		d.note(n.host, "no port is active, so nodes cannot reach each other until one has state: active")
	}
	var apart []adapter
	for _, a := range m.adapters {
		if has("") && a.onlyEthernet() {
			apart = append(apart, d.onEthernet(n.host, a))
		} else {
			a.Ports = slices.Clone(a.Ports)
			n.spec.Adapters = append(n.spec.Adapters, a)
		}
	}
	n.spec.Adapters = append(n.spec.Adapters, apart...)
}

func (a adapter) onlyEthernet() bool {
	return len(a.Ports) > 0 && !slices.ContainsFunc(a.Ports, func(p port) bool { return p.LinkLayer != ethernet })
}

// onEthernet puts an adapter on a switch apart from the InfiniBand fabric.
func (d *describer) onEthernet(h *host, a adapter) adapter {
	d.note(h, "assumed that the Ethernet adapter %s is on one switch apart from the fabric", a.Name)
	a.Ports = slices.Clone(a.Ports)
	for i := range a.Ports {
		a.Ports[i].Network = ethernet
	}
	return a
}

// takeCabled gives a host the adapters that the fabric shows, with what m adds to
// them. They come first, since a job uses the first adapter that has an active port.
func (d *describer) takeCabled(n *node, m *machine) {
	taken := map[string]bool{}
	for _, p := range n.host.hostPorts {
		taken[p.adapter] = true
	}
	for i := range n.host.hostPorts {
		p := &n.host.hostPorts[i]
		if i == 0 || p.adapter != n.host.hostPorts[i-1].adapter {
			n.spec.Adapters = append(n.spec.Adapters, d.identify(n.host, p, m, taken))
		}
		a := &n.spec.Adapters[len(n.spec.Adapters)-1]
		for len(a.Ports) < p.port-1 {
			a.Ports = append(a.Ports, port{State: "down"})
			n.hostPorts = append(n.hostPorts, nil)
		}
		cabled := port{Subnet: p.into.sw.subnet}
		if like := m.adapter(a.Name); like != nil && p.port <= len(like.Ports) && like.Ports[p.port-1].isActive() {
			cabled.MTU = like.Ports[p.port-1].MTU
		}
		a.Ports = append(a.Ports, cabled)
		n.hostPorts = append(n.hostPorts, p)
	}
	for i, a := range n.spec.Adapters {
		if len(a.Ports) == 1 && a.Ports[0] == (port{}) {
			n.spec.Adapters[i].Ports = nil
		}
	}
	for _, a := range m.adapters {
		switch {
		case taken[a.Name]:
		case a.onlyEthernet():
			n.spec.Adapters = append(n.spec.Adapters, d.onEthernet(n.host, a))
		default:
			d.note(n.host, "left out adapter %s of %s where the fabric shows no cable to it", a.Name, m.origin.file)
		}
	}
}

// adapter returns the InfiniBand adapter of this name, if there is one.
func (m *machine) adapter(name string) *adapter {
	if i := slices.IndexFunc(m.adapters, func(a adapter) bool { return a.Name == name && !a.onlyEthernet() }); i >= 0 {
		return &m.adapters[i]
	}
	return nil
}

// identify names the adapter of a plug, and gives it the socket and limits of its like in m. A
// fabric that says HCA-n means the host's nth device, but does not give its name.
func (d *describer) identify(h *host, p *hostPort, m *machine, taken map[string]bool) adapter {
	name := p.adapter
	number, numbered := strings.CutPrefix(strings.ToUpper(name), "HCA-")
	if numbered || strings.HasPrefix(name, "0x") {
		n := max(decimal(number)-1, 0)
		if n < len(m.adapters) && !m.adapters[n].onlyEthernet() && !taken[m.adapters[n].Name] {
			name = m.adapters[n].Name
		} else {
			for name = ""; name == "" || taken[name]; n++ {
				name = fmt.Sprint(d.driver, n)
			}
		}
		taken[name] = true
		d.note(h, "assumed device names such as %s0 where the fabric says HCA-1, or nothing", d.driver)
	}
	like := m.adapter(name)
	if like == nil && slices.ContainsFunc(m.adapters, func(a adapter) bool { return a.Limits != nil }) {
		d.note(h, "assumed the limits of %s, which is no InfiniBand adapter of the node described", name)
	}
	like = cmp.Or(like, &adapter{})
	return adapter{Name: name, Socket: like.Socket, NUMA: like.NUMA, Limits: like.Limits, XRC: like.XRC}
}
