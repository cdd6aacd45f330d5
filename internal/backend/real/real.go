//go:build linux

// Package real runs a job on this machine's own devices, with a process for each rank.
package real

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
	"encoding/json"

	"fmt"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	hostposix "github.com/simrun/simrun/hw/host/posix"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real/bootstrap"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/param"
)

// minStallTimeout is how long all ranks of a real run may wait before that counts as a stall.
const minStallTimeout = time.Minute

// jobSpec is what every rank of a real run is told. The cluster is no part of it.
type jobSpec struct {
	Workload         []scenario.Step
	Params           []param.Setting
	Rules            []coll.Rule
	Env              map[string]string
	MapBy            scenario.MapBy
	PerRank, Traffic bool
	Once             bool
	RowTime          time.Duration
	Key              [16]byte
}

// rankReport is a rank's final report.
type rankReport struct {
	Errors   []result.Error
	Waiter   *backend.Waiter // if it was stopped in the middle of a row
	Idle     time.Duration   // how long it had then only waited
	Warnings []string
	Traffic  []result.Flow
	Ledger   mpi.Ledger
}

// encode is for types that have nothing which gob could refuse.
func encode[T any](value T) []byte {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		panic(err)
	}
	return data.Bytes()
}

func decode[T any](data []byte) (value T, err error) {
	if err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value); err != nil {
		err = fmt.Errorf("the ranks run different versions of this program: %w", err)
	}
	return value, err
}

func decodeAll[T any](parts [][]byte) (all []T, err error) {
	for _, part := range parts {
		value, err := decode[T](part)
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}

func specOf(j *backend.Job) []byte {
	o := jobSpec{Workload: j.Workload, Rules: j.Rules, Env: j.Job.Env, MapBy: j.Job.MapBy, PerRank: j.Options.PerRank, Traffic: j.Options.Traffic}
	o.RowTime = cmp.Or(j.Options.RowTime, defaultRowTime)
	o.Once = j.Options.Once
	o.Params = slices.DeleteFunc(j.Params.All(), func(s param.Setting) bool { return s.Source == param.Default })
	_, _ = rand.Read(o.Key[:]) // never fails
	// JSON, because gob cannot tell a key that is unset from one that is set to 0.
	data, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	return data
}

func stallTimeout(j *backend.Job) time.Duration { return max(j.Options.Timeout, minStallTimeout) }

// coordinate has the coordinator see one run through.
func coordinate(ctx context.Context, j *backend.Job, c *bootstrap.Coordinator) bootstrap.Outcome {
	if j.Options.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.Options.Timeout)
		defer cancel()
	}
	return c.Run(ctx, specOf(j), stallTimeout(j))
}

// Check finds what would fail only on this host.
func Check(j *backend.Job) error {
	if _, err := j.Params.WithEnv(os.LookupEnv); err != nil {
		return j.Errorf("backend", "in the environment: %v", err)
	}
	if err := bootstrap.CheckLauncher(); err != nil {
		return j.Errorf("backend", "%v", err)
	}
	if bootstrap.Launched() || j.Options.Force {
		return nil
	}
	// A process takes some 20 MiB, and each maps the segments of all the others.
	if most := max(128, 2*runtime.NumCPU()); j.Size() > most {
		return j.Errorf("job.ranks", "%d ranks would be as many processes on this host, which has %d CPUs, and the limit is %d; "+
			"set job.ranks, start simrun under srun or mpirun, or run it anyway with --force", j.Size(), runtime.NumCPU(), most)
	}
	memory := backend.MachineMemory()
	for _, t := range j.Tasks() {
		if spec := j.Spec(t, j.Size()); spec.Payload(j.Size()) > memory {
			return j.Errorf(t.Key("bytes"), "the ranks' buffers take about %.3g GiB, and this host has %.3g GiB; use a smaller size, or run it anyway with --force",
				spec.Payload(j.Size())/(1<<30), memory/(1<<30))
		}
	}
	return nil
}

