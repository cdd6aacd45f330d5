package export

import (
	"fmt"
	"strings"
	"testing"
)

func TestMVAPICH2GetsOnlyWhatItFollows(t *testing.T) {
	levels := func(op string, node, network int) string {
		return fmt.Sprintf(`op: %s, algorithm: hierarchical, levels: [{level: node, algorithm: knomial, radix: %d, messages: true},
			{level: network, algorithm: knomial, radix: %d}]`, op, node, network)
	}
	for _, c := range []struct{ rule, change, variables string }{
		{levels("bcast", 3, 5), "", "KNOMIAL_INTRA_NODE_FACTOR=3 KNOMIAL_INTER_NODE_FACTOR=5 INTER_BCAST_TUNING=8 INTRA_BCAST_TUNING=1"},
		{levels("bcast", 16, 9), "at most 8", "KNOMIAL_INTRA_NODE_FACTOR=8 KNOMIAL_INTER_NODE_FACTOR=8 INTER_BCAST_TUNING=8 INTRA_BCAST_TUNING=1"},
		{levels("reduce", 3, 3), "", "USE_INTER_KNOMIAL_REDUCE_FACTOR=3 INTER_REDUCE_TUNING=2 INTRA_REDUCE_TUNING=3 INTER_REDUCE_TUNING_TWO_LEVEL=1 USE_ZCOPY_REDUCE=0"},
		{levels("reduce", 3, 5), "one value for both levels", "USE_INTER_KNOMIAL_REDUCE_FACTOR=3 INTER_REDUCE_TUNING=2 INTRA_REDUCE_TUNING=3 INTER_REDUCE_TUNING_TWO_LEVEL=1 USE_ZCOPY_REDUCE=0"},
		{"op: reduce, algorithm: knomial, radix: 6", "", "USE_INTER_KNOMIAL_REDUCE_FACTOR=6 INTER_REDUCE_TUNING=2 INTRA_REDUCE_TUNING=3"},
		{"op: reduce, algorithm: knomial, radix: 6, below_bytes: 1KiB", "at all sizes", ""},
		{"op: bcast, algorithm: knomial, radix: 4", "only between nodes", ""},
		{"op: allreduce, algorithm: ring", "has no ring", ""},
	} {
		out, _ := exported(t, Named("mvapich2"), "{ranks: 256, nodes: 16, "+c.rule+"}")
		var variables []string
		for _, v := range out.Variables {
			variables = append(variables, strings.TrimPrefix(v.Name, "MV2_")+"="+v.Value)
		}
		changes := strings.Join(out.Changes, "\n")
		if strings.Join(variables, " ") != c.variables || !strings.Contains(changes, c.change) || (c.change == "") != (changes == "") {
			t.Errorf("%s:\n%s\n%s", c.rule, variables, changes)
		}
	}
}
