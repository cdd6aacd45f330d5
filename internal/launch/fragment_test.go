package launch_test

import (
	"fmt"
	"testing"

	"github.com/simrun/simrun/internal/backend"
)

const fragmenting = "params: {shm.rendezvous_threshold: 256KiB, verbs.rendezvous_threshold: 256KiB}"

func TestSimAndEmuAgreeOnFragments(t *testing.T) {
	t.Parallel()
	const scenario = `
backend: %s
cluster: {nodes: 3}
job: {ranks_per_node: 2}
%s
workload:
- {op: pingpong, bytes: &sizes [8193, 40000, 128KiB], warmup: 1}
- {op: pingpong, bytes: *sizes, warmup: 1, pairs: [[0, 2]]}
- {op: allgather, algorithm: ring, bytes: *sizes, warmup: 1}
- {op: allreduce, algorithm: recursive_doubling, bytes: *sizes, warmup: 1}
- {op: gather, algorithm: linear, bytes: *sizes, warmup: 1}
- {op: reduce, algorithm: binomial, bytes: 20000, iterations: 200, sync: none}`
	sim := simulate(t, backend.Options{}, scenario, "sim", fragmenting)
	emu := simulate(t, backend.Options{}, scenario, "emu", fragmenting)
	for i, want := range sim.Rows {
		if got := emu.Rows[i]; apart(got.Span, want.Span) > 0.1 || !got.Verified || !want.Verified {
			t.Errorf("%s %s of %d bytes: emu has %v, and sim %v", want.Op, want.Algorithm, want.Bytes, got.Span, want.Span)
		}
	}
}

func TestFragmentsGoAtThePaceOfTheSlowerCopy(t *testing.T) {
	t.Parallel()
	const scenario = `
cluster: {nodes: 1, costs: {socket: {send: 0ns, receive: 0ns, spill: 0ns, descriptor: 0ns, send_per_byte: 0.3ns/B, receive_per_byte: 0.2ns/B}}}
job: {ranks: 2}
%s
workload:
- {op: pingpong, bytes: [64KiB, 128KiB, 256KiB]}
- {op: bandwidth, bytes: 64KiB}
- {op: bcast, algorithm: binomial, bytes: 64KiB}`
	rows := simulate(t, backend.Options{}, scenario, fragmenting).Rows
	if perByte := float64(rows[1].Avg-rows[0].Avg) / (64 << 10); fmt.Sprintf("%.0f", perByte) != "300" {
		t.Errorf("each further byte takes %.1f ps", perByte)
	}
	// Neither a send at the threshold nor one that does not block is affected.
	for i, want := range simulate(t, backend.Options{}, scenario, "").Rows {
		if same := rows[i].Avg == want.Avg; same != (i >= 2) {
			t.Errorf("%s of %d bytes takes %v, and %v without fragments", want.Op, want.Bytes, rows[i].Avg, want.Avg)
		}
	}
}
