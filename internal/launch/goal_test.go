package launch_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// expected.jsonl has the finish times that LogGOPSim (commit 76451de) gives the schedules beside it.
func TestGoalEqualsLogGOPSim(t *testing.T) {
	text, err := os.ReadFile("testdata/goal/expected.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var c struct {
			File   string          `json:"file"`
			LogGP  json.RawMessage `json:"loggp"`
			Finish []result.Time   `json:"-"`
			Nanos  []int64         `json:"finish_ns"`
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		for _, ns := range c.Nanos {
			c.Finish = append(c.Finish, result.Time(1000*ns))
		}
		row := simulate(t, backend.Options{PerRank: true}, "cluster: {loggp: %s}\nworkload: [{op: goal, file: testdata/goal/%s}]", c.LogGP, c.File).Rows[0]
		if !slices.Equal(row.RankTimes, c.Finish) || row.Span != slices.Max(c.Finish) {
			t.Errorf("got %d ps and the span %d for %s", row.RankTimes, row.Span, line)
		}
	}
}

func TestStepsUnderLogGPKeepToClosedForms(t *testing.T) {
	const l, o, g, perByte, limit = 1000, 200, 500, 2, 4096
	hop := func(bytes int64) int64 { return o + l + o + (bytes-1)*perByte }
	steps := []struct {
		step string
		ns   int64
	}{
		{"op: pingpong, bytes: 1, iterations: 3", hop(1)},
		{"op: pingpong, bytes: 100000", hop(100000)},
		{"op: barrier, algorithm: dissemination, radix: 2", 4 * hop(1)},
		{"op: allreduce, algorithm: recursive_doubling, bytes: 64", 4 * hop(64)},
		{"op: bcast, algorithm: linear, bytes: 1000", 14*(g+999*perByte) + hop(1000)},
		{"op: bcast, algorithm: pipeline, bytes: 8", 15 * hop(8)},
		{"op: gather, algorithm: linear, bytes: 8", 14*(g+7*perByte) + hop(8)},
		{"op: compute, time: 3us", 3000},
	}
	workload := ""
	for _, s := range steps {
		workload += "\n- {" + s.step + "}"
	}
	run := simulate(t, backend.Options{Threads: 2}, `
cluster: {loggp: {latency: %dns, overhead: %dns, gap: %dns, gap_per_byte: %dns, eager_limit: %d}}
job: {ranks: 16}
workload: %s
- {op: allreduce, algorithm: hierarchical, bytes: [8, 100000], iterations: 2, data: verify}
- {op: alltoall, bytes: [8, 5000], data: verify}
- {op: bandwidth, bytes: [8, 5000], data: verify}`, l, o, g, perByte, limit, workload)
	for i, s := range steps {
		if got := run.Rows[i].Span; got != result.Time(1000*s.ns) {
			t.Errorf("%s takes %d ps, want %d ns", s.step, got, s.ns)
		}
	}
}

func writeSchedule(t *testing.T, blocks ...string) string {
	t.Helper()
	text := fmt.Sprintln("num_ranks", len(blocks))
	for rank, block := range blocks {
		text += fmt.Sprintf("rank %d {\n%s\n}\n", rank, strings.ReplaceAll(block, ";", "\n"))
	}
	name := filepath.Join(t.TempDir(), "s.goal")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestGoalOnTheFabricTakesAsLongAsPingpong(t *testing.T) {
	for _, bytes := range []int{8, 1 << 20} {
		file := writeSchedule(t,
			fmt.Sprintf("c: calc 5000; a: send %db to 1; b: recv %[1]db from -1 tag -1; a requires c; b irequires a", bytes),
			fmt.Sprintf("a: recv %db from 0; b: send %[1]db to 0 tag 7; b requires a", bytes))
		run := simulate(t, backend.Options{PerRank: true}, `
cluster: {nodes: 3, costs: {call: 0ns}}
job: {ranks_per_node: 1}
workload: [{op: pingpong, bytes: %d}, {op: goal, file: %q}, {op: goal, file: %[2]q, warmup: 1, iterations: 3, sync: barrier}]`, bytes, file)
		pingpong, once, thrice := run.Rows[0], run.Rows[1], run.Rows[2]
		if got, want := once.RankTimes[0], 5_000_000+2*pingpong.Avg; max(got-want, want-got) > 2 {
			t.Errorf("%d bytes: rank 0 finishes at %d ps, want %d", bytes, got, want)
		}
		if len(once.RankTimes) != 2 || once.Messages != 2 || thrice.Messages != 2 || !strings.Contains(fmt.Sprint(run.Warnings), "first 2 of the job's 3 ranks") {
			t.Errorf("%d bytes: got %+v", bytes, run)
		}
	}
}

func TestAnUnmatchedScheduleStalls(t *testing.T) {
	for want, blocks := range map[string][]string{
		"rank 1 waits for a message (FILE:6) from rank 0":                       {"send 8b to 1 tag 1", "recv 8b from 0 tag 2"},
		"rank 0 waits for a matching receive (FILE:3) from rank 1":              {"send 999999b to 1", "calc 1"},
		"rank 1 waits for a receive of its own for the message with tag 4 from": {"send 8b to 1 tag 4", "calc 1"},
		"rank 0 waits for a message (FILE:3) from any rank":                     {"a: recv 8b from -1; b: send 8b to 0; b requires a"},
	} {
		file := writeSchedule(t, blocks...)
		for _, cluster := range []string{"nodes: 1", "loggp: {latency: 1us}"} {
			s, err := scenario.Read(fmt.Sprintf("cluster: {%s}\nworkload: [{op: goal, file: %q}]", cluster, file))
			if err != nil {
				t.Fatal(err)
			}
			run := launch.Run(t.Context(), s, backend.Options{})
			if run.Outcome != result.OutcomeStall || !strings.Contains(run.Errors[0].Message, strings.Replace(want, "FILE", file, 1)) {
				t.Errorf("%s: got %s %v, want %s", cluster, run.Outcome, run.Errors, want)
			}
		}
	}
}

func TestGoalAndLogGPMistakesAreRefused(t *testing.T) {
	const loggp = "cluster: {loggp: {gap: 1us}"
	step := func(keys string, blocks ...string) string {
		return fmt.Sprintf("\nworkload: [{op: goal, file: %q%s}]", writeSchedule(t, blocks...), keys)
	}
	for text, want := range map[string]string{
		loggp + ", link: {latency: 1us}}":                            "cluster.link: this has no effect",
		loggp + "}\nparams: {transports: [self, shm]}":               "transports: this has no effect",
		loggp + "}\nbackend: emu":                                    "only the backend sim",
		loggp + "}" + step(", iterations: 2", ""):                    "runs once",
		loggp + "}\njob: {ranks: 1}" + step("", "", ""):              "2 ranks, and the job only 1",
		loggp + "}" + step("", "a: calc 1; a requires a"):            "s.goal:4: this dependency is part of a cycle",
		"cluster: {nodes: 1}" + step("", "send 1b to 0 tag -1"):      "s.goal:3: a send with tag -1",
		"cluster: {nodes: 1}" + step(", data: verify", ""):           "no data to verify",
		"cluster: {nodes: 1}\nworkload: [{op: goal, file: no.goal}]": "workload.0.file: open no.goal",
	} {
		s, err := scenario.Read(text)
		if err == nil {
			err = launch.Check(s, backend.Options{})
		}
		if _, ok := errors.AsType[*scenario.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
