package measure

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/site"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
)

// Machine is what there is to measure: the job's cores on its first node, and a launcher's ranks.
type Machine struct {
	values *param.Values
	shape  model.NodeSpec
	// cores are those of the shape, in its order.
	cores     []real.Core
	nodeCores int
	ranks     []real.Rank
}

// NewMachine takes the most cores of a survey that a scenario can describe: as many in each cache, and so on up.
func NewMachine(found *real.Resources, params *param.Values) *Machine {
	m := &Machine{values: params, nodeCores: found.NodeCores, ranks: found.Ranks}
	parts := make([][]real.Core, len(found.Cores))
	for i := range parts {
		parts[i] = found.Cores[i : i+1]
	}
	var size [ladder.Node + 1]int
	for level := ladder.Cache; level <= ladder.Node; level++ {
		parts = joinEqually(parts, level)
		size[level] = len(parts[0])
	}
	m.cores = parts[0]
	m.shape = model.NodeSpec{Sockets: size[ladder.Node] / size[ladder.Socket], CoresPerSocket: size[ladder.Socket], NUMAPerSocket: size[ladder.Socket] / size[ladder.NUMA]}
	if m.cores[0].Cache != 0 && size[ladder.Cache] < size[ladder.Socket] {
		m.shape.CoresPerCache = size[ladder.Cache]
	}
	return m
}

// joinEqually joins equal parts that share a level into equal larger ones, and drops as few as it can.
func joinEqually(parts [][]real.Core, level ladder.Level) (best [][]real.Core) {
	groups := result.GroupBy(parts, func(part []real.Core) ladder.Position { return part[0].Within(level) })
	kept := 0
	for _, example := range groups {
		var joined [][]real.Core
		for _, group := range groups {
			if len(group) >= len(example) {
				joined = append(joined, slices.Concat(group[:len(example)]...))
			}
		}
		if n := len(joined) * len(example); n > kept {
			best, kept = joined, n
		}
	}
	return best
}

// Hosts is 1 without a launcher.
func (m *Machine) Hosts() int {
	hosts := 1
	for _, r := range m.ranks {
		hosts = max(hosts, r.Host+1)
	}
	return hosts
}

func (m *Machine) cpuIDs() (ids []int) {
	for _, core := range m.cores {
		ids = append(ids, core.CPU)
	}
	return ids
}

func (m *Machine) caveats() []string {
	switch {
	case len(m.cores) < m.nodeCores:
		return []string{fmt.Sprintf("the rows and the scenario describe only %d of this node's %d cores: those that the job may use, and as many in each cache; "+
			"to measure all, take a whole node and start a rank on every core", len(m.cores), m.nodeCores)}
	case len(m.cores) == 1:
		return []string{"this node has one core, so nothing is measured between cores"}
	}
	return nil
}

func (m *Machine) shapeKeys() []string {
	keys := []string{fmt.Sprint("sockets: ", m.shape.Sockets), fmt.Sprint("cores_per_socket: ", m.shape.CoresPerSocket)}
	if m.shape.NUMAPerSocket > 1 {
		keys = append(keys, fmt.Sprint("numa_per_socket: ", m.shape.NUMAPerSocket))
	}
	if m.shape.CoresPerCache > 0 {
		keys = append(keys, fmt.Sprint("cores_per_cache: ", m.shape.CoresPerCache))
	}
	return keys
}

func (m *Machine) cluster(nodes int) string {
	return fmt.Sprintf("cluster: {nodes: %d, node: {%s}}\n", nodes, strings.Join(m.shapeKeys(), ", "))
}

// limits returns the sizes at which the protocol changes. They are known, so a fit need not look for them.
func (m *Machine) limits() []param.Setting {
	keys := []string{"shm.eager_limit", "shm.rendezvous_threshold"}
	if m.Hosts() > 1 {
		keys = append(keys, "verbs.eager_limit", "verbs.rendezvous_threshold")
	}
	return slices.DeleteFunc(m.values.All(), func(s param.Setting) bool { return !slices.Contains(keys, s.Key) })
}

// params returns a scenario's key params, with those that are not at their defaults and then more.
func (m *Machine) params(more ...param.Setting) (text string) {
	values := map[string]string{}
	for _, s := range append(m.values.All(), more...) {
		if s.Source != param.Default {
			values[s.Key] = s.Value
		}
	}
	if len(values) > 0 {
		text = "params:\n"
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text += fmt.Sprintf("  %s: %q\n", key, values[key])
	}
	return text
}

// ScenarioMark begins what [Machine.Scenario] returns.
const ScenarioMark = "# Written by simrun measure"

// Scenario describes the machine, with the adapters that the files under root show.
func (m *Machine) Scenario(root fs.FS) []byte {
	text := ScenarioMark + ". Its costs are a preset's until simrun calibrate has fitted them.\nversion: 1\ncluster:\n"
	preset, adapters := site.LocalAdapters(root)
	if preset != "" {
		text += "  preset: " + preset + "\n"
	}
	text += fmt.Sprintf("  nodes: %d\n  node:\n    %s\n", m.Hosts(), strings.Join(m.shapeKeys(), "\n    "))
	if adapters != nil {
		text += "    adapters:\n"
	}
	for _, a := range adapters {
		text += fmt.Sprintf("      - {name: %q%s, ports: [{bandwidth: %s}]}\n", a.Name, m.home(a.NearCPUs), a.Bandwidth)
	}
	return []byte(text + m.params() + "workload:\n  - {op: barrier}\n  - {op: allreduce, bytes: [8, 1KiB, 64KiB]}\n")
}

// home returns the key that places an adapter, if it is nearer to some of the cores than to others.
func (m *Machine) home(near model.Set) string {
	first := slices.IndexFunc(m.cores, func(c real.Core) bool { return near.Contains(c.CPU) })
	count := len(slices.DeleteFunc(m.cpuIDs(), func(cpu int) bool { return !near.Contains(cpu) }))
	switch domain := m.shape.CoresSharing(ladder.NUMA); {
	case first < 0 || count > m.shape.CoresPerSocket:
		return ""
	case count <= domain && m.shape.Has(ladder.NUMA):
		return fmt.Sprint(", numa: ", first/domain)
	}
	return fmt.Sprint(", socket: ", first/m.shape.CoresPerSocket)
}
