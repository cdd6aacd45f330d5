package launch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

func runOf(t *testing.T, format string, args ...any) *result.Run {
	t.Helper()
	s, err := scenario.Read(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	run := Run(t.Context(), s, backend.Options{})
	if len(run.Rows) == 0 {
		t.Fatalf("no rows: %+v", run)
	}
	return run
}

func rowsOf(t *testing.T, format string, args ...any) []result.Row {
	t.Helper()
	return runOf(t, format, args...).Rows
}

func longestTimes(t *testing.T, format string, args ...any) (times []result.Time) {
	t.Helper()
	for _, row := range rowsOf(t, format, args...) {
		times = append(times, row.Max)
	}
	return times
}

func TestEachDistanceHasItsOwnCosts(t *testing.T) {
	const source = `
backend: %s
cluster:
  node: {cores_per_socket: 8, numa_per_socket: 2, cores_per_cache: 2}
  costs: {cache: {latency: 1ms}, numa: {latency: 2ms}, socket: {latency: 3ms}, cross: {latency: 4ms}}
job: {map_by: %s}
workload: [{op: pingpong, pairs: [[0, 1]], iterations: 2}]`
	for _, name := range []string{"sim", "emu"} {
		for i, mapBy := range []string{"core", "cache", "numa", "socket"} {
			if got := longestTimes(t, source, name, mapBy)[0]; int(got/1e9) != i+1 {
				t.Errorf("%s: neighbours mapped by %s are %v apart, want %d ms", name, mapBy, got, i+1)
			}
		}
	}
}

func TestALevelThatTheMachineLacksChangesNothing(t *testing.T) {
	const source = `
cluster: {nodes: 2, node: {cores_per_socket: 6, %s}}
params: {coll.hierarchy: [%s socket, node, network], coll.socket.radix_fanin: 3}
workload: [{op: allreduce, algorithm: hierarchical, bytes: [8, 16KiB], iterations: 3}]`
	plain := fmt.Sprint(longestTimes(t, source, "", ""))
	if got := fmt.Sprint(longestTimes(t, source, "numa_per_socket: 1, cores_per_cache: 6", "cache, numa,")); got != plain {
		t.Errorf("got %s, want %s", got, plain)
	}
}

func TestAnUnevenShapeIsRefusedWithItsMend(t *testing.T) {
	for cluster, want := range map[string]string{
		"{node: {numa_per_socket: 3}}":                                                          "use one of 1, 2, 4, 8, 16,",
		"{cpu: epyc, node: {cores_per_socket: 24}}":                                             "with the default of cluster.cpu, caches of 8 cores",
		"{cpu: epyc, node: {cores_per_cache: 5}}":                                               "cores_per_cache: caches of 5 cores",
		"{node: {CPU: epyc}}":                                                                   "name it in cluster.cpu",
		"{nodes: 2, overrides: [{nodes: 1, cpu: epyc}]}":                                        "name it in cluster.cpu",
		"{node: {numa_per_socket: 32}}":                                                         "cannot share the 16 cores",
		"{node: {cores_per_cache: 32}}":                                                         "larger than a socket",
		"{node: {cores_per_cache: 6}}":                                                          "do not divide a socket of 16",
		"{node: {cores_per_socket: 24, numa_per_socket: 2, cores_per_cache: 8}}":                "straddle NUMA domains of 12",
		"{node: {numa_per_socket: 2, adapters: [{numa: 4}]}}":                                   "domains are 0 to 3",
		"{node: {numa_per_socket: 2, adapters: [{numa: 1, socket: 1}]}}":                        "domain 1 is on socket 0",
		"{nodes: 2, node: {cores_per_cache: 8}, overrides: [{nodes: 1, cores_per_socket: 12}]}": "do not divide a socket of 12",
	} {
		if _, err := scenario.Read("cluster: " + cluster); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", cluster, err, want)
		}
	}
}

func TestTheCPUGivesShapeAndCosts(t *testing.T) {
	for cluster, want := range map[string]string{
		"{}":                               "xeon 2x16 48ns",
		"{cpu: EPYC}":                      "epyc 2x64 132ns",
		"{cpu: grace, node: {sockets: 1}}": "grace 1x72 125ns",
		"{node: {cores_per_cache: 4}}":     "epyc 2x16 132ns",
		"{cpu: xeon, node: {cores_per_cache: 4}}":                    "xeon 2x16 48ns",
		"{node: {numa_per_socket: 2, cores_per_cache: 8}}":           "xeon 2x16 48ns",
		"{node: {cores_per_cache: 4}, costs: {socket: {line: 7ns}}}": "epyc 2x16 7ns",
	} {
		s, err := scenario.Read("cluster: " + cluster + "\nworkload: [{op: barrier}]")
		if err != nil {
			t.Fatal(err)
		}
		c := &s.Cluster
		if got := fmt.Sprintf("%s %dx%d %dns", c.CPU, c.Node.Sockets, c.Node.CoresPerSocket, c.Costs.Socket.Line/1000); got != want {
			t.Errorf("%s: got %s, want %s", cluster, got, want)
		}
	}
}

