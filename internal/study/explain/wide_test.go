package explain

import (
	"fmt"
	"slices"
	"testing"
)

func TestLevelsOfAWideNodeAreNamed(t *testing.T) {
	for step, want := range map[string][]string{
		"op: allreduce, bytes: 64KiB, radix: [3, 2]": {
			"node, 4 groups: reduce_scatter rabenseifner 3,2", "node, 4 groups: allgather rabenseifner 3,2", "network, 6 groups:  rabenseifner 3,2",
		},
		"op: alltoall": {"node, 4 groups: fan-in linear", "node, 4 groups: fan-out linear", "network, 1 groups:  pairwise"},
	} {
		_, e := explained(t, fmt.Sprintf(`
cluster: {nodes: 4}
job: {ranks_per_node: 6}
params: {coll.hierarchy: [node, network], coll.node.algorithm: rabenseifner, coll.can_use_user_buffers: true}
workload: [{%s, algorithm: hierarchical}]`, step))
		var got []string
		for _, l := range e.Rows[0].Levels {
			for _, way := range l.Ways() {
				got = append(got, fmt.Sprintf("%s, %d groups: %s %s", l.Name, l.Groups, way.Name, way.Step))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", step, got, want)
		}
	}
}
