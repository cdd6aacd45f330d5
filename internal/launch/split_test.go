package launch_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// A fault that counts sends keeps the machine in one cell, even if it never fires.
func TestSplittingTheMachineChangesNothing(t *testing.T) {
	t.Parallel()
	for _, ranks := range []string{"1", "4"} {
		job := `cluster: {preset: opa-100, nodes: 4, noise: {jitter: 5%, interrupts: {every: 7us, duration: 1us}}}
workload: [{op: allreduce, algorithm: recursive_doubling, bytes: [8, 2KiB, 1MiB], iterations: 10}]
job: {ranks_per_node: ` + ranks + "}\n"
		var digests []uint64
		for _, faults := range []string{"", "faults: [{kind: slow, rank: 1, after: {sends: 1000000}, factor: 2}]"} {
			s, err := scenario.Read(job + faults)
			if err != nil {
				t.Fatal(err)
			}
			run := launch.Run(t.Context(), s, backend.Options{})
			failures := slices.DeleteFunc(run.Errors, func(e result.Error) bool { return strings.Contains(e.Message, "never fired") })
			if len(run.Rows) != 3 || run.Digest == 0 || len(failures) > 0 {
				t.Fatalf("%d rows, the digest %x, and the errors %v", len(run.Rows), run.Digest, failures)
			}
			digests = append(digests, run.Digest)
		}
		if digests[0] != digests[1] {
			t.Errorf("with %s ranks a node, the digest is %x when split and %x when not", ranks, digests[0], digests[1])
		}
	}
}