// On two Xeons, the first reader on the second socket makes a flat bcast three to four times slower.
func TestAFlatBcastJumpsAtTheSecondSocket(t *testing.T) {
	mean := func(ranks int) float64 {
		return float64(rowsOf(t, `
cluster: {node: {cores_per_socket: 12}}
job: {ranks: %d}
params: {coll.hierarchy: [node, network]}
workload: [{op: bcast, algorithm: hierarchical, radix: 24, bytes: 8}]`, ranks)[0].Avg)
	}
	if within, jump, beyond := mean(12)/mean(6), mean(13)/mean(12), mean(24)/mean(13); within > 1.15 || jump < 3 || jump > 5.5 || beyond > 1 {
		t.Errorf("from 6 to 12, 13 and 24 ranks the mean grows %.2f, %.2f and %.2f times", within, jump, beyond)
	}
}

func TestEveryLevelOfTheLadderHasSharedBuffers(t *testing.T) {
	const source = `
cluster: {node: {cores_per_socket: 8, numa_per_socket: 2, cores_per_cache: 2}}
params: {coll.hierarchy: [cache, numa, socket, node], %s}
workload: [{op: allreduce, algorithm: hierarchical, bytes: 16KiB}]`
	plain, ample, scant := runOf(t, source, ""), runOf(t, source, "coll.payload_groups: 9"), runOf(t, source, "coll.payload_groups: 2")
	if len(plain.Warnings) > 0 || plain.Rows[0].Span != ample.Rows[0].Span {
		t.Errorf("%v µs by default and %v with buffers to spare; warnings: %q", plain.Rows[0].Span, ample.Rows[0].Span, plain.Warnings)
	}
	if !strings.Contains(fmt.Sprint(scant.Warnings), "went as messages at the socket level") {
		t.Errorf("with buffers for two levels, the warnings are %q", scant.Warnings)
	}
}

func TestASettingOfTheLadderHasAnEffectOrAWarning(t *testing.T) {
	const source = `
cluster: {node: {cores_per_socket: 8, %s}, costs: {%s}}
params: {%s}
workload: [{op: allreduce, algorithm: hierarchical, bytes: 16KiB}]`
	const caches, byCache, sliced = "cores_per_cache: 4", "coll.hierarchy: [cache, socket, node], coll.cache.radix_fanin: 3", "coll.socket.rabenseifner_radix: 4"
	for _, c := range []struct{ node, costs, params, want string }{
		{caches, "", byCache, ""},
		{"", "", byCache, "coll.cache.radix_fanin has no effect, as the cache level joins no ranks"},
		{"", "", "coll.hierarchy: [cache, node], coll.cache.radix_fanin: 3", ""},
		{caches, "", "coll.hierarchy: [numa, socket, node], coll.numa.algorithm: knomial", "the numa level joins no ranks"},
		{caches, "", "coll.hierarchy: [socket, cache, node]", "cache in coll.hierarchy has no effect after socket"},
		{"", "", "coll.hierarchy: [node, socket]", "socket in coll.hierarchy has no effect after node"},
		{"", "", sliced, "set coll.socket.algorithm to rabenseifner"},
		{"", "", sliced + ", coll.socket.algorithm: Rabenseifner", ""},
		{"", "mapped: true", "", "set coll.can_use_user_buffers"},
		{"", "mapped: true", "coll.can_use_user_buffers: true", ""},
	} {
		got := strings.Join(runOf(t, source, c.node, c.costs, c.params).Warnings, "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: the warnings are %q", c, got)
		}
	}
}

func TestASpaceInAGrouperIsRefusedWithItsMend(t *testing.T) {
	s, err := scenario.Read("cluster: {}\nparams: {coll.hierarchy: [group: 4, node]}\nworkload: [{op: barrier}]")
	if err == nil {
		err = Check(s, backend.Options{})
	}
	if err == nil || !strings.Contains(err.Error(), "no space after its colon") {
		t.Errorf("got %v", err)
	}
}
