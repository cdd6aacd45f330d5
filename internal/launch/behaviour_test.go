package launch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

// The recording is Open MPI 4.1.4's own count. Here it meets the whole stack, from the
// scenario's text to the engines.
func TestTrafficOfARunEqualsOpenMPIs(t *testing.T) {
	recording, err := os.ReadFile("../../runtime/internal/algorithm/testdata/openmpi-traffic.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for text := range bytes.Lines(recording) {
		var line struct {
			Op, Algorithm             string
			Ranks, Root, Radix, Bytes int
			Traffic                   [][4]int64
		}
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		step := fmt.Sprintf("op: %s, algorithm: %s, bytes: %d, root: %d", line.Op, line.Algorithm, line.Bytes, line.Root)
		if line.Radix > 0 {
			step += fmt.Sprintf(", radix: %d", line.Radix)
		}
		run := simulate(t, backend.Options{Traffic: true}, "cluster: {nodes: 8}\njob: {ranks: %d, map_by: node}\nworkload: [{%s, warmup: 1, iterations: 2}]", line.Ranks, step)
		got, want := map[[4]int64]bool{}, map[[4]int64]bool{}
		for _, f := range run.Traffic {
			got[[4]int64{int64(f.Src), int64(f.Dst), f.Messages, f.Bytes}] = true
		}
		for _, e := range line.Traffic {
			want[[4]int64{e[0], e[1], 2 * e[2], 2 * e[3]}] = true
		}
		if !maps.Equal(got, want) {
			t.Errorf("{%s} on %d ranks:\n got %v\nwant %v", step, line.Ranks, got, want)
		}
	}
}

// The reader of a reduce is slow here. Its child leaves each call at once until all
// buffers are taken, and from then on keeps the reader's pace.
func TestARankRunsAheadNoFurtherThanItsBuffers(t *testing.T) {
	const fold = 8 * 10_000_000 // picoseconds
	for _, c := range []struct{ banks, buffers, ahead int }{{2, 16, 32}, {1, 1, 1}, {3, 3, 16}} {
		for _, iterations := range []int{c.ahead, c.ahead + 1, 4 * c.ahead} {
			row := simulate(t, backend.Options{PerRank: true}, `
cluster: {nodes: 1, costs: {reduce: 10us/B}}
job: {ranks: 2}
params: {coll.num_ctl_banks: %d, coll.num_buffs_per_bank: %d}
workload: [{op: reduce, algorithm: hierarchical, iterations: %d, sync: none}]`, c.banks, c.buffers, iterations).Rows[0]
			waited := (int(row.RankTimes[1])*iterations + fold/2) / fold
			if waited < iterations-c.ahead || iterations == c.ahead && waited > 0 || waited >= iterations || !row.Verified {
				t.Errorf("%+v: in %d calls the writer waited for %d of the reader's", c, iterations, waited)
			}
		}
	}
}

func TestAForbiddenSingleCopyWarnsOnceAndUsesTheSegment(t *testing.T) {
	run := func(userBuffers bool) *result.Run {
		return simulate(t, backend.Options{}, `
cluster: {nodes: 3, node: {cores_per_socket: 2, single_copy: false}}
params: {coll.can_use_user_buffers: %t}
workload: [{op: bcast, algorithm: hierarchical, bytes: [20KiB, 40KiB], iterations: 2}]`, userBuffers)
	}
	asked, plain := run(true), run(false)
	if len(asked.Warnings) != 1 || !strings.Contains(asked.Warnings[0], "copied through the segment") {
		t.Errorf("the warnings are %q", asked.Warnings)
	}
	if row := asked.Rows[1]; !row.Verified || row.Span != plain.Rows[1].Span {
		t.Errorf("%+v, and through the segment %+v", row, plain.Rows[1])
	}
}

