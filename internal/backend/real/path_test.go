//go:build linux

package real

import (
	"errors"
	"testing"

	"github.com/simrun/simrun/hw/hfi1/psm2"
	hostposix "github.com/simrun/simrun/hw/host/posix"
	shmposix "github.com/simrun/simrun/hw/shm/posix"
	"github.com/simrun/simrun/hw/verbs/ibv"
	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/transport"
	"github.com/simrun/simrun/runtime/workload"
)

// inTurns runs a step on two ranks that share real memory and take turns on one thread,
// which leaves only the software's part of a message's time.
func inTurns(t testing.TB, step string) func(iterations int) {
	s, err := scenario.Read("backend: real\ncluster: {nodes: 1}\njob: {ranks: 2}\nparams: {transports: [self, shm]}\nworkload: [{sync: none, " + step + "}]")
	if err != nil {
		t.Fatal(err)
	}
	var calls int
	j, err := backend.NewJob(s, backend.Options{Library: programs(&calls)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.ClosePrograms)
	part := &transport.Job{Settings: transport.ReadSettings(s.Params), Segments: j.Segments()}
	for rank := range 2 {
		part.Local = append(part.Local, transport.Hardware{Host: hostposix.New(), Memory: shmposix.New(shmposix.Config{Rank: rank}), Verbs: ibv.Load, PSM2: psm2.Load})
	}
	session, err := transport.Start(part)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	group := coll.NewWorld(j.Settings, realLayout{session.Plan, make([]ladder.Position, 2), []int32{0, 0}})
	var ranks [2]coll.Rank
	for rank, hw := range part.Local {
		ranks[rank].Init(group, rank, coll.Devices{Host: hw.Host, Endpoint: session.Ranks[rank].Endpoint, Memory: hw.Memory}, &coll.Workspace{})
	}
	return func(iterations int) {
		spec := j.Spec(j.Tasks()[0], 2)
		spec.Iterations, spec.CheckLast = iterations, true
		if spec.Kind == workload.Program {
			spec.Iterations, calls = 1, iterations
		}
		row, err := workload.NewRow(group, spec)
		if err != nil {
			t.Fatal(err)
		}
		var runners [2]workload.Runner
		for rank := range runners {
			runners[rank].Begin(&ranks[rank], row)
			runners[rank].Release()
		}
		for done := [2]bool{}; done != [2]bool{true, true}; {
			for rank := range runners {
				if done[rank], err = runners[rank].Progress(); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

// programs repeat a few calls.
func programs(calls *int) *mpi.Library {
	repeated := func(call func(world *mpi.Comm, in, out []int32) error) mpi.Program {
		return func(world *mpi.Comm) (err error) {
			in, out := make([]int32, 2), make([]int32, 2)
			for i := 0; i < *calls && err == nil; i++ {
				err = call(world, in, out)
			}
			return err
		}
	}
	return &mpi.Library{Programs: map[string]mpi.Program{
		"barrier":   repeated(func(world *mpi.Comm, _, _ []int32) error { return mpi.Barrier(world) }),
		"allreduce": repeated(func(world *mpi.Comm, in, out []int32) error { return mpi.Allreduce(world, in, out, mpi.Sum) }),
		"mixed": repeated(func(world *mpi.Comm, in, out []int32) error {
			peer := 1 - world.Rank()
			_, err := mpi.Sendrecv(world, in, peer, 0, out, peer, 0)
			return errors.Join(err, mpi.Bcast(world, in, 1), mpi.Allreduce(world, out, out, mpi.Max))
		}),
	}}
}

var realSteps = []string{
	"op: pingpong", "op: barrier", "op: allreduce", "op: allreduce, algorithm: hierarchical", "op: pingpong, bytes: 16KiB",
	"op: program, name: barrier", "op: program, name: allreduce", "op: program, name: mixed",
}

func TestRealPathAllocatesNothingPerMessage(t *testing.T) {
	for _, step := range realSteps {
		run := inTurns(t, step)
		few := testing.AllocsPerRun(3, func() { run(100) })
		many := testing.AllocsPerRun(3, func() { run(1100) })
		if many > few+100 {
			t.Errorf("%s: %v allocations in 100 iterations, and %v in 1100", step, few, many)
		}
	}
}

func BenchmarkRealPath(b *testing.B) {
	for _, step := range realSteps {
		b.Run(step, func(b *testing.B) {
			run := inTurns(b, step)
			b.ResetTimer()
			run(b.N)
		})
	}
}
