package failures_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// trial is a random scenario as it is drawn.
type trial struct {
	*rand.Rand

	text                   strings.Builder
	nodes, ranks, adapters int
	switches               []string
	otherUplink            int // of the first switch, besides its port 3
	omniPath               bool
}

func pick[T any](t *trial, among ...T) T { return among[t.IntN(len(among))] }

func (t *trial) between(least, most int) int { return least + t.IntN(most-least+1) }

func (t *trial) oneIn(n int) bool { return t.IntN(n) == 0 }

func (t *trial) printf(format string, args ...any) { fmt.Fprintf(&t.text, format+"\n", args...) }

// sometimes writes a key, one time in n.
func (t *trial) sometimes(n int, key string, values ...any) {
	if t.oneIn(n) {
		t.printf("  %s: %v", key, pick(t, values...))
	}
}

// generate returns the scenario of a seed. Queues, windows and limits are often tiny, so
// that small runs reach the corners.
func generate(seed uint64) string {
	t := &trial{Rand: rand.New(rand.NewPCG(seed, 0))}
	t.printf("backend: emu\nseed: %d\nshuffle: %t", seed, !t.oneIn(4))
	t.cluster()
	t.job()
	t.params()
	t.printf("workload:")
	for range t.between(1, 3) {
		t.step()
	}
	t.printf("faults:")
	for range pick(t, 0, 1, 1, 1, 2, 2, 3) {
		t.fault()
	}
	return t.text.String()
}

func (t *trial) cluster() {
	preset := pick(t, "ib-fdr", "ib-edr", "ib-hdr", "ib-ndr", "roce-100", "opa-100")
	t.nodes, t.omniPath, t.adapters = t.between(1, 6), preset == "opa-100", 1
	t.printf("cluster:\n  preset: %s\n  nodes: %d", preset, t.nodes)
	adapters := ""
	if !t.omniPath && t.oneIn(4) {
		t.adapters, adapters = 2, ", adapters: [{name: mlx5_0}, {name: mlx5_1}]"
	}
	t.printf("  node: {sockets: 2, cores_per_socket: 3, single_copy: %t%s}", !t.oneIn(4), adapters)
	shape := "kind: switch"
	t.switches, t.otherUplink = []string{"switch0"}, 2
	switch t.IntN(5) {
	case 0, 1:
		shape, t.switches = "kind: fat-tree, down: [2, 3], up: [2]", []string{"leaf0", "leaf1", "spine0", "spine1"}
		t.otherUplink = 4
	case 2:
		shape, t.switches = "kind: torus, dims: [3, 2]", []string{"switch-0-0", "switch-1-0", "switch-2-1"}
	case 3:
		shape, t.switches = "kind: dragonfly, groups: 3, switches_per_group: 2", []string{"group0-switch0", "group0-switch1", "group1-switch0"}
	}
	if len(t.switches) > 1 && t.oneIn(3) {
		shape += ", routing: adaptive"
	}
	t.printf("  topology: {%s}", shape)
	t.sometimes(2, "noise", "{jitter: 30%}", "{skew: 20us}", "{jitter: 5%, skew: 2us, interrupts: {every: 30us, duration: 10us}}")
}

func (t *trial) job() {
	slots := make([]string, t.nodes)
	for i := range slots {
		n := pick(t, 1, 1, 2, 2, 3, 4)
		if t.nodes == 1 {
			n = t.between(2, 6)
		}
		t.ranks, slots[i] = t.ranks+n, fmt.Sprint(n)
	}
	t.printf("job:\n  ranks_per_node: [%s]\n  map_by: %s", strings.Join(slots, ", "), pick(t, "core", "socket", "node"))
	t.sometimes(10, "containers", "[{ranks: 0, ipc_ns: private}]")
}

func (t *trial) params() {
	t.printf("params:\n  verbs.srq_size: %d", pick(t, 2, 16, 32))
	if t.adapters > 1 {
		t.printf("  verbs.num_hcas: 2")
	}
	t.sometimes(2, "verbs.timeout", 1, 4, 8)
	t.sometimes(6, "verbs.retry_count", 1, 3)
	t.sometimes(2, "verbs.credits", 2, 3, 8)
	t.sometimes(3, "verbs.eager_limit", 0, 64, 1024)
	t.sometimes(4, "verbs.use_srq", false)
	t.sometimes(4, "verbs.max_send_wqe", 1, 2, 8)
	t.sometimes(6, "verbs.max_cq_size", 256, 1024)
	t.sometimes(4, "verbs.on_demand_threshold", 0)
	t.sometimes(8, "verbs.use_blocking", true)
	t.sometimes(3, "shm.eager_limit", 0, 64, 1024)
	t.sometimes(3, "psm2.eager_limit", 64, 4096)
	t.sometimes(2, "coll.num_ctl_banks", 1, 2)
	t.sometimes(2, "coll.num_buffs_per_bank", 1, 2, 4)
	t.sometimes(3, "coll.radix_fanin", 3, 4)
	t.sometimes(3, "coll.radix_fanout", 3, 5)
	t.sometimes(4, "coll.can_use_user_buffers", true)
	t.sometimes(4, "coll.large_message", 1024)
}

