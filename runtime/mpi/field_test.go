package mpi_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/mpi"
)

// These are failures that users of real MPI libraries have reported.

func TestField20ScatterAllgatherOnAnySize(t *testing.T) {
	for _, ranks := range []int{3, 5, 6, 7, 11, 12} {
		succeed(t, dealt(ranks)+once, func(world *mpi.Comm) error {
			for _, choice := range []mpi.Choice{
				{Algorithm: "scatter_allgather"}, {Algorithm: "scatter_allgather_ring"},
				{Algorithm: "scatter_allgather_kary", Radix: []int{2}}, {Algorithm: "scatter_allgather_kary", Radix: []int{5}},
			} {
				for root := range ranks {
					for _, n := range []int{ranks, ranks + 1, 2*ranks - 1, 1009} {
						want, buf := series(n, func(i int) byte { return byte(i + root + 1) }), make([]byte, n)
						if world.Rank() == root {
							copy(buf, want)
						}
						must(mpi.Bcast(world.Using(choice), buf, root))
						same(buf, want...)
					}
				}
			}
			return nil
		})
	}
}

func TestField21FewerElementsThanRanks(t *testing.T) {
	run := succeed(t, dealt(7)+`workload:
- {op: allreduce, algorithm: ring, bytes: [24, 28]}
- {op: program, name: main}`, func(c *mpi.Comm) error {
		same([]int{total(c.Using(mpi.Choice{Algorithm: "rabenseifner"}), 2)}, 14)
		return nil
	})
	if few, enough := run.Rows[0].Algorithm, run.Rows[1].Algorithm; few != "recursive_doubling" || enough != "ring" {
		t.Errorf("6 elements ran %s, and 7 ran %s", few, enough)
	}
	for _, want := range []string{"ran recursive_doubling in place of ring", "ran linear in place of rabenseifner"} {
		if !strings.Contains(fmt.Sprint(run.Warnings), want) {
			t.Errorf("no warning says %q: %q", want, run.Warnings)
		}
	}
}

func TestField22AnOperatorThatDoesNotCommute(t *testing.T) {
	const ranks = 11
	succeed(t, dealt(ranks)+"params: {coll.radix_fanin: 3}\n"+once, func(c *mpi.Comm) error {
		op := mpi.Ordered(compose)
		for _, n := range []int{1, 9000} {
			in, out := series(n, func(i int) affine { return affineOf(c.Rank(), i) }), make([]affine, n)
			want := series(n, func(i int) affine { return composed(ranks, i) })
			must(mpi.Reduce(c, in, out, op, 4))
			if c.Rank() == 4 {
				same(out, want...)
			}
			must(mpi.Allreduce(c, in, out, op))
			same(out, want...)
		}
		for _, name := range []string{"ring", "rabenseifner", "kary", "hierarchical"} {
			err := mpi.Allreduce(c.Using(mpi.Choice{Algorithm: name}), make([]affine, 64), make([]affine, 64), op)
			same([]bool{strings.Contains(fmt.Sprint(err), "does not fold in rank order")}, true)
		}
		return nil
	})
}

func TestField23FloatSumsDoNotDependOnArrival(t *testing.T) {
	const ranks, n = 11, 40
	succeed(t, dealt(ranks)+once, func(world *mpi.Comm) error {
		in := series(n, func(i int) float64 { return math.Pow(-7.3, float64((world.Rank()*5+i*i)%23)) })
		for _, name := range []string{"linear", "recursive_doubling", "ring", "rabenseifner", "kary", "knomial", "exchange", "hierarchical"} {
			const orders = 3
			sums, everyones := make([]float64, orders*n), make([]float64, ranks*orders*n)
			for order := range orders {
				world.Compute(mpi.Time(world.Rank()*(1+4*order)%ranks) * 20 * mpi.Microsecond)
				must(mpi.Allreduce(world.Using(mpi.Choice{Algorithm: name, Radix: []int{4}}), in, sums[order*n:][:n], mpi.Sum))
			}
			must(mpi.Allgather(world, sums, everyones))
			same(everyones, slices.Repeat(sums[:n], ranks*orders)...)
		}
		return nil
	})
}

