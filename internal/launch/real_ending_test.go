package launch_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario/result"
)

// endless is a job whose ranks keep their segments in a folder of their own.
const endless = `job: {ranks: 3}
params: {shm.directory: %q}
workload:
- {op: barrier, iterations: 1, warmup: 0}
- {op: barrier, algorithm: linear, iterations: 1000000000, warmup: 0}`

const brief = "job: {ranks: 3}\nparams: {shm.directory: %q}\nworkload: [{op: allreduce, iterations: 5, warmup: 0}]"

// mapping returns, by rank, the processes that have a segment from dir mapped.
func mapping(dir string) map[int]int {
	pids := map[int]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/maps")
	for _, path := range paths {
		if maps, _ := os.ReadFile(path); !bytes.Contains(maps, []byte(dir)) {
			continue
		}
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		for entry := range strings.SplitSeq(string(env), "\x00") {
			for _, name := range []string{"SIMRUN_REAL_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"} {
				var rank int
				if _, err := fmt.Sscanf(entry, name+"=%d", &rank); err == nil {
					pids[rank] = pid
				}
			}
		}
	}
	return pids
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("it never happened that", what)
		}
	}
}

// underWay waits until the ranks of the endless job are in its second step.
func underWay(t *testing.T, dir string) (pids map[int]int) {
	t.Helper()
	eventually(t, "the ranks started", func() bool {
		pids = mapping(dir)
		return len(pids) == 3
	})
	// Start-up takes little CPU time, however long a busy host makes it last.
	ticks := func() int {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pids[0]))
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		user, _ := strconv.Atoi(fields[11])
		system, _ := strconv.Atoi(fields[12])
		return user + system
	}
	before := ticks()
	eventually(t, "the ranks got to work", func() bool { return ticks() > before+15 })
	return pids
}

func leavesNothing(t *testing.T, dir string) {
	t.Helper()
	eventually(t, "the ranks ended", func() bool { return len(mapping(dir)) == 0 })
	if files, err := os.ReadDir(dir); len(files) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", files, err)
	}
}

// disturb does something to the endless job, and returns its result and how long that took to come.
func disturb(ctx context.Context, t *testing.T, act func(dir string, pids map[int]int) error) (*result.Run, time.Duration) {
	t.Helper()
	dir, done := t.TempDir(), make(chan *result.Run, 1)
	s := onReal(t, endless, dir)
	go func() { done <- launch.Run(ctx, s, backend.Options{}) }()
	if err := act(dir, underWay(t, dir)); err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	run := <-done
	took := time.Since(start)
	leavesNothing(t, dir)
	return run, took
}

func TestRealDeadRankEndsTheJob(t *testing.T) {
	run, took := disturb(t.Context(), t, func(_ string, pids map[int]int) error { return syscall.Kill(pids[1], syscall.SIGKILL) })
	if run.Outcome != result.OutcomeError || len(run.Rows) != 1 || took > 5*time.Second ||
		!slices.Equal(run.Errors[0].Ranks, []int{1}) || !strings.Contains(run.Errors[0].Message, "signal: killed") {
		t.Errorf("%s with %d rows after %v: %v", run.Outcome, len(run.Rows), took, run.Errors)
	}
}

func TestRealStallSaysWhoWaitsForWhom(t *testing.T) {
	file := filepath.Join(t.TempDir(), "cycle.goal")
	const cycle = `num_ranks 2
rank 0 {
l1: recv 8b from 1 tag 0
}
rank 1 {
l1: recv 8b from 0 tag 0
}`
	if err := os.WriteFile(file, []byte(cycle), 0o600); err != nil {
		t.Fatal(err)
	}
	s := onReal(t, "job: {ranks: 2}\nworkload: [{op: goal, file: %q}]", file)
	var run *result.Run
	// A busy host may not get through start-up in the first time-out.
	for timeout := 500 * time.Millisecond; timeout < time.Minute; timeout *= 3 {
		run = launch.Run(t.Context(), s, backend.Options{Timeout: timeout})
		if run.Outcome == result.OutcomeStall && regexp.MustCompile(`rank 0 waits for .* from rank 1\n *rank 1 waits for .* from rank 0`).MatchString(run.Errors[0].Message) {
			return
		}
	}
	t.Error(run.Outcome, run.Errors)
}

func TestRealLongRunIsNoStall(t *testing.T) {
	for step, timeout := range map[string]time.Duration{
		"op: barrier": time.Microsecond, "op: compute, time: 100s": time.Second,
	} {
		s := onReal(t, "job: {ranks: 2}\nworkload: [{%s}]\nexpect: {outcome: error}", step)
		run := launch.Run(t.Context(), s, backend.Options{Timeout: timeout})
		if run.Outcome != result.OutcomeError || run.Passed() || !strings.Contains(run.Errors[0].Message, "did not end within the timeout") {
			t.Error(step, run.Outcome, run.Errors, run.Unmet)
		}
	}
}

func TestRealJobsRunSideBySideAndCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	run, _ := disturb(ctx, t, func(dir string, _ map[int]int) error {
		defer cancel()
		succeeds(t, onReal(t, brief, dir), backend.Options{})
		return nil
	})
	if len(run.Errors) != 1 || run.Errors[0].Message != context.Canceled.Error() {
		t.Error(run.Outcome, run.Errors)
	}
}

func TestRealRanksDieWithTheirParent(t *testing.T) {
	const variable = "SIMRUN_TEST_SEGMENTS"
	if dir := os.Getenv(variable); dir != "" {
		t.Fatal(launch.Run(t.Context(), onReal(t, endless, dir), backend.Options{}).Errors)
	}
	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), variable+"="+dir)
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	// A stopped rank cannot notice anything for itself.
	if err := errors.Join(syscall.Kill(underWay(t, dir)[1], syscall.SIGSTOP), parent.Process.Kill()); err != nil || parent.Wait() == nil {
		t.Fatal("the parent was not killed:", err)
	}
	leavesNothing(t, dir)
	succeeds(t, onReal(t, brief, dir), backend.Options{})
}
