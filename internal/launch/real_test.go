package launch_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/scenarios"
)

func onReal(t *testing.T, format string, args ...any) *scenario.Scenario {
	t.Helper()
	t.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	s, err := scenario.Read("backend: real\ncluster: {nodes: 1}\n" + fmt.Sprintf(format, args...))
	if err == nil {
		err = launch.Check(s, backend.Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func succeeds(t *testing.T, s *scenario.Scenario, o backend.Options) *result.Run {
	t.Helper()
	run := launch.Run(t.Context(), s, o)
	if run.Outcome != result.OutcomeOK {
		t.Fatalf("%s after %d rows: %v", run.Outcome, len(run.Rows), run.Errors)
	}
	return run
}

func trafficOf(t *testing.T, run *result.Run) string {
	var csv strings.Builder
	if err := result.WriteTraffic(&csv, run); err != nil {
		t.Fatal(err)
	}
	return csv.String()
}

// carriesEveryCollective runs each algorithm with checked data over one transport. Of
// three iterations the second is recorded, and the third replays it.
func carriesEveryCollective(t *testing.T, transport string, ranks int, params, sizes string) *result.Run {
	t.Helper()
	settings, err := coll.NewSettings(onReal(t, "job: {ranks: 1}").Params)
	if err != nil {
		t.Fatal(err)
	}
	workload := fmt.Sprintf("\n- {op: pingpong, bytes: %s, iterations: 3, warmup: 0}\n- {op: bandwidth, bytes: %[1]s, window: 20, iterations: 1, warmup: 0}", sizes)
	for _, op := range schedule.Ops() {
		names := []string{"auto"}
		for _, algorithm := range settings.Algorithms(op) {
			names = append(names, algorithm.Name)
		}
		if op <= schedule.Allreduce {
			names = append(names, "hierarchical")
		}
		for _, name := range names {
			bytes := sizes
			if op == schedule.Barrier {
				bytes = "0"
			}
			workload += fmt.Sprintf("\n- {op: %v, algorithm: %s, bytes: %s, iterations: 3, warmup: 0}", op, name, bytes)
		}
	}
	run := succeeds(t, onReal(t, "job: {ranks: %d}\nparams: {%s}\nworkload:%s", ranks, params, workload), backend.Options{Traffic: true, Timeout: 8 * time.Minute})
	for _, row := range run.Rows {
		if row.Verified == (row.Op == "barrier") || row.Ranks != ranks || row.Min <= 0 || row.Span < row.Min {
			t.Errorf("%+v", row)
		}
	}
	if !strings.Contains(trafficOf(t, run), "\n0,1,"+transport+",") {
		t.Errorf("nothing went over %s:\n%s", transport, trafficOf(t, run))
	}
	return run
}

func TestRealCollectivesOverShm(t *testing.T) {
	carriesEveryCollective(t, "shm", 4, "transports: [self, shm]", "40000")
	carriesEveryCollective(t, "shm", 3, "transports: [self, shm], shm.single_copy: false", "[12, 40000]")
}

func TestOneNodeSendsTheSameOnEveryBackend(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	s, err := scenarios.Load("one-node")
	if err != nil {
		t.Fatal(err)
	}
	for i := range s.Workload {
		s.Workload[i].Iterations = 3
	}
	var want string
	for _, on := range []scenario.Backend{scenario.Sim, scenario.Emu, scenario.Real} {
		s.Backend = on
		run := succeeds(t, s, backend.Options{Traffic: true})
		got := trafficOf(t, run)
		for _, row := range run.Rows {
			got += fmt.Sprintln(row.Op, row.Algorithm, row.Nodes, row.Ranks, row.Bytes, row.Messages, row.Verified)
		}
		if on == scenario.Sim {
			want = got
		} else if got != want {
			t.Errorf("%s:\n%s\nsim:\n%s", on, got, want)
		}
	}
}

func TestRealChoosesCountsAndTimesCompute(t *testing.T) {
	run := succeeds(t, onReal(t, "job: {ranks: 2}\nworkload: [{op: pingpong}, {op: compute, time: 3ms}]"), backend.Options{Traffic: true, PerRank: true})
	if flow := run.Traffic[0]; flow.Messages < 10 || run.Rows[0].Messages != 2 {
		t.Errorf("%+v in %+v", flow, run.Rows[0])
	}
	if row := run.Rows[1]; row.Min < 3e9 || len(row.RankTimes) != 2 {
		t.Errorf("%+v", row)
	}
}

func TestRealStartUpFailureIsOneMessage(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	run := launch.Run(t.Context(), onReal(t, "job: {ranks: 3}\nparams: {shm.directory: %q}\nworkload: [{op: barrier}]", absent), backend.Options{})
	if run.Outcome != result.OutcomeError || len(run.Errors) != 1 || !strings.Contains(run.Errors[0].Error(), "ranks 0-2") || !strings.Contains(run.Errors[0].Message, absent) {
		t.Error(run.Outcome, run.Errors)
	}
}

func TestRealDeclinesPSM2WithoutADeviceAtOnce(t *testing.T) {
	s := onReal(t, "job: {ranks: 2}\nparams: {transports: [self, psm2], psm2.root: %q}\nworkload: [{op: barrier}]", t.TempDir())
	run := launch.Run(t.Context(), s, backend.Options{Timeout: 10 * time.Second})
	if run.Outcome != result.OutcomeError || len(run.Errors) != 1 || !strings.Contains(run.Errors[0].Message, "no Omni-Path device") {
		t.Error(run.Outcome, run.Errors)
	}
}

func TestRealRefusesALauncherThatItCannotJoin(t *testing.T) {
	s := onReal(t, "job: {ranks: 2}\nworkload: [{op: barrier}]")
	for size, refused := range map[string]bool{"1": false, "4": true} {
		t.Setenv("MV2_COMM_WORLD_SIZE", size)
		if err := launch.Check(s, backend.Options{Force: true}); (err != nil) != refused {
			t.Errorf("as one of %s: %v", size, err)
		}
	}
}

func TestRealRefusesWhatThisHostCannotRun(t *testing.T) {
	s, err := scenario.Read("backend: real\ncluster: {nodes: 1024}\nworkload: [{op: barrier}]")
	if err != nil {
		t.Fatal(err)
	}
	if err := launch.Check(s, backend.Options{}); err == nil || !strings.Contains(err.Error(), "--force") {
		t.Errorf("32768 processes: %v", err)
	}
	if s, err = scenario.Read("backend: real\ncluster: {nodes: 1}\nworkload: [{op: alltoall, bytes: 1TiB}]"); err != nil {
		t.Fatal(err)
	}
	if err := launch.Check(s, backend.Options{}); err == nil || !strings.Contains(err.Error(), "this host has") {
		t.Errorf("2 PiB of buffers: %v", err)
	}
	t.Setenv("MV2_NUM_HCAS", "many")
	if err := launch.Check(s, backend.Options{Force: true}); err == nil || !strings.Contains(err.Error(), "MV2_NUM_HCAS") {
		t.Errorf("a bad variable: %v", err)
	}
}

func TestRanksThatShareCoresAreFlagged(t *testing.T) {
	s := onReal(t, "job: {ranks: 2}\nworkload: [{op: pingpong, iterations: 40}, {op: allreduce, iterations: 40}]")
	s.Job.Ranks, s.Cluster.Node.CoresPerSocket = runtime.NumCPU()+1, runtime.NumCPU()+1
	run := succeeds(t, s, backend.Options{Force: true})
	for _, row := range run.Rows {
		if s := row.Samples; s.Disturbed != result.SharedCores || s.Fastest <= 0 || s.Fastest > min(s.Median, row.Avg) {
			t.Errorf("%+v of %+v", s, row)
		}
	}
	if !strings.Contains(strings.Join(run.Warnings, "\n"), "disturbed in 2 of 2 rows (shared cores)") {
		t.Error(run.Warnings)
	}
}