func TestARowDoesNotDependOnThoseBeforeIt(t *testing.T) {
	const step = "{op: allreduce, algorithm: hierarchical, bytes: [8, 8, 9000, 8, 9000], iterations: 3}"
	rows := simulate(t, backend.Options{}, "cluster: {nodes: 2, node: {cores_per_socket: 3}}\nparams: {coll.num_buffs_per_bank: 2}\nworkload: [%s]", step).Rows
	for later, first := range map[int]int{1: 0, 3: 0, 4: 2} {
		if a, b := rows[first], rows[later]; a.Span != b.Span || a.Avg != b.Avg {
			t.Errorf("row %d is %+v, and row %d is %+v", first, a, later, b)
		}
	}
}

func TestAutoIsNearTheBestOfTheUsualAlgorithms(t *testing.T) {
	for op, names := range map[string]string{
		"bcast": "knomial scatter_allgather", "reduce": "binomial rabenseifner", "allreduce": "recursive_doubling rabenseifner",
		"allgather": "recursive_doubling bruck", "gather": "linear binomial", "scatter": "linear binomial",
	} {
		span := func(name string) []result.Row {
			return simulate(t, backend.Options{}, "cluster: {nodes: 64}\njob: {ranks_per_node: 1}\nworkload: [{op: %s, algorithm: %s, bytes: [8, 4KiB, 16KiB, 64KiB], data: none}]", op, name).Rows
		}
		auto := span("auto")
		for name := range strings.FieldsSeq(names) {
			for i, row := range span(name) {
				if auto[i].Span > 2*row.Span {
					t.Errorf("%s of %d bytes: auto's %s takes %v µs, and %s %v", op, row.Bytes, auto[i].Algorithm, auto[i].Span, name, row.Span)
				}
			}
		}
	}
}

func TestALargeReductionSaysThatItLeavesTheRadixOut(t *testing.T) {
	for params, warns := range map[string]bool{
		"": false, "coll.socket.radix_fanin: 4": false, "coll.radix_fanin: 4, coll.network.algorithm: kary": false,
		"coll.radix_fanin: 4": true, "coll.network.order_reduction_tree: 4": true,
	} {
		for _, op := range []string{"reduce", "allreduce"} {
			run := simulate(t, backend.Options{}, `
cluster: {nodes: 5, node: {cores_per_socket: 1}}
params: {coll.large_message: 1KiB, %s}
workload: [{op: %s, bytes: [8, 1KiB, 2KiB], root: 7}]`, params, op)
			if got := strings.Count(strings.Join(run.Warnings, "\n"), "rabenseifner at the network level, which has no radix"); (got == 1) != warns {
				t.Errorf("%s with {%s} warns %q", op, params, run.Warnings)
			}
		}
	}
}

func TestAControlSlotCarriesWhatFitsBesideItsFlag(t *testing.T) {
	for size, fits := range map[int]bool{128: false, 256: true} {
		run := simulate(t, backend.Options{}, `
cluster: {nodes: 1, node: {cores_per_socket: 2}}
params: {coll.payload_groups: 1, coll.ctl_size_per_proc: %d}
workload: [{op: bcast, algorithm: hierarchical, bytes: 240}]`, size)
		if fits != (len(run.Warnings) == 0) {
			t.Errorf("with slots of %d bytes: %q", size, run.Warnings)
		}
	}
}

func TestEachKindOfNoiseChangesTheTime(t *testing.T) {
	span := func(noise string) result.Time {
		return simulate(t, backend.Options{}, "cluster: {nodes: 2, node: {cores_per_socket: 2}, noise: {%s}}\nworkload: [{op: allreduce, iterations: 20}]", noise).Rows[0].Span
	}
	calm := span("")
	if noisy := span("jitter: 10%"); noisy == calm || noisy < calm*9/10 || noisy > calm*11/10 {
		t.Errorf("10%% of jitter turns %v µs into %v", calm, noisy)
	}
	for _, noise := range []string{"skew: 10us", "interrupts: {every: 10us, duration: 3us}"} {
		if noisy := span(noise); noisy < calm*3/2 {
			t.Errorf("{%s} turns %v µs into %v", noise, calm, noisy)
		}
	}
}

