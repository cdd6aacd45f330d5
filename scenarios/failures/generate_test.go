package failures_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// trial is a random scenario as it is drawn. Queues, windows and limits are often tiny, so
// that small runs reach the corners.
type trial struct {
	*rand.Rand

	seed    uint64
	catalog *coll.Settings
	text    *strings.Builder // that is being written
	// healthy ends with the parameters. Queues has more of them, which sim does not model.
	healthy, queues strings.Builder
	faults          []drawnFault

	nodes, ranks, rails int
	omniPath, neighbors bool
}

func pick[T any](t *trial, among ...T) T { return among[t.IntN(len(among))] }

func (t *trial) between(least, most int) int { return least + t.IntN(most-least+1) }

func (t *trial) oneIn(n int) bool { return t.IntN(n) == 0 }

func (t *trial) printf(format string, args ...any) { fmt.Fprintf(t.text, format+"\n", args...) }

// sometimes writes a key, one time in n.
func (t *trial) sometimes(n int, key string, values ...any) {
	if t.oneIn(n) {
		t.printf("  %s: %v", key, pick(t, values...))
	}
}

// generate draws all of a seed's trial but its faults.
func generate(seed uint64, catalog *coll.Settings) *trial {
	t := &trial{Rand: rand.New(rand.NewPCG(seed, 0)), seed: seed, catalog: catalog}
	t.text = &t.healthy
	t.printf("shuffle: %t", !t.oneIn(4))
	switch size := t.IntN(100); {
	case size < 92:
		t.nodes = pick(t, 1, 2, 2, 2, 3, 3, 4, 5, 6)
	case size < 99:
		t.nodes = t.between(7, 20)
	default:
		t.nodes = pick(t, t.between(21, 63), 64)
	}
	neighbors := 0
	if t.nodes > 1 && t.nodes < 62 && t.oneIn(12) {
		neighbors, t.neighbors = t.between(2, 3), true
	}
	t.cluster(t.nodes + neighbors)
	t.job()
	if neighbors > 0 {
		t.neighbor(neighbors)
	}
	t.printf("workload:")
	for range t.between(1, 3) {
		t.step()
	}
	t.params()
	t.text = &t.queues
	t.queueParams()
	return t
}

func (t *trial) cluster(nodes int) {
	preset := pick(t, "ib-fdr", "ib-edr", "ib-hdr", "ib-ndr", "roce-100", "opa-100")
	t.omniPath, t.rails = preset == "opa-100", 1
	t.printf("cluster:\n  preset: %s\n  nodes: %d", preset, nodes)
	node := pick(t, "cores_per_socket: 3", "cores_per_socket: 4, cores_per_cache: 2", "cores_per_socket: 4, numa_per_socket: 2, cores_per_cache: 1")
	if !t.omniPath && t.oneIn(3) {
		t.rails = pick(t, 2, 2, 3)
		node += ", adapters: [{name: mlx5_0}, {name: mlx5_1}" + strings.Repeat(", {name: mlx5_2}", t.rails-2) + "]"
	}
	t.printf("  node: {sockets: 2, single_copy: %t, %s}", !t.oneIn(4), node)
	t.printf("  topology: {%s}", t.topology(nodes))
	t.sometimes(3, "switch", "{buffer: 16KiB}", "{buffer: 24KiB}")
	t.sometimes(2, "noise", "{jitter: 30%}", "{skew: 20us}", "{jitter: 5%, skew: 2us, interrupts: {every: 30us, duration: 10us}}")
}

// topology returns a shape with room for so many nodes.
func (t *trial) topology(nodes int) (shape string) {
	each := func(switches int) int { return (nodes + switches - 1) / switches }
	scale := 1 + nodes/24
	switch t.IntN(7) {
	case 0:
		return "kind: switch"
	case 1:
		leaves := t.between(2, 4*scale)
		shape = fmt.Sprintf("kind: fat-tree, down: [%d, %d], up: [%d]", each(leaves), leaves, t.between(1, 2*scale))
	case 2:
		shape = fmt.Sprintf("kind: fat-tree, down: [%d, %d, 2], up: [2, %d]", each(4*scale), 2*scale, t.between(1, 2))
	case 3:
		dims := []int{t.between(2, 2+scale), t.between(2, 2+scale)}
		shape = fmt.Sprintf("kind: torus, dims: [%d, %d], nodes_per_switch: %d", dims[0], dims[1], each(dims[0]*dims[1]))
	case 4:
		shape = fmt.Sprintf("kind: dragonfly, groups: %d, switches_per_group: 2, nodes_per_switch: %d", 2+scale, each(4+2*scale))
	case 5:
		shape = fmt.Sprintf("kind: dragonfly-plus, groups: %d, leaves_per_group: 2, spines_per_group: 2, nodes_per_switch: %d", 2+scale, each(4+2*scale))
	default:
		shape = t.graph(nodes, t.between(2, 4*scale))
	}
	if t.oneIn(3) {
		shape += ", routing: adaptive"
	}
	return shape
}

// graph returns a random tree of switches with some more cables, and the hosts on any of them.
func (t *trial) graph(nodes, switches int) string {
	used := make([]int, switches)
	plug := func(into int) string {
		used[into]++
		return fmt.Sprintf("s%d:%d", into, used[into])
	}
	var cables, hosts []string
	for i := 1; i < switches; i++ {
		for range t.between(1, 2) {
			cables = append(cables, fmt.Sprintf("%q", plug(i)+" "+plug(t.IntN(i))))
		}
	}
	for i := range nodes {
		hosts = append(hosts, fmt.Sprintf("{name: node%d, ports: [%q]}", i, plug(t.IntN(switches))))
	}
	return fmt.Sprintf("kind: graph, switches: [\"s[0-%d]\"], cables: [%s], hosts: [%s]", switches-1, strings.Join(cables, ", "), strings.Join(hosts, ", "))
}

