package launch_test

import (
	"bytes"
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
)

// edges returns who sent to whom, as in "1>0 2>0".
func edges(run *result.Run, keep func(result.Flow) bool) string {
	slices.SortFunc(run.Traffic, func(a, b result.Flow) int { return cmp.Or(cmp.Compare(a.Src, b.Src), cmp.Compare(a.Dst, b.Dst)) })
	var list []string
	for _, f := range run.Traffic {
		if keep(f) {
			list = append(list, fmt.Sprintf("%d>%d", f.Src, f.Dst))
		}
	}
	return strings.Join(list, " ")
}

func TestFanInAndFanOutAreIndependentAtEveryLevel(t *testing.T) {
	const heapOf2, heapOf4 = "1>0 2>0 3>1 4>1 5>2", "0>1 0>2 0>3 0>4 1>5"
	for _, cluster := range []string{"{nodes: 1}\njob: {ranks: 6}", "{nodes: 6}\njob: {ranks_per_node: 1}"} {
		for op, params := range map[string]string{
			"barrier":   "coll.radix_fanin: 2, coll.radix_fanout: 4, coll.order_reduction_tree: 5, coll.radix_read_tree: 5",
			"allreduce": "coll.radix_fanin: 5, coll.radix_fanout: 5, coll.order_reduction_tree: 2, coll.radix_read_tree: 4",
		} {
			run := simulate(t, backend.Options{Traffic: true}, "cluster: %s\nparams: {%s}\nworkload: [{op: %s, algorithm: hierarchical}]", cluster, params, op)
			in := edges(run, func(f result.Flow) bool { return f.Src > f.Dst })
			out := edges(run, func(f result.Flow) bool { return f.Src < f.Dst })
			if in != heapOf2 || out != heapOf4 || run.Rows[0].Messages != 10 {
				t.Errorf("%s on %s goes up %s and down %s, in %d messages", op, cluster, in, out, run.Rows[0].Messages)
			}
		}
	}
}

func TestEveryCollectiveParameterHasAnEffect(t *testing.T) {
	t.Parallel()
	const small, large = "op: allreduce, iterations: 40, sync: none", "op: bcast, bytes: 100KiB"
	cases := map[string]struct{ value, step string }{
		"radix_fanin": {"3", small}, "radix_fanout": {"3", small}, "order_reduction_tree": {"3", small}, "radix_read_tree": {"3", small},
		"k_nomial_radix": {"2", "op: bcast"}, "scatter_kary_radix": {"2", "op: bcast, bytes: 256KiB"},
		"rabenseifner_radix": {"5", "op: allreduce, bytes: 256KiB"},
		"algorithm":          {"exchange", small}, "hierarchy": {"[node, network]", small}, "large_message": {"1KiB", large},
		"pipeline_depth": {"1", large + ", segment: 10KiB"}, "priority": {"10", small},
		"num_ctl_banks": {"1", large}, "num_buffs_per_bank": {"2", large}, "payload_groups": {"1", large},
		"min_frag_size": {"16KiB", large}, "max_frag_size": {"1KiB", large}, "use_pipeline": {"false", large}, "can_use_user_buffers": {"true", large},
		"num_to_probe": {"1000", small}, "n_poll_loops": {"1000", small},
	}
	// These act on sizes, groups, refusals and reports, and have tests of their own.
	elsewhere := []string{"p2p_priority", "n_groups_supported", "ctl_size_per_proc", "ctl_alignment", "verbose", "rules", "group_size"}
	span := func(params, step string) result.Time {
		return simulate(t, backend.Options{}, "cluster: {nodes: 5, node: {cores_per_socket: 5}}\nparams: {%s}\nworkload: [{%s, algorithm: hierarchical, data: none}]", params, step).Rows[0].Span
	}
	for _, decl := range coll.Params() {
		name := strings.TrimPrefix(decl.Describe().Key, "coll.")
		if c, ok := cases[name]; ok && span("coll."+name+": "+c.value, c.step) == span("", c.step) || !ok && !slices.Contains(elsewhere, name) {
			t.Errorf("coll.%s shows no effect", name)
		}
	}
	run := simulate(t, backend.Options{}, "cluster: {nodes: 2}\nparams: {coll.verbose: 1}\nworkload: [{op: bcast, algorithm: hierarchical}]")
	if want := "the socket level runs knomial bcast, radix [3], on shared memory"; !strings.Contains(strings.Join(run.Warnings, "\n"), want) {
		t.Errorf("verbose says %q", run.Warnings)
	}
}