// Run runs a process for each rank: those of the launcher, or else children of this one.
func Run(ctx context.Context, j *backend.Job) *result.Run {
	if j.Options.CPUs != nil {
		restore, err := hostposix.Confine(j.Options.CPUs)
		if err != nil {
			return backend.Fail(&result.Run{Seed: j.Seed}, err)
		}
		defer restore()
	} else if bootstrap.Launched() {
		return runLaunched(ctx, j)
	}
	entry := bootstrap.Early
	if j.Options.Library != nil {
		entry = bootstrap.Late
	}
	var env []string
	for name, value := range j.Job.Env {
		env = append(env, name+"="+value)
	}
	group, err := bootstrap.Spawn(j.Size(), entry, os.Args, append(env, os.Environ()...))
	if err != nil {
		return backend.Fail(&result.Run{Seed: j.Seed}, err)
	}
	outcome := coordinate(ctx, j, group.Coordinator)
	group.Close(time.Second)
	return conclude(ctx, j, outcome, group.Ending)
}

func init() { serveIfSpawned(bootstrap.Early, backend.Options{}) }

// Serve must be called first thing in main, or TestMain, by a binary that runs a library
// on the real backend. Its ranks are new processes of the same binary, and in those Serve
// plays the rank's part and never returns. In any other process it does nothing.
func Serve(library *mpi.Library) { serveIfSpawned(bootstrap.Late, backend.Options{Library: library}) }

// serveIfSpawned turns the process into a rank, never to return, if it was started to become one now.
func serveIfSpawned(entry bootstrap.EntryPoint, o backend.Options) {
	member, err := bootstrap.Spawned(entry)
	if member == nil && err == nil {
		return
	}
	var run *bootstrap.Run
	if err == nil {
		run, err = member.Next(context.Background())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "simrun:", err)
		os.Exit(1)
	}
	// Before main this goroutine is tied to its thread, which would make each preemption a system call.
	done := make(chan struct{})
	go func() {
		defer close(done)
		serve(member, run, o, false)
	}()
	<-done
	syscall.Exit(0) // not os.Exit, which a test binary takes for a mistake
}

func death(rank int, how string) result.Error {
	return result.Error{Ranks: []int{rank}, Message: "died (" + how + ")"}
}

// conclude makes the result from what the coordinator heard. Ending says what became of a rank's process.
func conclude(ctx context.Context, j *backend.Job, o bootstrap.Outcome, ending func(rank int) string) *result.Run {
	run := &result.Run{Outcome: result.OutcomeOK, Seed: j.Seed}
	var err error
	if run.Rows, err = decodeAll[result.Row](o.Ranks[0].Notes); err != nil {
		return backend.Fail(run, err)
	}
	var deaths []result.Error
	var waiters []backend.Waiter
	var ledgers []mpi.Ledger
	// A time-out has met a stall, and not just a long run, if some rank is stuck and none at work.
	silent, busy := false, false
	for rank, record := range o.Ranks {
		var last rankReport
		switch record.Status {
		case bootstrap.Lost:
			deaths = append(deaths, death(rank, ending(rank)))
		case bootstrap.Left:
			last.Errors = []result.Error{{Ranks: []int{rank}, Message: bootstrap.ErrLeft.Error()}}
		case bootstrap.Silent:
			silent = true
			last.Waiter = &backend.Waiter{Rank: rank, Doing: "does not answer: it is stopped, or busy outside the library"}
		default:
			if last, err = decode[rankReport](record.Last); err != nil {
				return backend.Fail(run, err)
			}
		}
		ledgers = append(ledgers, last.Ledger)
		if last.Waiter != nil {
			waiters = append(waiters, *last.Waiter)
			busy = busy || last.Idle < min(j.Options.Timeout/4, time.Second)
		}
		for _, e := range last.Errors {
			run.Errors = result.MergeError(run.Errors, e)
		}
		run.Warn(last.Warnings...)
		run.Traffic = append(run.Traffic, last.Traffic...)
	}
	run.Errors = append(deaths, run.Errors...)
	switch {
	case !slices.ContainsFunc(o.Ranks, func(a bootstrap.RankRecord) bool { return a.Status != bootstrap.Succeeded }):
	case ctx.Err() != nil:
		j.CutShort(run, context.Cause(ctx))
	case len(run.Errors) > 0:
		run.Outcome = result.OutcomeError
	case o.Stalled:
		run.Outcome, run.Errors = backend.Diagnose(waiters, fmt.Sprintf("after %v without progress", stallTimeout(j)))
	case !silent && (busy || len(waiters) == 0):
		j.CutShort(run, fmt.Errorf("the run did not end within the timeout of %v, though no stall was seen; give it more time, or less work", j.Options.Timeout))
	default:
		run.Outcome, run.Errors = backend.Diagnose(waiters, fmt.Sprintf("at the time-out of %v", j.Options.Timeout))
	}
	backend.AuditPrograms(run, ledgers)
	return run
}
