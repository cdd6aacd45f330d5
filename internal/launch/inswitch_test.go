package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
)

func TestTheSwitchesReduceRealData(t *testing.T) {
	t.Parallel()
	for _, on := range []string{"sim", "emu"} {
		for _, c := range [][2]string{
			{"kind: switch", "ranks_per_node: 1"},
			{"kind: fat-tree, down: [3, 2, 2]", "ranks_per_node: 3, map_by: node"},
			{"kind: dragonfly, groups: 3, switches_per_group: 2, nodes_per_switch: 2, routing: adaptive", "ranks_per_node: 2"},
			{"kind: torus, dims: [4, 3]", "ranks_per_node: 1, nodes: 7, allocation: scattered"},
		} {
			run := simulate(t, backend.Options{}, `
backend: %s
cluster: {nodes: 12, topology: {%s}}
job: {%s}
params: {coll.network.algorithm: in_switch}
workload:
- {op: barrier, algorithm: hierarchical, iterations: 3}
- {op: allreduce, algorithm: hierarchical, bytes: [8, 256], iterations: 3, sync: none}
- {op: allreduce, algorithm: hierarchical, bytes: 2000, segment: 256, reduce: max}
- {op: reduce, algorithm: hierarchical, bytes: 64, root: 5, iterations: 3, sync: none}`, on, c[0], c[1])
			for _, row := range run.Rows[1:] {
				if !row.Verified || len(run.Warnings) > 0 {
					t.Errorf("%s on %s: %+v; %v", c[0], on, row, run.Warnings)
				}
			}
		}
	}
}

func TestEachPassOfASwitchAddsItsLatency(t *testing.T) {
	t.Parallel()
	span := func(aggregation string) result.Time {
		return simulate(t, backend.Options{}, `
cluster: {nodes: 32, topology: {kind: fat-tree, down: [8, 4]}, switch: {aggregation: {%s}}}
job: {ranks_per_node: 1}
params: {coll.network.algorithm: in_switch}
workload: [{op: allreduce, algorithm: hierarchical}]`, aggregation).Rows[0].Span
	}
	// A leaf has 8 children and the spine 4, which take 3 and 2 passes in pairs.
	free := span("latency: 0")
	if wide, narrow := span("latency: 1us")-free, span("latency: 1us, radix: 2")-free; wide != 2*result.Microsecond || narrow != 5*result.Microsecond {
		t.Errorf("they add %v µs, and %v at radix 2", wide, narrow)
	}
}

func TestWhatTheSwitchesCannotServeFallsBackWithAWarning(t *testing.T) {
	t.Parallel()
	const text = `
cluster: {preset: %s, nodes: 4}
job: {ranks_per_node: 2}
params: {coll.network.algorithm: in_switch}
workload: [{algorithm: hierarchical, %s}]
%s`
	for why, given := range map[string][]any{
		"at most 256 bytes":      {"ib-hdr", "op: allreduce, bytes: 260", ""},
		"neither prod":           {"ib-hdr", "op: allreduce, reduce: prod", ""},
		"only barrier":           {"ib-hdr", "op: bcast", ""},
		"switches do not reduce": {"roce-100", "op: allreduce", ""},
		"a fault loses messages": {"ib-hdr", "op: allreduce", "faults: [{kind: packet_loss, rate: 0.01%}]"},
	} {
		run := mustRun(t, fmt.Sprintf(text, given...))
		if len(run.Rows) != 1 || !run.Rows[0].Verified || !strings.Contains(strings.Join(run.Warnings, "\n"), why) {
			t.Errorf("want %q; got %+v", why, run)
		}
	}
}
