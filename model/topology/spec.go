package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Limits on a topology's size. The model keeps state for every link.
const (
	MaxNodes = 1 << nodeBits
	MaxLinks = 1 << 24
	maxDepth = 16 // levels of a fat tree, dimensions of a torus
)

// Spec describes a topology. Its tags declare the scenario keys under
// `cluster.topology`. The zero Spec is one crossbar.
type Spec struct {
	Kind    string `yaml:"kind" choices:"switch,fat-tree,dragonfly,dragonfly-plus,torus,graph" help:"The shape. By default one switch."`
	Routing string `yaml:"routing" choices:"static,adaptive" help:"Whether a switch always sends a destination's traffic the same way (the default), or picks the least busy of the minimal routes, and on a dragonfly detours through a third group when those are congested."`

	Down []int `yaml:"down" help:"Fat tree: how many nodes or lower groups hang under a group of each level, from the leaves up."`
	Up   []int `yaml:"up" help:"Fat tree: the uplinks of each switch of each level. By default as many as go down, so no taper."`

	Groups           int `yaml:"groups" help:"Both dragonflies: number of groups."`
	SwitchesPerGroup int `yaml:"switches_per_group" help:"Dragonfly: switches of each group, all cabled to each other."`
	LeavesPerGroup   int `yaml:"leaves_per_group" help:"Dragonfly-plus: switches of each group that have nodes."`
	SpinesPerGroup   int `yaml:"spines_per_group" help:"Dragonfly-plus: switches of each group that join its leaves, and have its global cables."`
	GlobalCables     int `yaml:"global_cables" help:"Both dragonflies: cables between each two groups. By default about one leaves a group for each of its nodes; of a dragonfly-plus, each spine has one to each other group."`
	NodesPerSwitch   int `yaml:"nodes_per_switch" help:"Both dragonflies and torus: nodes on each switch or leaf. By default 1."`

	Dims []int `yaml:"dims" help:"Torus: switches along each dimension. The first varies fastest and is routed first."`

	Switches []string `yaml:"switches" help:"Graph: the switches' names, or lists such as leaf[0-3]."`
	Cables   []string `yaml:"cables" help:"Graph: cables between switches, each as two ends and perhaps a rate: leaf0:17 spine0:1 100Gb/s. Lists of ends give several: leaf0:[17-20] spine0:[1-4]."`
	Hosts    []Host   `yaml:"hosts" help:"Graph: the nodes, in order."`
	Routes   []Table  `yaml:"routes" help:"Graph: forwarding tables. What they leave out takes a balanced shortest path."`
}

// Host is a node of a graph.
type Host struct {
	Name  string   `yaml:"name" help:"The host's name, by which jobs are placed."`
	Ports []string `yaml:"ports" help:"Where each port of each adapter is plugged in, and perhaps its rate: leaf0:1 100Gb/s. A port that is none, or not listed, gets a spare port on the host's first switch."`
}

// Table is a switch's forwarding table.
type Table struct {
	Switch  string   `yaml:"switch" help:"The switch."`
	Forward []string `yaml:"forward" help:"A port, then the hosts whose traffic leaves by it: 17 n[01-04],n07. The second of a host's ports is n01/2."`
}

// Error is a mistake in a [Spec].
type Error struct {
	// Key is the path of the offending key under cluster.topology, such as "down" or "cables.3".
	Key string
	// Problem gives the cause, and what to change.
	Problem string
}

func (e *Error) Error() string { return "cluster.topology." + e.Key + ": " + e.Problem }

func badKey(key, format string, args ...any) error {
	return &Error{Key: key, Problem: fmt.Sprintf(format, args...)}
}

// kind is one shape of network.
type kind struct {
	name  string
	keys  []string
	build func(s *Spec, nodes int) (Topology, error)
}

func kinds() []kind {
	return []kind{
		{"switch", nil, newCrossbar},
		{"fat-tree", []string{"down", "up"}, newFatTree},
		{"dragonfly", []string{"groups", "switches_per_group", "global_cables", "nodes_per_switch"}, newDragonfly},
		{"dragonfly-plus", []string{"groups", "leaves_per_group", "spines_per_group", "global_cables", "nodes_per_switch"}, newDragonflyPlus},
		{"torus", []string{"dims", "nodes_per_switch"}, newTorus},
		{"graph", []string{"switches", "cables", "hosts", "routes"}, newGraph},
	}
}

