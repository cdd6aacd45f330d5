package launch_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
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

func TestThreadsChangeNoByteUnderFaults(t *testing.T) {
	t.Parallel()
	faults := map[string]string{
		"losses":     `{kind: packet_loss, rate: 0.2%}, {kind: slow, node: 3, factor: 2, at: 2us, for: 20us}`,
		"a detour":   `{kind: switch_down, switch: spine1, at: 8us, reroute_after: 1ms}, {kind: background_traffic, load: 30%}`,
		"a dead end": `{kind: link_down, node: 0, at: 30us}, {kind: kill, rank: 900, at: 35us}`,
	}
	for name, fault := range faults {
		for _, on := range []string{"sim", "emu"} {
			t.Run(name+" on "+on, func(t *testing.T) {
				s, err := scenario.Read(fmt.Sprintf(`
backend: %s
cluster: {preset: ib-edr, nodes: 256, topology: {kind: fat-tree, down: [16, 16], up: [8]}}
job: {ranks_per_node: 4}
params: {verbs.srq_size: 16, verbs.srq_limit: 4}
workload: [{op: allreduce, algorithm: kary, radix: 8, bytes: 20KiB, iterations: 1, warmup: 0, data: none}]
faults: [%s]`, on, fault))
				if err != nil {
					t.Fatal(err)
				}
				var texts [2]bytes.Buffer
				for i := range texts {
					run := launch.Run(t.Context(), s, backend.Options{Threads: i + 1, PerRank: true})
					if run.Faults[0].Hits == 0 || run.Faults[1].Hits == 0 {
						t.Fatalf("a fault hit nothing: %+v", run.Faults)
					}
					if err := run.WriteJSON(&texts[i]); err != nil {
						t.Fatal(err)
					}
				}
				if !bytes.Equal(texts[0].Bytes(), texts[1].Bytes()) {
					t.Error("two threads give another result")
				}
			})
		}
	}
}
