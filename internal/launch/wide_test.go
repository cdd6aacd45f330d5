package launch_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
)

// bytesSent returns the bytes from each rank to each other.
func bytesSent(run *result.Run) map[[2]int]int64 {
	sent := map[[2]int]int64{}
	for _, f := range run.Traffic {
		sent[[2]int{int(f.Src), int(f.Dst)}] += f.Bytes
	}
	return sent
}

func TestLeadersSendWhatTheirGroupsHaveForEachOther(t *testing.T) {
	const ranks, block = 17, 24
	groups := map[int]int{0: 4, 4: 4, 8: 2, 10: 4, 14: 2, 16: 1} // by leader
	for op, rows := range map[string]func(ranks int) int{"alltoall": func(n int) int { return n }, "reduce_scatter": func(int) int { return 1 }} {
		want := map[[2]int]int64{}
		for leader, size := range groups {
			for rank := leader + 1; rank < leader+size; rank++ {
				want[[2]int{rank, leader}], want[[2]int{leader, rank}] = ranks*block, block
				if op == "alltoall" {
					want[[2]int{leader, rank}] *= ranks
				}
			}
			for other, theirs := range groups {
				if other != leader {
					want[[2]int{leader, other}] = int64(rows(size) * theirs * block)
				}
			}
		}
		run := simulate(t, backend.Options{Traffic: true}, `
cluster: {nodes: 3}
job: {ranks_per_node: [10, 6, 1]}
params: {coll.hierarchy: [group, network], coll.group_size: 4, coll.group.algorithm: linear, coll.network.algorithm: pairwise}
workload: [{op: %s, algorithm: hierarchical, bytes: %d, data: verify}]`, op, block)
		if got := bytesSent(run); !maps.Equal(got, want) || len(run.Warnings) > 0 {
			t.Errorf("%s sent\n%v, want\n%v, and warned %q", op, got, want, run.Warnings)
		}
	}
}

func TestBruckAmongUnequalLeadersIsReported(t *testing.T) {
	for perNode, warns := range map[string]bool{"3": false, "[3, 2, 3]": true} {
		run := simulate(t, backend.Options{}, `
cluster: {nodes: 3}
job: {ranks_per_node: %s, map_by: node}
params: {coll.network.algorithm: bruck}
workload: [{op: alltoall, algorithm: hierarchical, data: verify}]`, perNode)
		if got := strings.Contains(fmt.Sprint(run.Warnings), "so pairwise ran there: it needs groups of one size"); got != warns {
			t.Errorf("with %s ranks on the nodes: %q", perNode, run.Warnings)
		}
	}
}

const leaderForEachSlice = "coll.hierarchy: [node, network], coll.node.algorithm: rabenseifner, coll.node.rabenseifner_radix: [3, 2]"

func TestEachSliceHasItsOwnLeaders(t *testing.T) {
	const bytes = 8 * 6 * 4 * 5
	// The smallest node holds 6 slices, whose leaders halve each twice and double it again.
	for _, perNode := range []string{"6", "[12, 7, 6, 9]"} {
		run := simulate(t, backend.Options{Traffic: true}, `
cluster: {nodes: 4}
job: {ranks_per_node: %s}
params: {%s}
workload: [{op: allreduce, algorithm: hierarchical, bytes: %d, data: verify}]`, perNode, leaderForEachSlice, bytes)
		firsts := []int{6, 12, 18}
		if perNode != "6" {
			firsts = []int{12, 19, 25}
		}
		between := map[int]int64{}
		for pair, n := range bytesSent(run) {
			for _, first := range firsts {
				if pair[0] < first != (pair[1] < first) {
					between[pair[0]] += n
					break
				}
			}
		}
		if len(between) != 4*6 || len(run.Warnings) > 0 {
			t.Errorf("%s: %d ranks sent to other nodes, with the warnings %q", perNode, len(between), run.Warnings)
		}
		for rank, n := range between {
			if want := int64(2 * bytes / 6 * 3 / 4); n != want {
				t.Errorf("%s: rank %d sent %d bytes to other nodes, not %d", perNode, rank, n, want)
			}
		}
	}
}

func TestARankAloneOnItsNodeLeavesOneSlice(t *testing.T) {
	run := simulate(t, backend.Options{}, `
cluster: {nodes: 2}
job: {ranks_per_node: [6, 1]}
params: {%s}
workload: [{op: allreduce, algorithm: hierarchical, bytes: 1KiB, data: verify}]`, leaderForEachSlice)
	if !strings.Contains(fmt.Sprint(run.Warnings), "ran with one slice, as some rank is alone at the node level") {
		t.Errorf("the warnings are %q", run.Warnings)
	}
}

// The sizes go beside the flags, through a buffer, and by single copies.
func TestWideNodesAlgorithmsSendTheSameOnEveryBackend(t *testing.T) {
	const text = `
job: {ranks: 7}
params: {coll.hierarchy: [%s], coll.group_size: 4, coll.can_use_user_buffers: true, %s}
workload: [{op: %s, algorithm: hierarchical, radix: [3, 2], bytes: [8, 400, 20000], iterations: 3, warmup: 0, data: verify}]`
	for _, c := range [][]any{
		{"node", "coll.algorithm: rabenseifner", "allreduce"},
		{"group, node", "coll.group.algorithm: rabenseifner", "allreduce"},
		{"node", "coll.algorithm: exchange", "reduce_scatter"},
		{"node", "coll.algorithm: exchange", "allgather"},
		{"group, node", "", "reduce_scatter"},
		{"group, node", "", "alltoall"},
	} {
		o := backend.Options{Traffic: true}
		want := trafficOf(t, succeeds(t, onReal(t, text, c...), o))
		for _, name := range []string{"sim", "emu"} {
			if got := trafficOf(t, simulate(t, o, "backend: "+name+"\ncluster: {nodes: 1}"+text, c...)); got != want {
				t.Errorf("%v: %s sent\n%s\nand real\n%s", c, name, got, want)
			}
		}
	}
}

func TestAutoRunsNoLongPipelineOnAVastJob(t *testing.T) {
	t.Parallel()
	run := simulate(t, backend.Options{}, `
cluster: {preset: ib-edr, nodes: 32}
workload: [{op: allreduce, bytes: 512KiB}, {op: allreduce, bytes: 512KiB, algorithm: rabenseifner}]`)
	auto, flat := run.Rows[0], run.Rows[1]
	if auto.Span > flat.Span || auto.Messages > 2*flat.Messages {
		t.Errorf("auto takes %v and %d messages, and rabenseifner %v and %d", auto.Span, auto.Messages, flat.Span, flat.Messages)
	}
}