func TestPipeliningAndSingleCopySaveTime(t *testing.T) {
	span := func(params string) result.Time {
		return simulate(t, backend.Options{}, "cluster: {nodes: 1}\nparams: {%s}\nworkload: [{op: bcast, bytes: 1MiB, algorithm: hierarchical, data: none}]", params).Rows[0].Span
	}
	if stepwise, pipelined, direct := span("coll.use_pipeline: false"), span(""), span("coll.can_use_user_buffers: true"); stepwise < pipelined*3/2 || pipelined <= direct {
		t.Errorf("%v µs a fragment at a time, %v pipelined, %v copied once", stepwise, pipelined, direct)
	}
}

func TestSizesAre64Bits(t *testing.T) {
	run := simulate(t, backend.Options{Traffic: true}, "cluster: {nodes: 2}\njob: {ranks_per_node: 2}\nworkload: [{op: bcast, bytes: 40GiB, algorithm: hierarchical, data: none}]")
	var received int64
	for _, f := range run.Traffic {
		if f.Dst == 3 {
			received += f.Bytes
		}
	}
	if wire := result.Time(80 * 40 << 30); received != 40<<30 || run.Rows[0].Span < wire {
		t.Errorf("rank 3 got %d bytes in %v µs", received, run.Rows[0].Span)
	}
}

func TestThreadsChangeNoByteOfANoisyRun(t *testing.T) {
	t.Parallel()
	output := func(threads, seed int, routing string) []byte {
		run := simulate(t, backend.Options{Threads: threads, PerRank: true}, `
seed: %d
cluster:
  nodes: 128
  topology: {kind: fat-tree, down: [8, 4, 4], up: [4, 4], routing: %s}
  noise: {jitter: 10%%, skew: 1us, interrupts: {every: 20us, duration: 1us}}
job: {ranks_per_node: 8, map_by: socket}
workload:
- {op: allreduce, algorithm: recursive_doubling, iterations: 2, data: verify}
- {op: bcast, bytes: 20KiB, root: 77, algorithm: hierarchical, data: none}`, seed, routing)
		var text bytes.Buffer
		run.Seed = 0
		if err := run.WriteJSON(&text); err != nil {
			t.Fatal(err)
		}
		return text.Bytes()
	}
	for _, routing := range []string{"static", "adaptive"} {
		if one := output(1, 1, routing); !bytes.Equal(one, output(2, 1, routing)) {
			t.Errorf("%s routing: two threads give another result", routing)
		} else if routing == "static" && bytes.Equal(one, output(1, 2, routing)) {
			t.Error("another seed gives the same result")
		}
	}
}

func TestNoMessageAllocates(t *testing.T) {
	allocations := func(step string, iterations int) (count uint64, messages int64) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		run := simulate(t, backend.Options{}, "cluster: {nodes: 4, node: {cores_per_socket: 2}}\nworkload: [{%s, iterations: %d}]", step, iterations)
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs, run.Rows[0].Messages * int64(iterations)
	}
	for _, step := range []string{
		"op: allreduce, algorithm: recursive_doubling, data: verify",
		"op: allreduce, algorithm: hierarchical, data: verify",
		"op: reduce, algorithm: hierarchical, bytes: 20KiB, segment: 10KiB, data: none",
		"op: allgather, algorithm: hierarchical, data: none",
		"op: bcast, algorithm: binomial, bytes: 1MiB, data: none",
	} {
		few, early := allocations(step, 100)
		many, late := allocations(step, 500)
		if extra := int64(many) - int64(few); extra > (late-early)/100 {
			t.Errorf("%s: %d allocations for %d more messages", step, extra, late-early)
		}
	}
}

// A second port, though unused, makes every packet take all its events.
func TestSoloNodesChangeNoByte(t *testing.T) {
	t.Parallel()
	output := func(ports string) string {
		run := simulate(t, backend.Options{PerRank: true}, `
cluster:
  nodes: 24
  node: {adapters: [{name: mlx5_0, ports: [%s]}]}
  topology: {kind: fat-tree, down: [4, 3, 2], up: [2, 1]}
  noise: {jitter: 20%%, skew: 3us}
job: {ranks_per_node: 1}
workload:
- {op: alltoall, algorithm: linear, bytes: [8, 4KiB, 6000, 20000], iterations: 2, sync: none}
- {op: allreduce, algorithm: rabenseifner, bytes: [256, 40KiB], iterations: 3}
- {op: gather, algorithm: knomial, bytes: 3000, segment: 5000, iterations: 3, sync: none}
- {op: bcast, algorithm: binary_tree, bytes: 50000, segment: 9000, iterations: 3, sync: none}`, ports)
		var text strings.Builder
		if err := run.WriteJSON(&text); err != nil {
			t.Fatal(err)
		}
		return text.String()
	}
	if solo, plain := output("{}"), output("{}, {}"); solo != plain {
		t.Errorf("one port gives\n%s\nand two give\n%s", solo, plain)
	}
}
