package launch

import (
	"fmt"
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
		"{name: mlx5_0, socket: 1}, {name: mlx5_1, socket: 0}":                            -far,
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
