package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/internal/backend"
)

// Every rank's result is checked against a sequential program as the job runs.
func TestAnyHierarchyOnAnyPlacementGivesTheRightData(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		pick := func(label, choices string) string {
			return rapid.SampledFrom(strings.Split(choices, "|")).Draw(r, label)
		}
		slots, ranks := rapid.SliceOfN(rapid.IntRange(1, 13), 1, 10).Draw(r, "slots"), 0
		for _, n := range slots {
			ranks += n
		}
		params := fmt.Sprintf("coll.num_buffs_per_bank: %s, coll.large_message: %s, coll.can_use_user_buffers: %s, coll.max_frag_size: %s, coll.hierarchy: [%s]",
			pick("buffers", "1|2|16"), pick("large", "256KiB|64"), pick("single copy", "false|true"), pick("fragment", "-1|200"),
			pick("groupers", "socket, node, network|node, switch, network|socket, network"))
		for _, radix := range []string{"radix_fanin", "radix_fanout", "k_nomial_radix", "scatter_kary_radix", "rabenseifner_radix"} {
			params += fmt.Sprintf(", coll.%s: %d", radix, rapid.IntRange(2, 17).Draw(r, radix))
		}
		if level := pick("level", "|socket|node|network"); level != "" {
			params += fmt.Sprintf(", coll.%s.algorithm: %s", level,
				pick("algorithm", "knomial|binomial|linear|chain|exchange|recursive_doubling|rabenseifner|ring|bruck|scatter_allgather|split_binary_tree|in_order_binary|neighbor"))
		}
		run := simulate(r, backend.Options{}, `
cluster: {nodes: %d, node: {cores_per_socket: 7}, topology: {kind: fat-tree, down: [3, 4]}, noise: {skew: 2us}}
job: {ranks_per_node: %s, map_by: %s}
params: {%s}
workload: [{op: %s, algorithm: hierarchical, root: %d, bytes: %s, segment: %s, iterations: 5, sync: none, data: verify}]`,
			len(slots), strings.ReplaceAll(fmt.Sprint(slots), " ", ", "), pick("map_by", "core|socket|node"), params,
			pick("op", "bcast|reduce|allreduce|allgather|gather|scatter|alltoall|reduce_scatter"), rapid.IntRange(0, ranks-1).Draw(r, "root"),
			pick("bytes", "0|3|8|116|520"), pick("segment", "0|0|256"))
		if !run.Rows[0].Verified {
			r.Error("the row was not verified")
		}
	})
}