func TestField24JunkForRootOnlyArguments(t *testing.T) {
	succeed(t, dealt(5)+once, func(c *mpi.Comm) error {
		mine, all, sum := []int{c.Rank()}, make([]int, 5), []int{0}
		layout := mpi.Layout{Counts: []int{1, 1, 1, 1, 1}, Offsets: []int{4, 3, 2, 1, 0}}
		root := c.Rank() == 3
		if !root {
			all = mine
			sum = []int{7, 7, 7}
			layout = mpi.Layout{Counts: []int{-9}, Offsets: []int{1 << 50, 0}}
		}
		must(mpi.Reduce(c, mine, sum, mpi.Sum, 3))
		must(mpi.Gather(c, mine, all, 3))
		must(mpi.Scatterv(c, all, layout, mine, 3))
		must(mpi.Gatherv(c, mine, all, layout, 3))
		same(mine, 4-c.Rank())
		must(mpi.Scatter(c, all, mine, 3))
		same(mine, c.Rank())
		if root {
			same(sum, 10)
		} else {
			same(sum, 7, 7, 7)
		}
		return nil
	})
}

func TestField25ZeroCountsInAlltoallv(t *testing.T) {
	const ranks = 7
	count := func(from, to int) int { return from % 3 * (to % 2) }
	succeed(t, dealt(ranks)+once, func(world *mpi.Comm) error {
		me := world.Rank()
		var in, want []int
		for peer := range ranks {
			in = append(in, slices.Repeat([]int{10*me + peer}, count(me, peer))...)
			want = append(want, slices.Repeat([]int{10*peer + me}, count(peer, me))...)
		}
		inLayout := mpi.Layout{Counts: series(ranks, func(to int) int { return count(me, to) })}
		outLayout := mpi.Layout{Counts: series(ranks, func(from int) int { return count(from, me) })}
		for _, name := range []string{"auto", "linear", "pairwise"} {
			out := make([]int, len(want))
			must(mpi.Alltoallv(world.Using(mpi.Choice{Algorithm: name}), in, inLayout, out, outLayout))
			same(out, want...)
			same([]int{total(world, 1)}, ranks)
		}
		return nil
	})
}

func TestField26RanksDisagree(t *testing.T) {
	bcast := func(n, root int) mpi.Program {
		return func(c *mpi.Comm) error { return mpi.Bcast(c, make([]byte, n), root) }
	}
	allreduce := func(n int, op mpi.Operator) mpi.Program {
		return func(c *mpi.Comm) error { return mpi.Allreduce(c, make([]int, n), make([]int, n), op) }
	}
	reduce := func(c *mpi.Comm) error { return mpi.Reduce(c, []byte{0}, []byte{0}, mpi.Sum, 0) }
	nothing := func(*mpi.Comm) error { return nil }
	for name, c := range map[string][2]mpi.Program{
		"size":               {bcast(8, 0), bcast(16, 0)},
		"size, far apart":    {allreduce(1, mpi.Sum), allreduce(1<<15, mpi.Sum)},
		"size of none":       {bcast(8, 0), bcast(0, 0)},
		"both take the root": {bcast(8, 0), bcast(8, 1)},
		"neither is root":    {bcast(8, 1), bcast(8, 0)},
		"kind":               {allreduce(1, mpi.Sum), mpi.Barrier},
		"kind, both send":    {bcast(1, 0), reduce},
		"operator":           {allreduce(1, mpi.Sum), allreduce(1, mpi.Max)},
		"skipped":            {bcast(8, 0), nothing},
		"skipped by a peer":  {mpi.Barrier, nothing},
	} {
		for _, ranks := range []int{2, 12} {
			for _, before := range []int{0, 300} {
				t.Run(fmt.Sprintf("%s/%d ranks/after %d", name, ranks, before), func(t *testing.T) {
					run := launchWith(t, dealt(ranks)+once, only(func(world *mpi.Comm) error {
						for i := range before {
							must(bcast(i%2, 0)(world))
						}
						if world.Rank() == 1 {
							return c[1](world)
						}
						return c[0](world)
					}))
					expect(t, run, result.OutcomeError, `ranks (\d+ and 1|1 and \d+) disagree`)
				})
			}
		}
	}
}
