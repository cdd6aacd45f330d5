package simtest_test

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/hw/verbs"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/scenarios/simtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const pair = "cluster: {nodes: 2}\njob: {ranks_per_node: 1}\n"

// recorder is a test that keeps its failure.
type recorder struct{ failure string }

func (*recorder) Helper()             {}
func (r *recorder) Fatal(args ...any) { r.failure += fmt.Sprint(args...) }

func (r *recorder) want(t *testing.T, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(r.failure) {
		t.Errorf("the failure does not match %s:\n%s", pattern, r.failure)
	}
}

func TestARankFunctionThatGoesWrongFailsWithRankAndTime(t *testing.T) {
	for name, c := range map[string]struct {
		misstep func(*mpi.Comm) error
		want    string
	}{
		"error": {func(*mpi.Comm) error { return errors.New("no luck") }, `rank 1: .* at 3\.000 us: no luck`},
		"panic": {func(*mpi.Comm) error { panic("oh") }, `(?s)rank 1: .* at 3\.000 us: panic: oh.*simtest_test.go`},
		"poll": {func(c *mpi.Comm) error {
			for {
				if found, _, err := mpi.Iprobe(c, 0, 0); found || err != nil {
					return err
				}
			}
		}, `stall at .*\n  rank 1 waits for anything, after \d+ fruitless polls`},
	} {
		t.Run(name, func(t *testing.T) {
			var r recorder
			simtest.Run(&r, pair, func(comm *mpi.Comm) error {
				comm.Compute(3 * mpi.Microsecond)
				if comm.Rank() == 0 {
					return nil
				}
				return c.misstep(comm)
			})
			r.want(t, c.want)
		})
	}
}

func TestDeviceCodeThatGoesWrongFailsWithRankAndTime(t *testing.T) {
	open := func(r *simtest.Rank) verbs.Context { return must(r.Verbs.Open("mlx5_0")) }
	for name, c := range map[string]struct {
		misstep func(*simtest.Rank)
		want    string
	}{
		"panic":    {func(*simtest.Rank) { panic("oh") }, `^error: rank 1: failed at 3 µs: panic: oh(\n\t\S+simtest_test.go:\d+){2}$`},
		"exit":     {func(*simtest.Rank) { runtime.Goexit() }, `rank 1: failed at 3 µs: the code ended its goroutine`},
		"exchange": {func(r *simtest.Rank) { simtest.Exchange(r, 0) }, `rank 1 has waited in Exchange since 3 µs`},
		"completions": {func(r *simtest.Rank) {
			for cq := must(open(r).CreateCQ(1, nil, 0)); ; {
				must(cq.Poll(make([]verbs.WC, 1)))
			}
		}, `rank 1 has polled in vain since 3[.\d]* µs`},
		"events": {func(r *simtest.Rank) {
			for device := open(r); ; r.Sleep(host.Microsecond) {
				device.NextEvent()
			}
		}, `rank 1 has polled in vain since 3 µs`},
		"channel": {func(r *simtest.Rank) {
			for channel := must(open(r).CreateChannel()); ; {
				must(0, channel.Wait(time.Second))
			}
		}, `rank 1 has polled in vain since 3 µs`},
	} {
		t.Run(name, func(t *testing.T) {
			var rec recorder
			simtest.RunDevices(&rec, pair, func(r *simtest.Rank) error {
				r.Sleep(3 * host.Microsecond)
				if r.ID == 1 {
					c.misstep(r)
				}
				return nil
			})
			rec.want(t, c.want)
		})
	}
}

func TestASpinThatCallsNothingIsReported(t *testing.T) {
	var rec recorder
	var released atomic.Bool
	defer released.Store(true)
	simtest.RunDevicesWithPatience(&rec, pair, func(r *simtest.Rank) error {
		for r.Sleep(3 * host.Microsecond); r.ID == 1 && !released.Load(); {
			runtime.Gosched()
		}
		return nil
	}, time.Second)
	rec.want(t, `rank 1 has not let virtual time pass since 3 µs`)
}

func TestAPollUntilADeadlineEndsNearIt(t *testing.T) {
	simtest.RunDevices(t, pair, func(r *simtest.Rank) error {
		for r.Now() < host.Millisecond {
			r.Yield()
		}
		if late := r.Now() - host.Millisecond; late > 100*host.Nanosecond {
			return fmt.Errorf("%d ps late", late)
		}
		return nil
	})
}

func TestFaultsReachDeviceCodeThatOnlyWaits(t *testing.T) {
	simtest.RunDevices(t, pair+"faults: [{kind: kill, rank: 1, at: 5ms}]\nexpect: {error: killed at 5 ms, rank: 1}", func(r *simtest.Rank) error {
		if r.ID == 1 {
			simtest.Exchange(r, 0)
		}
		return nil
	})
}

func TestEachPointOfASweepRunsAndTheFirstFailureIsNamed(t *testing.T) {
	var rec recorder
	simtest.Run(&rec, "job: {ranks_per_node: 1}\ncluster: {}\nsweep: {cluster.nodes: 2..6}", func(c *mpi.Comm) error {
		if c.Rank() == 3 {
			return errors.New("one too many")
		}
		return nil
	})
	rec.want(t, `^error: at cluster.nodes=4: rank 3: [^\n]*one too many$`)
}

func TestScenariosThatWouldTestNothingAreRefused(t *testing.T) {
	idle := func(*mpi.Comm) error { return nil }
	for want, try := range map[string]func(simtest.T){
		"no such file":              func(t simtest.T) { simtest.Run(t, "absent.yaml", idle) },
		`scenario:3: .*unknown key`: func(t simtest.T) { simtest.Run(t, pair+"falts: []", idle) },
		"nothing to run":            func(t simtest.T) { simtest.Run(t, pair, nil) },
		"no step runs the program":  func(t simtest.T) { simtest.Run(t, pair+"workload: [{op: barrier}]", idle) },
		"in virtual time":           func(t simtest.T) { simtest.Run(t, pair+"backend: real", idle) },
		"runs on emu, not sim":      func(t simtest.T) { simtest.RunDevices(t, pair+"backend: sim", nil) },
		"remove the workload":       func(t simtest.T) { simtest.RunDevices(t, pair+"workload: [{op: barrier}]", nil) },
	} {
		var rec recorder
		try(&rec)
		rec.want(t, want)
	}
}

func TestDeviceCodeRunsBesideNeighborsAndStillStalls(t *testing.T) {
	simtest.RunDevices(t, `
		cluster: {nodes: 4}
		job: {ranks_per_node: 1}
		neighbors: [{hosts: "node[2-3]", ranks_per_node: 1, workload: [{op: bandwidth, bytes: 64KiB, window: 1}]}]
		expect: {outcome: stall, ports: [{port: "node2 mlx5_0:1", sent_bytes: "> 4MiB"}]}
	`, func(r *simtest.Rank) error {
		r.Sleep(host.Millisecond)
		if r.ID == 1 {
			simtest.Exchange(r, 0)
		}
		return nil
	})
}