func TestABarrierBetweenIterationsIsNoPartOfAPairsSpan(t *testing.T) {
	rows := simulate(t, backend.Options{}, `
cluster: {nodes: 3, node: {cores_per_socket: 1}}
workload:
- {op: pingpong, iterations: 5}
- {op: pingpong, iterations: 5, sync: barrier}`).Rows
	if rows[1].Span != rows[1].Avg || rows[0].Span != rows[0].Avg {
		t.Errorf("%+v", rows)
	}
}

func TestAParameterOfAnAbsentLevelWarns(t *testing.T) {
	for hierarchy, want := range map[string][]string{
		"[node, switch, network]": nil,
		"[node, network]":         {"coll.switch.radix_fanin has no effect, as coll.hierarchy has no switch level; add it there"},
	} {
		run := simulate(t, backend.Options{}, "cluster: {nodes: 2}\nparams: {coll.hierarchy: %s, coll.switch.radix_fanin: 4}\nworkload: [{op: barrier}]", hierarchy)
		if !slices.Equal(run.Warnings, want) {
			t.Errorf("%s warns %q", hierarchy, run.Warnings)
		}
	}
}

func TestANetworkGrouperThatDeclinesLeavesTheNodesApart(t *testing.T) {
	s, err := scenario.Read("cluster: {nodes: 2}\nparams: {coll.p2p_priority: -1}\nworkload: [{op: barrier}]")
	if err != nil {
		t.Fatal(err)
	}
	if err := launch.Check(s, backend.Options{}); err == nil || !strings.Contains(err.Error(), ":2: coll.p2p_priority") {
		t.Errorf("got %v", err)
	}
}

// The spoiler is right but for the last byte of one rank's result. The idler does nothing.
func TestWrongDataIsCaughtInEveryOp(t *testing.T) {
	empty, err := scenario.Read("cluster: {nodes: 1}")
	if err != nil {
		t.Fatal(err)
	}
	settings, err := empty.Collectives()
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range []schedule.Op{
		schedule.Bcast, schedule.Reduce, schedule.Allreduce, schedule.Allgather, schedule.Alltoall, schedule.Gather, schedule.Scatter, schedule.ReduceScatter,
	} {
		right := settings.Algorithms(op)[0]
		spoiler := *right
		spoiler.Name = "spoiler"
		spoiler.Round = func(c *schedule.Call, i int, r *schedule.Round) bool {
			if right.Round(c, i, r) {
				return true
			}
			if c.Rank != 0 || !right.Round(c, i-1, new(schedule.Round)) {
				return false
			}
			out := c.Out()
			if op == schedule.Allgather || op == schedule.Alltoall || op == schedule.Gather {
				out = c.OutBlock(c.Size - 1)
			}
			r.Copy(out.Slice(out.Len-1, 1), out.Slice(0, 1))
			return true
		}
		idler := schedule.Algorithm{Op: op, Name: "idler", Round: func(*schedule.Call, int, *schedule.Round) bool { return false }}
		options := backend.Options{Library: &mpi.Library{Algorithms: []*schedule.Algorithm{&spoiler, &idler}}}
		for _, name := range []string{"spoiler", "idler"} {
			s, err := scenario.Read(fmt.Sprintf("cluster: {nodes: 1}\njob: {ranks: 4}\nworkload: [{op: %s, algorithm: %s, bytes: 64}]", op, name))
			if err != nil {
				t.Fatal(err)
			}
			if run := launch.Run(t.Context(), s, options); run.Outcome != result.OutcomeError || !strings.Contains(run.Errors[0].Message, "wrong data") {
				t.Errorf("%s by the %s ends %s: %v", op, name, run.Outcome, run.Errors)
			}
		}
	}
}