func (t *trial) job() {
	slots := make([]string, t.nodes)
	for i := range slots {
		n := pick(t, 1, 1, 1, 1, 2, 2, 3, 4)
		switch {
		case t.nodes == 1:
			n = t.between(2, 6)
		case t.nodes > 6:
			n = pick(t, 1, 1, 1, 2)
		}
		t.ranks, slots[i] = t.ranks+n, fmt.Sprint(n)
	}
	t.printf("job:\n  ranks_per_node: [%s]\n  map_by: %s", strings.Join(slots, ", "), pick(t, "core", "cache", "socket", "node"))
	t.sometimes(10, "containers", "[{ranks: 0, ipc_ns: private}]")
}

// neighbor has the cluster's last nodes, so faults on the job's own can reach it only through the switches.
func (t *trial) neighbor(nodes int) {
	t.printf("neighbors:\n- {hosts: \"node[%d-%d]\", ranks_per_node: 1, workload: [{op: %s, bytes: 96KiB}]}",
		t.nodes, t.nodes+nodes-1, pick(t, "gather, algorithm: knomial, radix: 3", "alltoall, algorithm: linear"))
}

func (t *trial) params() {
	t.printf("params:\n  verbs.num_hcas: %d", t.rails)
	if t.neighbors { // whose every message is simulated while the job waits
		t.sometimes(1, "verbs.timeout", 1, 3)
	} else {
		t.sometimes(2, "verbs.timeout", 1, 4, 8)
	}
	t.sometimes(6, "verbs.retry_count", 1, 3)
	t.sometimes(2, "verbs.credits", 2, 3, 8)
	t.sometimes(3, "verbs.eager_limit", 0, 64, 1024)
	t.sometimes(3, "shm.eager_limit", 0, 64, 1024)
	t.sometimes(3, "psm2.eager_limit", 64, 4096)
	t.sometimes(2, "coll.num_ctl_banks", 1, 2)
	t.sometimes(2, "coll.num_buffs_per_bank", 1, 2, 4)
	t.sometimes(3, "coll.radix_fanin", 3, 4)
	t.sometimes(3, "coll.radix_fanout", 3, 5)
	t.sometimes(4, "coll.can_use_user_buffers", true)
	t.sometimes(4, "coll.large_message", 1024)
	t.sometimes(3, "coll.hierarchy", "[cache, numa, socket, node, network]", `["group:2", node, switch, network]`, "[node, network]")
	for _, level := range []string{"socket", "node", "network"} {
		if names := t.catalog.LevelAlgorithms(pick(t, schedule.Ops()...)); len(names) > 0 && t.oneIn(5) {
			if name := pick(t, names...); name != coll.InSwitch || level == "network" {
				t.printf("  coll.%s.algorithm: %s", level, name)
			}
		}
	}
}

func (t *trial) queueParams() {
	t.printf("  verbs.srq_size: %d", pick(t, 2, 16, 32))
	t.sometimes(4, "verbs.use_srq", false)
	t.sometimes(4, "verbs.max_send_wqe", 1, 2, 8)
	t.sometimes(6, "verbs.max_cq_size", 1024, 4096)
	if !t.neighbors {
		t.sometimes(4, "verbs.on_demand_threshold", 0)
	}
	t.sometimes(8, "verbs.use_blocking", true)
}

func (t *trial) step() {
	sizes := []int{0, 1, 8, 100, 1000, 4096, 9000, 20001, 70000}
	if t.ranks > 4 && !t.oneIn(t.ranks) {
		sizes = sizes[:7]
	}
	iterations := t.between(1, max(1, min(6, 24/t.ranks)))
	switch t.IntN(6 + len(schedule.Ops())) {
	case 0:
		t.printf("- op: program\n  name: ordered")
	case 1:
		t.printf("- op: bandwidth\n  window: %d\n  bidirectional: %t\n  pairs: [[0, %d]]", t.between(1, 12), t.oneIn(3), t.between(1, t.ranks-1))
	case 2:
		t.printf("- op: pingpong\n  pairs: [[0, %d]]", t.between(1, t.ranks-1))
	default:
		op := pick(t, append(schedule.Ops(), schedule.Bcast, schedule.Allreduce, schedule.Allreduce)...)
		t.collective(op)
		switch {
		case op == schedule.Barrier:
			sizes = sizes[:1]
		case op.Blockwise() && t.ranks > 8 && !t.oneIn(t.ranks):
			sizes = sizes[:5]
		}
	}
	t.printf("  bytes: %d\n  iterations: %d\n  data: verify", pick(t, sizes...), iterations)
}

func (t *trial) collective(op schedule.Op) {
	t.printf("- op: %v", op)
	switch a := pick(t, t.catalog.Algorithms(op)...); {
	case t.oneIn(8):
		t.printf("  algorithm: %s", pick(t, "auto", "ompi-4.1"))
	case coll.HasHierarchy(op) && t.oneIn(3):
		t.printf("  algorithm: hierarchical")
	default:
		t.printf("  algorithm: %s", a.Name)
		if a.Radix != schedule.NoRadix || a.WithRadix != nil {
			t.sometimes(2, "radix", 2, 3, 4, 7)
		}
	}
	t.sometimes(2, "sync", "none", "none", "barrier")
	if op.Rooted() {
		t.printf("  root: %d", t.IntN(t.ranks))
	}
	if op == schedule.Bcast || op == schedule.Reduce || op == schedule.Allreduce {
		t.sometimes(6, "segment", 2048, 8192)
	}
}
