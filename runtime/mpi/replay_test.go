package mpi_test

import (
	"sync/atomic"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

func TestARepeatedCallIsPlannedOnceAndReplayedOnAnyBuffers(t *testing.T) {
	for _, backend := range []string{"sim", "emu"} {
		var plans, rounds atomic.Int64
		pair := &schedule.Algorithm{
			Op: schedule.Allreduce, Name: "pair",
			Scratch:  func(c *schedule.Call) int64 { return c.Bytes },
			Fallback: func(*schedule.Call) (name, why string) { plans.Add(1); return "", "" },
			Round: func(c *schedule.Call, i int, r *schedule.Round) bool {
				rounds.Add(1)
				if i == 0 {
					r.Recv(1-c.Rank, c.Scratch(0))
					r.Send(1-c.Rank, c.In())
				} else {
					r.Reduce(c.Out(), c.In(), c.Scratch(0))
				}
				return i < 2
			},
		}
		library := only(func(world *mpi.Comm) error {
			c := world.Using(mpi.Choice{Algorithm: "pair"})
			for i := range 500 {
				first, second := make([]int, 1), make([]int, 1)
				request := mpi.Iallreduce(c, []int{i + c.Rank()}, first, mpi.Sum)
				must(mpi.Barrier(world))
				got(request.Wait())
				must(mpi.Allreduce(c, first, second, mpi.Sum))
				same(second, 4*i+2)
			}
			return nil
		})
		library.Algorithms = []*schedule.Algorithm{pair}
		run := launchWith(t, "backend: "+backend+"\ncluster: {nodes: 1}\njob: {ranks: 2}\n"+once, library)
		if run.Outcome != result.OutcomeOK {
			t.Fatalf("%s: %v", backend, run.Errors)
		}
		if plans.Load() > 2 || rounds.Load() > 20 {
			t.Errorf("on %s, 1000 calls on each rank asked for %d fallbacks and %d rounds", backend, plans.Load(), rounds.Load())
		}
	}
}

func TestAStalledProgramMayCallCollectivesAsItUnwinds(t *testing.T) {
	run := launchWith(t, dealt(2)+once, only(func(world *mpi.Comm) error {
		if world.Rank() == 1 {
			_, err := mpi.Recv(world, make([]byte, 1), 0, 0)
			return err
		}
		defer func() { must(mpi.Barrier(world)) }()
		return mpi.Barrier(world)
	}))
	expect(t, run, result.OutcomeStall, "rank 0, in barrier")
}
