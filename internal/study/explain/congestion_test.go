package explain_test

import (
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/explain"
)

func TestAnIncastsCongestionStartsAtItsRootAndReachesEverySender(t *testing.T) {
	s, err := scenario.Read(`
cluster: {nodes: 8, topology: {kind: fat-tree, down: [4, 2], up: [1]}}
job: {ranks_per_node: 1}
workload:
- {op: gather, algorithm: knomial, radix: 8, bytes: 2MiB, data: none}
- {op: gather, algorithm: linear, bytes: 2MiB, data: none}`)
	if err != nil {
		t.Fatal(err)
	}
	rows := explain.Run(t.Context(), s, backend.Options{}).Rows
	if len(rows[0].Congestion) != 1 || len(rows[1].Congestion) != 0 {
		t.Fatalf("all at once gives %+v, and one at a time %+v", rows[0].Congestion, rows[1].Congestion)
	}
	// Three nodes and the spine feed the root's leaf; then comes the other leaf, and its four nodes.
	c := rows[0].Congestion[0]
	if c.Root.To != "node0 mlx5_0:1" || len(c.Held) != 3 || c.Held[0].Links != 4 || c.Held[1].Links != 1 || c.Held[2].Links != 4 {
		t.Errorf("got %+v", c)
	}
}
