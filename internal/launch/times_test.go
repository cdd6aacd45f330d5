package launch_test

import (
	"math"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

func rowOf(t tester, format string, args ...any) result.Row {
	t.Helper()
	return simulate(t, backend.Options{}, format, args...).Rows[0]
}

// within reports whether a time departs from another by at most a share of it.
func within(got, want result.Time, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}

func TestOnlyANamedBarrierTimesItsExitSkew(t *testing.T) {
	t.Parallel()
	const text = "cluster: {nodes: 256}\njob: {ranks_per_node: 1}\nworkload: [{op: allreduce, algorithm: recursive_doubling, bytes: 8, iterations: %d%s}]"
	once := rowOf(t, text, 1, "")
	for _, iterations := range []int{2, 10} {
		if row := rowOf(t, text, iterations, ""); row.Span != once.Span || row.Avg != once.Avg {
			t.Errorf("%d iterations take %v µs each, and one takes %v", iterations, row.Span, once.Span)
		}
	}
	if skewed := rowOf(t, text, 10, ", sync: barrier"); skewed.Span < once.Span*3/2 {
		t.Errorf("after a tree barrier an iteration takes %v µs, and when aligned %v", skewed.Span, once.Span)
	}
}

func TestAParentTakesItsChildrenAsTheyArrive(t *testing.T) {
	t.Parallel()
	span := func(radix int) result.Time {
		return rowOf(t, `
cluster: {preset: ib-hdr, nodes: 1, node: {sockets: 1, cores_per_socket: 64}}
params: {coll.radix_fanout: 16, coll.radix_fanin: %d}
workload: [{op: barrier, algorithm: hierarchical}]`, radix).Span
	}
	if !within(span(7), span(8), 0.03) {
		t.Errorf("radix 7 takes %v µs, and radix 8 %v", span(7), span(8))
	}
	// The root and its first child read 31 flags each side by side, where a lone root reads 63. That adds one hop:
	// the child's store, its latency, and the root's read.
	const gap, hop = 24_000, 48_000 + 41_000 + 48_000
	if saved := span(63) - span(32); saved < 31*gap-hop {
		t.Errorf("radix 32 saves only %v µs on a flat fan-in", saved)
	}
}

// On 10 ranks with radix 8, only rank 1 has a child. The root has seven others to fold meanwhile.
func TestALargeFanInStartsWithItsShallowestChild(t *testing.T) {
	t.Parallel()
	const text = "cluster: {nodes: %d}\njob: {ranks_per_node: 1}\nworkload: [{op: reduce, algorithm: kary, radix: 8, bytes: 1MiB, data: none}]"
	if flat, deeper := rowOf(t, text, 9).Span, rowOf(t, text, 10).Span; !within(deeper, flat, 0.02) {
		t.Errorf("one grandchild takes the reduce from %v to %v µs", flat, deeper)
	}
}

// Payloads leave sim no lap to skip, and emu has none.
func TestNoSkippedLapLosesOrMultipliesADisturbance(t *testing.T) {
	t.Parallel()
	for _, disturbance := range []string{
		"cluster: {nodes: 1}\nfaults: [{kind: slow, rank: 1, factor: 10, at: 320us}]",
		"cluster: {nodes: 1}\nfaults: [{kind: slow, rank: 1, factor: 10, at: 0us, for: 250us}]",
		"cluster: {nodes: 2, noise: {interrupts: {every: 1ms, duration: 100us}}}",
		"cluster: {nodes: 2, noise: {jitter: 0.5}}",
	} {
		const text = "%s\njob: {ranks_per_node: 4}\nworkload: [{op: bcast, algorithm: hierarchical, bytes: 3MiB%s}]"
		sized := rowOf(t, text, disturbance, ", data: none")
		carried := rowOf(t, text, disturbance, ", data: verify")
		emulated := rowOf(t, text+"\nbackend: emu", disturbance, "")
		if sized.Span != carried.Span || !within(sized.Span, emulated.Span, 0.02) {
			t.Errorf("%s\ntakes %v µs on sizes, %v with data and %v on emu", disturbance, sized.Span, carried.Span, emulated.Span)
		}
	}
}

func TestAnUndisturbedTebibyteSkipsItsLaps(t *testing.T) {
	t.Parallel()
	const text = "cluster: {nodes: 1}\njob: {ranks: 4}\nworkload: [{op: bcast, algorithm: hierarchical, bytes: %s, data: none}]"
	if short, long := rowOf(t, text, "2MiB").Span, rowOf(t, text, "1TiB").Span; !within(long>>19, short, 0.02) {
		t.Errorf("2 MiB take %v µs, and 1 TiB %v", short, long)
	}
}

// A rank replays a short collective from its second call on, unless only sizes move. Back to back,
// ranks drift apart and messages come unexpected, which a replay must charge as the engine does.
func TestAReplayChangesNoTime(t *testing.T) {
	t.Parallel()
	settings, err := coll.NewSettings(param.Must(param.New(coll.Params())))
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range schedule.Ops()[schedule.Bcast:] {
		for _, bytes := range []int{8, 2000} {
			const text = `
cluster: {nodes: 2, costs: {fresh_from: 1KiB}, noise: {skew: 3us}}
job: {ranks_per_node: 3}
workload: [{op: %s, algorithm: %s, bytes: %d, iterations: 20, sync: none, data: %s}]`
			for _, algorithm := range settings.Algorithms(op) {
				a := algorithm.Name
				engine := rowOf(t, text, op, a, bytes, "none")
				replayed := rowOf(t, text, op, a, bytes, "verify")
				if engine.Span != replayed.Span || engine.Avg != replayed.Avg || engine.Messages != replayed.Messages {
					t.Errorf("%s %s of %d bytes takes %v µs, and replayed %v", a, op, bytes, engine.Span, replayed.Span)
				}
			}
		}
	}
}

// Ranks 1 and 3 are on the second socket, and talk through the adapter on the first.
func TestAnIdleAdapterChangesNothing(t *testing.T) {
	t.Parallel()
	const text = `
backend: %s
cluster: {preset: ib-hdr, nodes: 2, node: {sockets: 2, cores_per_socket: 1, adapters: [%s]}}
params: {%s}
workload: [{op: pingpong, bytes: 8, pairs: [[1, 3]]}]`
	for _, backend := range []string{"sim", "emu"} {
		alone := rowOf(t, text, backend, "{name: mlx5_0}", "").Span
		for adapters, params := range map[string]string{
			"{name: mlx5_0}, {name: mlx5_1, ports: [{state: down}]}": "",
			"{name: mlx5_1, ports: [{state: down}]}, {name: mlx5_0}": "",
			"{name: mlx5_0}, {name: mlx5_1}":                         "",
			"{name: mlx5_1, socket: 1}, {name: mlx5_0}":              "verbs.hca: mlx5_0",
			"{name: mlx5_0}, {name: mlx5_1, socket: 0}":              "verbs.num_hcas: 2",
		} {
			if span := rowOf(t, text, backend, adapters, params).Span; span != alone {
				t.Errorf("on %s with %s a message takes %v µs, and with one adapter %v", backend, adapters, span, alone)
			}
		}
		if near := rowOf(t, text, backend, "{name: mlx5_0}, {name: mlx5_1, socket: 1}", "verbs.hca: mlx5_1").Span; near >= alone {
			t.Errorf("on %s the adapter on the ranks' own socket takes %v µs, and the other %v", backend, near, alone)
		}
	}
}
