package simtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/virtual"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/sim"
)

var errTestTimeout = errors.New("the ranks were still busy when go test's -timeout was near")

// RunDevices runs blocking code on every rank, with the emulated devices of its node and
// the scenario's faults, but none of simrun's runtime. The scenario has no workload.
func RunDevices(t T, source string, code func(r *Rank) error) *result.Run {
	t.Helper()
	return runDevices(t, source, code, 10*time.Second)
}

func runDevices(t T, source string, code func(r *Rank) error, patience time.Duration) *result.Run {
	t.Helper()
	return runEachPoint(t, source, func(ctx context.Context, s *scenario.Scenario) (*result.Run, error) {
		if err := checkForDevices(s); err != nil {
			return nil, err
		}
		launched, err := backend.NewJob(s, backend.Options{Counters: true})
		if err != nil {
			return nil, err
		}
		devices, err := virtual.NewDevices(ctx, launched)
		if err != nil {
			return nil, err
		}
		run, err := (&job{devices: devices, code: code}).watch(ctx, patience)
		if err == nil {
			launched.Judge(run)
		}
		return run, err
	})
}

func checkForDevices(s *scenario.Scenario) error {
	if len(s.Workload) > 0 {
		return s.Errorf("workload", "RunDevices runs its own code; remove the workload, or call Run")
	}
	if s.Backend != scenario.Emu {
		return s.Errorf("backend", "code that uses devices itself runs on emu, not %s; set backend: emu", s.Backend)
	}
	for _, key := range [...]string{"expect.metrics", "expect.transports"} {
		if s.Has(key) {
			return s.Errorf(key, "code that uses devices itself has no rows and no transports; remove the key")
		}
	}
	return nil
}

// job is the ranks of one run.
type job struct {
	devices *virtual.Devices
	code    func(*Rank) error
	ranks   []*Rank
	// exchange is the exchange that ranks are arriving at.
	exchange *exchange
	// turn is the latest resumption of a rank, for the watchdog.
	turn atomic.Pointer[turn]
}

type turn struct {
	rank int
	at   sim.Time
}

// watch runs the job aside. Go code that spins without a call cannot be stopped, so once a
// rank has kept its turn for too long on the wall clock, it is reported and left behind.
func (j *job) watch(ctx context.Context, patience time.Duration) (*result.Run, error) {
	done := make(chan *result.Run, 1)
	go func() { done <- j.run(ctx) }()
	ticker := time.NewTicker(patience)
	defer ticker.Stop()
	for before := j.turn.Load(); ; {
		select {
		case run := <-done:
			return run, nil
		case <-ticker.C:
			now := j.turn.Load()
			if now != nil && now == before {
				return nil, fmt.Errorf("rank %d has not let virtual time pass since %v, for %v on the wall clock; a loop that watches memory must call Rank.Yield",
					now.rank, now.at, patience)
			}
			before = now
		}
	}
}

func (j *job) run(ctx context.Context) *result.Run {
	world := j.devices.World
	for id := range world.Size() {
		j.ranks = append(j.ranks, j.newRank(id))
	}
	world.Start(func(id int) host.Program { return (*program)(j.ranks[id]) })
	run := &result.Run{Outcome: result.OutcomeOK}
	if err := j.devices.Run(ctx); err != nil {
		message := fmt.Sprintf("at %v: %v", world.Now(), err)
		run.Errors = []result.Error{{Message: message, Ranks: world.Unfinished()}}
		run.Outcome = result.OutcomeError
		run.Unmet = []string{"the run was cut short"}
	} else if stuck := world.Unfinished(); len(stuck) > 0 && len(world.Failures()) == 0 {
		run.Errors = []result.Error{{Message: j.describeStall(stuck), Ranks: stuck}}
		run.Outcome = result.OutcomeStall
	}
	// A rank that has called runtime.Goexit takes with it the goroutine that unwinds it.
	for _, r := range j.ranks {
		var aside sync.WaitGroup
		aside.Go(r.stop)
		aside.Wait()
	}
	j.turn.Store(nil)
	j.devices.Finish(run)
	return run
}

func (j *job) describeStall(stuck []int) string {
	const most = 12
	lines := []string{"stall:"}
	for _, id := range stuck[:min(len(stuck), most)] {
		r := j.ranks[id]
		line := fmt.Sprintf("rank %d %s since %v", id, r.waitsFor, r.waitsSince)
		lines = append(lines, strings.Join(append([]string{line}, r.library.Waits()...), "; "))
	}
	if len(stuck) > most {
		lines = append(lines, fmt.Sprintf("and %d more ranks wait", len(stuck)-most))
	}
	return strings.Join(lines, "\n  ")
}
