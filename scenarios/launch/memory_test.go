package launch_test

import (
	"runtime"
	"testing"

	"github.com/simrun/simrun/runtime/workload"
	"github.com/simrun/simrun/scenarios/launch"
)

const backToBack = `
cluster: {nodes: 4}
job: {ranks_per_node: 3}
workload: [{%s, iterations: %d}]`

func TestIterationsAddNoMemory(t *testing.T) {
	for _, step := range []string{
		"op: gather, algorithm: linear, sync: none", "op: scatter, algorithm: linear, sync: none",
		"op: reduce, algorithm: binomial, sync: none", "op: reduce, algorithm: hierarchical, sync: none",
		"op: bcast, algorithm: chain, bytes: 64, segment: 16, sync: none", "op: bcast, algorithm: binomial, sync: none, data: none",
		"op: allreduce", "op: barrier", "op: alltoall, bytes: 16KiB, data: none", "op: bandwidth, window: 4",
	} {
		allocated := func(iterations int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			simulate(t, launch.Options{}, backToBack, step, iterations)
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		// Unpaced, the first of these takes 8 MB more.
		if few, many := allocated(300), allocated(3000); many > few+1<<20 {
			t.Errorf("%s: 300 iterations allocate %d bytes, and 3000 %d", step, few, many)
		}
	}
}

// The root of a gather takes in every message itself, so its time is known from a short row.
func TestPacingHoldsSendersBackAndKeepsTheReceiverBusy(t *testing.T) {
	const step, many = "op: gather, algorithm: linear, sync: none", 20 * workload.MaxLead
	free := simulate(t, launch.Options{}, backToBack, step, workload.MaxLead).Rows[0]
	paced := simulate(t, launch.Options{}, backToBack, step, many).Rows[0]
	if ratio := float64(paced.Span) / float64(free.Span); ratio < 0.97 || ratio > 1.03 {
		t.Errorf("a gather takes %v paced and %v unpaced", paced.Span, free.Span)
	}
	if lead := float64(paced.Max-paced.Min) * many / float64(paced.Max); lead > workload.MaxLead+1 || free.Min > free.Max/4 {
		t.Errorf("the first sender ends %.0f iterations before the root, and unpaced takes %v of its %v", lead, free.Min, free.Max)
	}
}
