package launch_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/messaging"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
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
			simulate(t, backend.Options{}, backToBack, step, iterations)
			if !strings.Contains(step, "data: none") {
				simulate(t, backend.Options{}, backToBack+"\nbackend: emu", step, iterations)
			}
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
func TestFullBuffersHoldSendersBackAndKeepTheReceiverBusy(t *testing.T) {
	const step, many = "op: gather, algorithm: linear, sync: none", 20 * messaging.MaxLead
	free := simulate(t, backend.Options{}, backToBack, step, 100).Rows[0]
	held := simulate(t, backend.Options{}, backToBack, step, many).Rows[0]
	if ratio := float64(held.Span) / float64(free.Span); ratio < 0.97 || ratio > 1.03 {
		t.Errorf("a gather takes %v in a long row and %v in a short one", held.Span, free.Span)
	}
	if lead := float64(held.Max-held.Min) * many / float64(held.Max); lead > messaging.MaxLead || free.Min > free.Max/4 {
		t.Errorf("the first sender ends %.0f iterations before the root, and in a short row takes %v of its %v", lead, free.Min, free.Max)
	}
}

// Buffers come back in batches, so one sender at a time waits a little longer.
func TestOneMoreIterationNeverMakesTheAverageJump(t *testing.T) {
	t.Parallel()
	var steps strings.Builder
	for iterations := 120; iterations <= 200; iterations++ {
		fmt.Fprintf(&steps, "\n- {op: gather, algorithm: binomial, bytes: 1KiB, sync: none, data: none, iterations: %d}", iterations)
	}
	rows := simulate(t, backend.Options{}, "cluster: {nodes: 16}\njob: {ranks_per_node: 1}\nworkload:%s", &steps).Rows
	for i, row := range rows[1:] {
		if ratio := float64(row.Avg) / float64(rows[i].Avg); ratio < 0.98 || ratio > 1.07 {
			t.Errorf("avg is %v at %d iterations, and %v at the next", rows[i].Avg, 120+i, row.Avg)
		}
	}
	if first, last := rows[0].Avg, rows[len(rows)-1].Avg; last < first*5/4 {
		t.Errorf("avg goes from %v to only %v, so no buffer has filled", first, last)
	}
}

func TestAStallNamesNoPacedSendThatHasCompleted(t *testing.T) {
	// Rank 0 sends to rank 1, which never receives it. Then both wait for rank 2 in vain.
	stuck := &schedule.Algorithm{Op: schedule.Bcast, Name: "stuck", Round: func(c *schedule.Call, i int, r *schedule.Round) bool {
		if i == 0 && c.Rank == 0 {
			r.Send(1, c.Out())
		}
		if i == 1 && c.Rank < 2 {
			r.Recv(2, c.Out())
		}
		return i < 2
	}}
	s, err := scenario.Read("{cluster: {nodes: 1}, job: {ranks: 3}, workload: [{op: bcast, algorithm: stuck, sync: none, data: none, iterations: 200}]}")
	if err != nil {
		t.Fatal(err)
	}
	run := launch.Run(t.Context(), s, backend.Options{Library: &mpi.Library{Algorithms: []*schedule.Algorithm{stuck}}})
	const want = "rank 0, in bcast of 8 bytes with root 0, waits for a message from rank 2 (which has finished)\n"
	if run.Outcome != result.OutcomeStall || !strings.Contains(run.Errors[0].Message, want) {
		t.Errorf("the run ends %s with %v", run.Outcome, run.Errors)
	}
}

func TestSegmentsAddNoMemory(t *testing.T) {
	for _, step := range []string{
		"op: bcast, algorithm: pipeline", "op: bcast, algorithm: hierarchical", "op: reduce, algorithm: binomial",
		"op: scan, algorithm: linear", "op: allreduce, algorithm: kary",
	} {
		allocated := func(bytes string) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			simulate(t, backend.Options{}, "cluster: {nodes: 2}\njob: {ranks_per_node: 2}\nworkload: [{%s, bytes: %s, segment: 8, data: none}]", step, bytes)
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := allocated("8KiB"), allocated("128KiB"); many > few+1<<19 {
			t.Errorf("%s: 1,024 segments allocate %d bytes, and 16,384 of them %d", step, few, many)
		}
	}
}
