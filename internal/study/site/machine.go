package site

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/internal/words"
)

// machine is what hwloc or ibv_devinfo says of one node. What it does not say is zero.
type machine struct {
	origin   place
	hostName string
	cpu      string // the preset for its processor
	sockets  int
	cores    int // of each socket
	numa     int // domains of each socket
	cache    int // cores of each last-level cache
	adapters []adapter
}

// adapter and port are also their entries in a scenario.
type adapter struct {
	Name   string `yaml:"name"`
	Socket *int   `yaml:"socket,omitempty"`
	NUMA   *int   `yaml:"numa,omitempty"`
	XRC    *bool  `yaml:"xrc,omitempty"`
	Ports  []port `yaml:"ports,omitempty,flow"`
	// Limits go by the names that ibv_devinfo -v and a scenario share.
	Limits map[string]int `yaml:",inline"`

	guid uint64
}

type port struct {
	State     string `yaml:"state,omitempty"`
	MTU       int    `yaml:"mtu,omitempty"`
	LinkLayer string `yaml:"link_layer,omitempty"`
	Bandwidth string `yaml:"bandwidth,omitempty"`
	Network   string `yaml:"network,omitempty"`
	Subnet    subnet `yaml:"gids,omitempty"`

	rate rate
}

const (
	active   = "active"
	ethernet = "ethernet"
)

// portStates are a scenario's names for verbs' port states, from 1.
var portStates = []string{"down", "init", "armed", active, "active_defer"}

func (p port) isActive() bool { return p.State == "" || p.State == active }

// joinMachines merges each list of adapters from ibv_devinfo into the hwloc description
// of the same node: the one that has the same adapter, or else the first.
func joinMachines(all []*machine, r *Report) []*machine {
	var joined []*machine
	for _, m := range all {
		if m.sockets > 0 {
			joined = append(joined, m)
		}
	}
	filled := map[*machine]*machine{}
	for _, m := range all {
		if m.sockets > 0 {
			continue
		}
		if len(joined) == 0 {
			joined = append(joined, &machine{origin: m.origin})
		}
		into := joined[max(slices.IndexFunc(joined, m.sharesAdapter), 0)]
		if earlier := filled[into]; earlier != nil {
			r.warn("%s is not used: it names no host, and %s has described the adapters already", m.origin.file, earlier.origin.file)
			continue
		}
		for _, a := range into.adapters {
			if i := slices.IndexFunc(m.adapters, func(b adapter) bool { return a.Name == b.Name }); i >= 0 {
				m.adapters[i].Socket, m.adapters[i].NUMA = a.Socket, a.NUMA
			} else {
				r.warn("left out adapter %s of %s: %s does not list it", a.Name, into.origin.file, m.origin.file)
			}
		}
		filled[into], into.adapters = m, m.adapters
	}
	return joined
}

func (m *machine) sharesAdapter(other *machine) bool {
	return slices.ContainsFunc(m.adapters, func(a adapter) bool {
		return a.guid != 0 && slices.ContainsFunc(other.adapters, func(b adapter) bool { return a.guid == b.guid })
	})
}

// assumeFabric puts the described nodes on one switch, when no file says how they are cabled.
func assumeFabric(machines []*machine, r *Report) *fabric {
	sw := &networkSwitch{name: "switch0"}
	f := &fabric{origin: place{line: 1}, switches: []*networkSwitch{sw}, anonymous: len(machines) < 2}
	add := func(name string) {
		f.hosts = append(f.hosts, &host{name: name, hostPorts: []hostPort{{into: switchPort{sw, len(f.hosts) + 1}}}})
	}
	if f.anonymous {
		add("node0")
		add("node1")
	} else {
		taken := map[string]bool{}
		for _, m := range machines {
			m.hostName = cmp.Or(m.hostName, "unnamed")
			for taken[m.hostName] {
				m.hostName += "+"
			}
			taken[m.hostName] = true
			add(m.hostName)
		}
	}
	r.warn("no file describes the fabric: assumed %s on one switch", words.Count(len(f.hosts), "node"))
	return f
}
