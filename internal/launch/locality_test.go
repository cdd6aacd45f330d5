package launch

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/sim"
)

func TestRanksAwayFromTheAdaptersSocketPayTheFarCosts(t *testing.T) {
	const far = 500 * sim.Nanosecond
	// Ranks 0 and 2 are on socket 0 of their nodes, and ranks 1 and 3 on socket 1.
	const source = `
cluster:
  nodes: 2
  node: {cores_per_socket: 1, adapters: [%s]}
  costs: {network: {far_send: 400ns, far_receive: 100ns}}
workload: [{op: pingpong, pairs: [[0, 2]], iterations: 4}, {op: pingpong, pairs: [[1, 3]], iterations: 4}]`
	for adapters, want := range map[string]sim.Time{
		"{name: mlx5_0}":            far,
		"{name: mlx5_0, socket: 0}": far,
		"{name: mlx5_0, socket: 1}": -far,
		"{name: mlx5_0, socket: 1}, {name: mlx5_1, socket: 0, ports: [{state: down}]}":    -far,
		"{name: mlx5_0, socket: 1}, {name: mlx5_1, socket: 0, ports: [{network: admin}]}": -far,
		"{name: mlx5_0, socket: 1}, {name: mlx5_1, socket: 0}":                            0,
	} {
		s, err := scenario.Read(fmt.Sprintf(source, adapters))
		if err != nil {
			t.Fatal(err)
		}
		rows := Run(t.Context(), s, backend.Options{}).Rows
		if more := sim.Time(rows[1].Max - rows[0].Max); more < want-far/10 || more > want+far/10 {
			t.Errorf("with %s, socket 1 takes %v more than socket 0, want %v", adapters, more, want)
		}
	}
}

func TestAnAdaptersSocketMustExist(t *testing.T) {
	for _, cluster := range []string{
		"{node: {adapters: [{socket: 2}]}}",
		"{nodes: 2, node: {adapters: [{socket: 1}]}, overrides: [{nodes: 1, sockets: 1}]}",
	} {
		if _, err := scenario.Read("cluster: " + cluster); err == nil || !strings.Contains(err.Error(), "mlx5_0 is on socket") {
			t.Errorf("%s: %v", cluster, err)
		}
	}
}

func TestEachRankUsesTheNearestRail(t *testing.T) {
	// Each of a node's four domains streams to the other node, so two near rails carry twice as much as one.
	const source = `
backend: %s
cluster: {preset: %s, nodes: 2, node: {cores_per_socket: 2, numa_per_socket: 2, adapters: [{name: %[3]s_0, %s}, {name: %[3]s_1, %[5]s}]}}
workload: [{op: bandwidth, pairs: [[0, 4], [1, 5], [2, 6], [3, 7]], bytes: 1MiB, window: 2, iterations: 1, warmup: 1}]`
	for _, fabric := range [][3]string{{"sim", "ib-edr", "mlx5"}, {"emu", "ib-edr", "mlx5"}, {"sim", "opa-100", "hfi1"}, {"emu", "opa-100", "hfi1"}} {
		longest := func(first, second string) float64 {
			return float64(longestTimes(t, source, fabric[0], fabric[1], fabric[2], first, second)[0])
		}
		one := longest("socket: 0", "socket: 0")
		for homes, want := range map[[2]string]float64{{"socket: 1", "socket: 0"}: 0.5, {"numa: 0", "numa: 1"}: 0.75} {
			if got := longest(homes[0], homes[1]) / one; math.Abs(got-want) > 0.05 {
				t.Errorf("%v with adapters at %v takes %.2f of the time of one rail, want %v", fabric, homes, got, want)
			}
		}
	}
}

func TestANearerRailOnAnotherNetworkIsNotTaken(t *testing.T) {
	longestTimes(t, `
cluster: {nodes: 2, node: {cores_per_socket: 1, adapters: [{name: mlx5_0, socket: 0}, {name: mlx5_1, socket: 1, ports: [{network: storage}]}]}}
workload: [{op: pingpong, pairs: [[0, 3]]}]`)
}

func TestEachChoiceOfRailIsDescribedOnce(t *testing.T) {
	s, err := scenario.Read(`
cluster: {nodes: 2, node: {cores_per_socket: 4, numa_per_socket: 4, adapters: [{name: mlx5_0, numa: 1}, {name: mlx5_1, numa: 5}]}}
workload: [{op: barrier}]`)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := Describe(&text, s, backend.Options{}); err != nil {
		t.Fatal(err)
	}
	if got := text.String(); strings.Count(got, "Devices on") != 2 || !strings.Contains(got, "for rank 4 and those near it") {
		t.Error(got)
	}
}
