package mpi_test

import (
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

func total(c *mpi.Comm, n int) int {
	sum := []int{n}
	must(mpi.Allreduce(c, sum, sum, mpi.Sum))
	return sum[0]
}

func TestSplitOrdersByKeyAndKeepsMessagesApart(t *testing.T) {
	succeed(t, dealt(11)+once, func(world *mpi.Comm) error {
		me, color := world.Rank(), world.Rank()%2
		if me == 10 {
			color = -1
		}
		half := got(world.Split(color, -me))
		if me == 10 {
			same([]*mpi.Comm{half}, nil)
			return nil
		}
		members := make([]int, half.Size())
		must(mpi.Allgather(half, []int{me}, members))
		same(members, 8+color, 6+color, 4+color, 2+color, color)

		twin := got(half.Dup())
		same([]int{twin.Rank(), total(twin, me)}, half.Rank(), 20+5*color)
		if half.Rank() == 1 {
			must(mpi.Send(half, []int{1}, 0, 0))
			must(mpi.Send(twin, []int{2}, 0, 0))
		} else if half.Rank() == 0 {
			in := []int{0, 0}
			status := got(mpi.Recv(twin, in[:1], mpi.AnySource, 0))
			got(mpi.Recv(half, in[1:], mpi.AnySource, 0))
			same(append(in, status.Source), 2, 1, 1)
		}
		return nil
	})
}

func TestBlockingScansAndScatteredReductions(t *testing.T) {
	succeed(t, dealt(3)+once, func(c *mpi.Comm) error {
		me, out := c.Rank(), []int{-1}
		must(mpi.Exscan(c, []int{me + 2}, out, mpi.Prod))
		same(out, []int{-1, 2, 6}[me])
		must(mpi.Scan(c, []int{me + 2}, out, mpi.Prod))
		same(out, []int{2, 6, 24}[me])
		must(mpi.ReduceScatter(c, []int{me + 1, 7 - me, 9}, out, mpi.Min))
		same(out, []int{1, 5, 9}[me])
		counts := []int{2, 0, 1}
		out = make([]int, counts[me])
		must(mpi.ReduceScatterv(c, []int{1 << me, 3, me}, counts, out, mpi.BitXor))
		same(out, [][]int{{7, 3}, {}, {3}}[me]...)
		return nil
	})
}

func TestOneGroupTooManyIsAnErrorUnlessOneIsFreed(t *testing.T) {
	scenario := dealt(12) + "params: {coll.n_groups_supported: 4}\nworkload: [{op: program, name: main, iterations: 3}]"
	succeed(t, scenario, func(world *mpi.Comm) error {
		for i := range 3 {
			c := got(world.Split(world.Rank()%(i+1), 0))
			for j := range 40 {
				same([]int{total(c, j)}, j*c.Size())
			}
			if i < 2 { // the last is left for the next iteration to free
				must(c.Free())
			}
		}
		return nil
	})
	expect(t, launchWith(t, scenario, only(func(world *mpi.Comm) error {
		got(world.Dup())
		_, err := world.Dup()
		return err
	})), result.OutcomeError, "n_groups_supported: a rank needs 6 .* room for 4")
}

func TestCollectivesInFlightOnSeveralCommunicators(t *testing.T) {
	succeed(t, dealt(12)+once, func(world *mpi.Comm) error {
		comms := []*mpi.Comm{world, got(world.Dup()), got(world.Split(world.Rank()%2, 0))}
		var requests []*mpi.Request
		var sums [][]int
		for i := range 90 {
			sums = append(sums, slices.Repeat([]int{i}, 1+i%5*300))
			requests = append(requests, mpi.Iallreduce(comms[i%3], sums[i], sums[i], mpi.Sum), mpi.Ibarrier(comms[i/30]))
			world.Compute(mpi.Time(world.Rank()*i%7) * mpi.Microsecond)
		}
		if world.Rank()%2 == 0 {
			slices.Reverse(requests)
		}
		must(mpi.WaitAll(requests...))
		for i, sum := range sums {
			same(sum, slices.Repeat([]int{i * comms[i%3].Size()}, len(sum))...)
		}
		return nil
	})
}

func TestAProgramsCollectiveTakesAsLongAsAStepOfItsOwn(t *testing.T) {
	run := succeed(t, dealt(12)+`workload:
- {op: allreduce, algorithm: exchange, radix: 3, bytes: [8, 64KiB]}
- {op: program, name: main, bytes: [8, 64KiB]}`, func(c *mpi.Comm) error {
		in, out := make([]int32, c.StepBytes()/4), make([]int32, c.StepBytes()/4)
		return mpi.Allreduce(c.Using(mpi.Choice{Algorithm: "exchange", Radix: []int{3}}), in, out, mpi.Sum)
	})
	for i, step := range run.Rows[:2] {
		if program := run.Rows[2+i]; !slices.Equal(step.RankTimes, program.RankTimes) || step.Messages != program.Messages {
			t.Errorf("the step gives %+v\nthe program %+v", step, program)
		}
	}
}

func relay(c *schedule.Call, i int, r *schedule.Round) bool {
	switch {
	case i == 0 && c.Rank != c.Root:
		r.Recv((c.Rank+1)%c.Size, c.Out())
	case i == 1 && c.Rank != (c.Root+1)%c.Size:
		r.Send((c.Rank+c.Size-1)%c.Size, c.Out())
	}
	return i < 2
}

func TestAUsersAlgorithmRunsFlatAndAtALevel(t *testing.T) {
	run := launchWith(t, dealt(12)+`params: {coll.network.algorithm: backwards}
workload:
- {op: bcast, algorithm: backwards, root: 5, bytes: 1000, segment: 500}
- {op: bcast, algorithm: hierarchical, root: 5, bytes: 1000}`,
		&mpi.Library{Algorithms: []*schedule.Algorithm{{Op: schedule.Bcast, Name: "backwards", Round: relay}}})
	if run.Outcome != result.OutcomeOK || len(run.Warnings) > 0 {
		t.Fatal(run.Errors, run.Warnings)
	}
	if row := run.Rows[0]; row.Algorithm != "backwards" || row.Messages != 22 || !row.Verified || !run.Rows[1].Verified {
		t.Errorf("%+v", run.Rows)
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	program := func(world *mpi.Comm) error {
		row := got(world.Split(world.Rank()%7, 0))
		request := mpi.Irecv(world, []int{0}, mpi.AnySource, 0)
		must(mpi.Send(world, []int{total(row, 1)}, (world.Rank()+50)%world.Size(), 0))
		for done := false; !done; {
			done, _, _ = request.Test()
		}
		return mpi.Barrier(world)
	}
	const scenario = "cluster: {nodes: 6, noise: {jitter: 5%}}\n" + once
	one := launchOn(t, 1, scenario, only(program))
	if two := succeed(t, scenario, program); one.Digest != two.Digest || !slices.Equal(one.Rows[0].RankTimes, two.Rows[0].RankTimes) {
		t.Errorf("digests %v and %v, or the ranks' times, differ", one.Digest, two.Digest)
	}
}