// has reports whether a key that belongs to some kind is set.
func (s *Spec) has(key string) bool {
	return map[string]bool{
		"down": len(s.Down) > 0, "up": len(s.Up) > 0, "dims": len(s.Dims) > 0,
		"groups": s.Groups != 0, "switches_per_group": s.SwitchesPerGroup != 0,
		"leaves_per_group": s.LeavesPerGroup != 0, "spines_per_group": s.SpinesPerGroup != 0,
		"global_cables": s.GlobalCables != 0, "nodes_per_switch": s.NodesPerSwitch != 0,
		"switches": len(s.Switches) > 0, "cables": len(s.Cables) > 0, "hosts": len(s.Hosts) > 0, "routes": len(s.Routes) > 0,
	}[key]
}

// Build returns the topology for so many nodes, which take its first places.
// Switches that have nodes come first, in node order. An error is an [*Error].
func (s *Spec) Build(nodes int) (Topology, error) {
	all := kinds()
	at := slices.IndexFunc(all, func(k kind) bool { return k.name == cmp.Or(s.Kind, "switch") })
	if at < 0 {
		var names []string
		for _, k := range all {
			names = append(names, k.name)
		}
		return nil, badKey("kind", "there is no kind %q; use one of %s", s.Kind, strings.Join(names, ", "))
	}
	for _, other := range all {
		for _, key := range other.keys {
			if s.has(key) && !slices.Contains(all[at].keys, key) {
				return nil, badKey(key, "kind %s has no %s; remove it, or set kind: %s", all[at].name, key, other.name)
			}
		}
	}
	if s.Routing != "" && s.Routing != "static" && !s.Adaptive() {
		return nil, badKey("routing", "there is no routing %q; use static or adaptive", s.Routing)
	}
	if nodes < 1 || nodes > MaxNodes {
		return nil, badKey("kind", "a topology holds 1 to %d nodes, not %d; change cluster.nodes", MaxNodes, nodes)
	}
	return all[at].build(s, nodes)
}

// Adaptive reports whether switches pick among [Topology.Choices].
func (s *Spec) Adaptive() bool { return s.Routing == "adaptive" }

// HostName returns the name of a node: that of a graph's host, or else nodeN.
func (s *Spec) HostName(node int) string {
	if node < len(s.Hosts) {
		return s.Hosts[node].Name
	}
	return "node" + strconv.Itoa(node)
}

// checkCounts refuses a list that is missing, too long, or holds a count out of range.
func checkCounts(key string, counts []int, example string) error {
	if len(counts) == 0 {
		return badKey(key, "%s is missing; write, for example, %s: %s", key, key, example)
	}
	if len(counts) > maxDepth {
		return badKey(key, "%s has %d entries; give at most %d", key, len(counts), maxDepth)
	}
	for _, n := range counts {
		if err := checkCount(key, n); err != nil {
			return err
		}
	}
	return nil
}

func checkCount(key string, n int) error {
	if n < 1 || n > MaxNodes {
		return badKey(key, "%s needs a count from 1 to %d, not %d", key, MaxNodes, n)
	}
	return nil
}

// product multiplies checked counts, and stops growing beyond every limit.
func product(counts ...int) int {
	p := int64(1)
	for _, n := range counts {
		p = min(p*int64(n), 2*MaxLinks)
	}
	return int(p)
}

func checkRoom(key string, places, nodes int) error {
	if places > MaxNodes {
		return badKey(key, "the topology has places for more than %d nodes, which is the limit; lower %s", MaxNodes, key)
	}
	if places < nodes {
		return badKey(key, "the topology has places for %d nodes, too few for %d; raise %s or lower cluster.nodes", places, nodes, key)
	}
	return nil
}

func checkLinks(key string, links int) error {
	if links > MaxLinks {
		return badKey(key, "the topology has more than %d cables, which is the limit; lower %s", MaxLinks/2, key)
	}
	return nil
}
