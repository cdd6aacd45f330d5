package export

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatNoLibraryRunsOnAWideNodeIsReported(t *testing.T) {
	const leftOut, twoLevels = "is left to the library's own choice", "algorithm: hierarchical, levels: [{level: %s}, {level: network, algorithm: %s}]"
	levels := func(lower, top string) string { return fmt.Sprintf(twoLevels, lower, top) }
	for _, c := range []struct{ rule, outcome, reason string }{
		{"op: allreduce, algorithm: rabenseifner, radix: [8, 4]", "becomes rabenseifner", "takes no radix"},
		{"op: allreduce, algorithm: rabenseifner, radix: 2", "becomes rabenseifner", "takes no radix"},
		{"op: allreduce, " + levels("node, algorithm: rabenseifner, radix: [4, 2]", "recursive_doubling"), leftOut, "has one leader on a node"},
		{"op: reduce_scatter, algorithm: exchange, radix: [8, 4]", leftOut, "has no exchange reduce_scatter"},
		{"op: reduce_scatter, " + levels("node, algorithm: kary", "ring"), leftOut, "takes no algorithm for each level"},
		{"op: alltoall, " + levels("'group:4', algorithm: linear", "pairwise"), leftOut, "takes no algorithm for each level"},
	} {
		for _, name := range []string{"ompi-4.1", "ompi-5.0", "mpich", "ucc"} {
			out, _ := exported(t, Named(name, Commutative, SameTypes), "{ranks: 32, nodes: 4, "+c.rule+"}")
			changes := strings.Join(out.Changes, "\n")
			if !strings.Contains(changes, c.outcome) || !strings.Contains(changes, c.reason) {
				t.Errorf("%s, %s: %q", name, c.rule, changes)
			}
		}
	}
}