func (t *trial) step() {
	op := pick(t, "barrier", "bcast", "bcast", "reduce", "allreduce", "allreduce", "allgather", "alltoall", "gather", "scatter",
		"reduce_scatter", "pingpong", "bandwidth", "program")
	t.printf("- op: %s\n  iterations: %d", op, t.between(1, 6))
	if op != "barrier" {
		t.printf("  bytes: %d", pick(t, 0, 1, 8, 100, 1000, 4096, 9000, 20001, 70000))
	}
	switch op {
	case "program":
		t.printf("  name: ordered")
	case "bandwidth":
		t.printf("  window: %d", t.between(1, 12))
		fallthrough
	case "pingpong":
		t.printf("  pairs: [[0, %d]]", t.between(1, t.ranks-1))
	default:
		t.collective(op)
	}
}

func (t *trial) collective(op string) {
	algorithm := pick(t, strings.Fields("auto "+map[string]string{
		"barrier":        "hierarchical hierarchical linear double_ring recursive_doubling bruck tree kary knomial dissemination exchange",
		"bcast":          "hierarchical hierarchical hierarchical linear chain pipeline binary_tree split_binary_tree binomial knomial kary scatter_allgather scatter_allgather_ring",
		"reduce":         "hierarchical hierarchical linear chain pipeline binary_tree binomial in_order_binary rabenseifner kary knomial",
		"allreduce":      "hierarchical hierarchical linear recursive_doubling ring rabenseifner kary knomial exchange",
		"allgather":      "hierarchical bruck recursive_doubling ring neighbor exchange",
		"alltoall":       "linear pairwise bruck",
		"gather":         "hierarchical linear binomial knomial",
		"scatter":        "hierarchical linear binomial knomial",
		"reduce_scatter": "recursive_halving ring",
	}[op])...)
	t.printf("  algorithm: %s", algorithm)
	t.sometimes(2, "sync", "none")
	if algorithm == "kary" || algorithm == "knomial" || algorithm == "exchange" || algorithm == "dissemination" {
		t.sometimes(1, "radix", 2, 3, 4, 7)
	}
	if op == "bcast" || op == "reduce" || op == "gather" || op == "scatter" {
		t.printf("  root: %d", t.IntN(t.ranks))
	}
	if algorithm == "pipeline" || algorithm == "chain" || algorithm == "binary_tree" {
		t.sometimes(2, "segment", 2048, 8192)
	}
}

func (t *trial) fault() {
	kind := pick(t, "link_down", "link_down", "port_down", "switch_down", "link_degraded", "packet_loss", "packet_loss", "background_traffic", "kill", "slow")
	t.printf("- kind: %s", kind)
	switch onRanks := kind == "kill" || kind == "slow"; {
	case onRanks && !t.oneIn(4):
		t.printf("  rank: %d", t.IntN(t.ranks))
	case kind == "switch_down":
		t.printf("  switch: %s", pick(t, t.switches...))
	case !onRanks && len(t.switches) > 1 && t.oneIn(2):
		t.printf("  link: %s:%d", t.switches[0], pick(t, 3, t.otherUplink))
	default:
		t.printf("  node: %d", t.IntN(t.nodes))
		if !onRanks && t.adapters > 1 {
			t.sometimes(2, "adapter", "mlx5_0", "mlx5_1")
		}
	}
	if t.oneIn(2) {
		t.printf("  after: {sends: %d}", t.IntN(t.between(1, 8)))
	} else {
		t.printf("  at: %dns", t.IntN(pick(t, 1000, 5000, 30000)))
	}
	if kind != "kill" && !t.oneIn(3) {
		t.printf("  for: %s", pick(t, "200ns", "3us", "50us", "2ms", "1s"))
	}
	switch kind {
	case "link_down", "port_down", "switch_down":
		t.sometimes(2, "reroute_after", "0us", "2us", "100us")
	case "link_degraded":
		t.sometimes(1, "bandwidth", "1Gb/s", "25Gb/s")
	case "packet_loss":
		t.sometimes(1, "rate", "0.5%", "5%", "20%")
	case "background_traffic":
		t.sometimes(1, "load", "30%", "95%")
	case "slow":
		t.sometimes(1, "factor", 1.5, 40)
	}
}
