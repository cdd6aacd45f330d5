package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
)

func TestRailsAddUpToTheSumOfTheirRates(t *testing.T) {
	t.Parallel()
	const text = `
backend: %s
cluster: {preset: ib-edr, nodes: 2, node: {adapters: [{name: mlx5_0, ports: [{bandwidth: %dGb/s}]}, {name: mlx5_1, ports: [{bandwidth: %dGb/s}]}]}}
job: {ranks_per_node: 1}
params: {verbs.num_hcas: 2}
workload: [{op: bandwidth, bytes: 4MiB, window: 4}]`
	for _, on := range []string{"sim", "emu"} {
		for _, rates := range [][2]int{{100, 25}, {25, 100}, {100, 100}, {200, 40}} {
			span := simulate(t, backend.Options{}, text, on, rates[0], rates[1]).Rows[0].Span
			onTheWire := 4 * 8 * (4 << 20) / float64(rates[0]+rates[1]) * float64(result.Microsecond) / 1000
			if ratio := float64(span) / onTheWire; ratio < 1 || ratio > 1.03 {
				t.Errorf("%s: rails of %v Gb/s take %.3f times the time of their sum", on, rates, ratio)
			}
		}
	}
}

func TestAManagementPortThatIsListedFirstCarriesNothing(t *testing.T) {
	t.Parallel()
	const text = `
backend: %s
cluster: {preset: ib-hdr, nodes: 2, node: {adapters: [{name: mlx5_0, ports: [{link_layer: ethernet, network: mgmt, bandwidth: 25Gb/s}]}, {name: mlx5_1}]}}
job: {ranks_per_node: 1}
workload: [{op: pingpong, bytes: 1MiB, iterations: 2}]`
	for _, on := range []string{"sim", "emu"} {
		// 1 MiB takes 42 µs at 200 Gb/s, and 336 at 25.
		if avg := simulate(t, backend.Options{}, text, on).Rows[0].Avg; avg < 42*result.Microsecond || avg > 50*result.Microsecond {
			t.Errorf("%s: 1 MiB takes %v µs", on, avg)
		}
	}
}

func TestAJobSurvivesTheLossOfARailButNotOfAll(t *testing.T) {
	t.Parallel()
	const text = `
cluster: {nodes: 2, node: {adapters: [{name: mlx5_0}, {name: mlx5_1}, {name: mlx5_2}]}}
job: {ranks_per_node: 1}
params: {verbs.num_hcas: 3}
workload:
- {op: allreduce, algorithm: ring, bytes: 1MiB, iterations: 3, data: verify}
- {op: bandwidth, bytes: 4MiB, window: 4, warmup: 1}
faults: [{node: 1, at: 20us, %s}]`
	for _, adapter := range []string{"mlx5_0, kind: link_down", "mlx5_2, kind: link_down", "mlx5_0, kind: adapter_removed"} {
		cause := map[bool]string{true: "link", false: "adapter"}[strings.HasSuffix(adapter, "link_down")]
		for _, run := range onBoth(t, fmt.Sprintf(text, "adapter: "+adapter)) {
			if run.Outcome != result.OutcomeOK || !strings.Contains(fmt.Sprint(run.Warnings), "a rail failed, and its traffic took another: RETRY_EXC_ERR; "+cause) {
				t.Fatalf("without %s: %s with %v and %q", adapter, run.Outcome, run.Errors, run.Warnings)
			}
			// Two rails of 100 Gb/s are left.
			if rate := run.Rows[1].MBPerSecond; !run.Rows[0].Verified || rate < 24000 || rate > 25000 {
				t.Errorf("without %s: %+v", adapter, run.Rows)
			}
		}
	}
	for _, run := range onBoth(t, fmt.Sprintf(text, "kind: link_down")) {
		if run.Outcome != result.OutcomeError || !strings.Contains(fmt.Sprint(run.Errors), "RETRY_EXC_ERR; link") {
			t.Errorf("without any rail: %s with %v", run.Outcome, run.Errors)
		}
	}
}
