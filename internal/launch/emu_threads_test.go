package launch_test

import (
	"bytes"
	"testing"

	"github.com/simrun/simrun/internal/backend"
)

func TestThreadsChangeNoByteOnEmu(t *testing.T) {
	t.Parallel()
	for _, preset := range []string{"ib-edr", "opa-100"} {
		output := func(threads int) []byte {
			run := simulate(t, backend.Options{Threads: threads, PerRank: true}, `
backend: emu
cluster:
  preset: %s
  nodes: 128
  topology: {kind: fat-tree, down: [16, 8], up: [4], routing: adaptive}
  noise: {jitter: 10%%}
job: {ranks_per_node: 8}
params: {verbs.srq_size: 16, verbs.srq_limit: 4}
workload:
- {op: allreduce, algorithm: recursive_doubling, iterations: 1, warmup: 0, data: verify}
- {op: bcast, bytes: 20KiB, root: 77, algorithm: knomial, iterations: 1, warmup: 0, data: none}`, preset)
			var text bytes.Buffer
			if err := run.WriteJSON(&text); err != nil {
				t.Fatal(err)
			}
			return text.Bytes()
		}
		if !bytes.Equal(output(1), output(2)) {
			t.Errorf("%s: two threads give another result", preset)
		}
	}
}
