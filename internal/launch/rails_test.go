package launch_test

import (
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
