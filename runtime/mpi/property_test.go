package mpi_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/internal/algorithm"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

func list(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }

// drawJob places 1 to 130 ranks unevenly, and sets parameters far from their defaults.
func drawJob(t *rapid.T) (scenario string, ranks int) {
	mostSlots, mostNodes := 6, 5
	if rapid.Uint64().Draw(t, "rarity")%11 == 7 { // large jobs are slow
		mostSlots, mostNodes = 13, 10
	}
	slots := rapid.SliceOfN(rapid.IntRange(1, mostSlots), 1, mostNodes).Draw(t, "slots")
	for _, n := range slots {
		ranks += n
	}
	radices := rapid.Map(rapid.SliceOfN(rapid.IntRange(2, 17), 1, 2), list)
	names := rapid.SampledFrom(rapid.Permutation(algorithm.All()).Draw(t, "names")[:3])
	pick := func(label string, values ...string) string { return rapid.SampledFrom(values).Draw(t, label) }
	params := ""
	for _, p := range [][2]string{
		{"radix_fanin", radices.Draw(t, "in")},
		{"radix_fanout", radices.Draw(t, "out")},
		{"k_nomial_radix", radices.Draw(t, "k")},
		{"scatter_kary_radix", radices.Draw(t, "scatter")},
		{"rabenseifner_radix", radices.Draw(t, "rabenseifner")},
		{"socket.algorithm", names.Draw(t, "socket").Name},
		{"node.algorithm", names.Draw(t, "node").Name},
		{"switch.algorithm", names.Draw(t, "switch").Name},
		{"network.algorithm", names.Draw(t, "network").Name},
		{"hierarchy", pick("groupers", "[socket, node, switch, network]", "[node, network]", "[socket, network]", "[network]")},
		{"num_ctl_banks", pick("banks", "1", "4")},
		{"num_buffs_per_bank", pick("buffers", "1", "2")},
		{"max_frag_size", pick("fragment", "8", "200")},
		{"ctl_size_per_proc", "24"},
		{"payload_groups", "1"},
		{"use_pipeline", "false"},
		{"can_use_user_buffers", "true"},
		{"large_message", "64"},
		{"pipeline_depth", pick("depth", "1", "7")},
		{"priority", pick("priority", "90", "90", "0")},
	} {
		if rapid.Bool().Draw(t, p[0]) {
			params += fmt.Sprintf("coll.%s: %s, ", p[0], p[1])
		}
	}
	return fmt.Sprintf(`
cluster: {nodes: %d, node: {cores_per_socket: 7}, topology: {kind: fat-tree, down: [3, 4]}, noise: {jitter: 20%%}}
job: {ranks_per_node: %s, map_by: %s}
params: {%s}
`, len(slots), list(slots), pick("map", "core", "socket", "node"), params) + once, ranks
}

// exercise is one collective, which every rank checks against a sequential fold.
type exercise struct {
	op                        schedule.Op
	choice                    mpi.Choice
	root, count, repeats      int
	ordered, unequal, inPlace bool
}

func drawExercise(t *rapid.T, ranks int, a *schedule.Algorithm) exercise {
	e := exercise{
		op: a.Op, choice: mpi.Choice{Algorithm: a.Name}, root: rapid.IntRange(0, ranks-1).Draw(t, "root"),
		count: rapid.IntRange(0, 150).Draw(t, "count"), repeats: rapid.IntRange(1, 3).Draw(t, "repeats"),
		ordered: a.KeepsOrder, unequal: a.UnequalBlocks && rapid.Bool().Draw(t, "unequal"), inPlace: rapid.Bool().Draw(t, "in place"),
	}
	if rapid.Bool().Draw(t, "own radix") {
		e.choice.Radix = []int{rapid.IntRange(2, 17).Draw(t, "radix")}
	}
	if a.Op.Blockwise() {
		e.count %= 4
	}
	if rapid.Bool().Draw(t, "segmented") {
		e.choice.Segment = int64(8*e.count/rapid.IntRange(1, 4).Draw(t, "segments") + 3)
	}
	if a.Name == coll.Hierarchical && e.count < 3 && ranks < 16 {
		e.repeats = 35 // more than there are buffers
	}
	return e
}

func addAffine(f, g affine) affine { return affine{f.A + g.A, f.B + g.B} }

// run starts all repeats before it waits for any. Rank r's input is affineOf(r, i).
func (e exercise) run(world *mpi.Comm) {
	var checks []func()
	for repeat := range e.repeats {
		request, out, want := e.start(world.Using(e.choice), repeat)
		checks = append(checks, func() {
			got(request.Wait())
			if !slices.Equal(out, want) {
				panic(fmt.Sprintf("%+v, repeat %d: got %v, want %v", e, repeat, out, want))
			}
		})
	}
	for _, check := range checks {
		check()
	}
}

func (e exercise) operator() (mpi.Operator, func(ranks, i int) affine) {
	if e.ordered {
		return mpi.Ordered(compose), composed
	}
	return mpi.Commutative(addAffine), func(ranks, i int) (sum affine) {
		for rank := range ranks {
			sum = addAffine(sum, affineOf(rank, i))
		}
		return sum
	}
}

func input(rank, from, n int) []affine {
	return series(n, func(i int) affine { return affineOf(rank, from+i) })
}

func (e exercise) start(c *mpi.Comm, shift int) (r *mpi.Request, out, want []affine) {
	if e.op.Blockwise() {
		return e.startBlockwise(c, shift)
	}
	me := c.Rank()
	op, fold := e.operator()
	in, out := input(me, shift, e.count), make([]affine, e.count)
	if e.inPlace || e.op == schedule.Bcast {
		out = in
	}
	over := func(ranks int) []affine {
		if ranks == 0 || e.op == schedule.Reduce && me != e.root {
			return slices.Clone(out)
		}
		return series(e.count, func(i int) affine { return fold(ranks, shift+i) })
	}
	switch e.op {
	case schedule.Bcast:
		want = input(e.root, shift, e.count)
		r = mpi.Ibcast(c, out, e.root)
	case schedule.Reduce:
		want = over(c.Size())
		r = mpi.Ireduce(c, in, out, op, e.root)
	case schedule.Allreduce:
		want = over(c.Size())
		r = mpi.Iallreduce(c, in, out, op)
	case schedule.Scan:
		want = over(me + 1)
		r = mpi.Iscan(c, in, out, op)
	case schedule.Exscan:
		want = over(me)
		r = mpi.Iexscan(c, in, out, op)
	default:
		return mpi.Ibarrier(c), nil, nil
	}
	return r, out, want
}

// layout returns the blocks of a buffer, where they start, and their total.
func (e exercise) layout(ranks, salt int) (l mpi.Layout, starts []int, total int) {
	for rank := range ranks {
		count := e.count
		if e.unequal {
			count = (rank + salt + e.root) % (e.count + 1)
		}
		l.Counts = append(l.Counts, count)
		starts = append(starts, total)
		total += count
	}
	return l, starts, total
}

func (e exercise) startBlockwise(c *mpi.Comm, shift int) (r *mpi.Request, out, want []affine) {
	me, ranks := c.Rank(), c.Size()
	op, fold := e.operator()
	l, starts, total := e.layout(ranks, 0)
	in := input(me, shift, total)
	switch e.op {
	case schedule.Gather, schedule.Allgather:
		in = in[:l.Counts[me]]
		for rank := 0; rank < ranks && (me == e.root || e.op == schedule.Allgather); rank++ {
			want = append(want, input(rank, shift, l.Counts[rank])...)
		}
	case schedule.Scatter:
		want = input(e.root, shift+starts[me], l.Counts[me])
	case schedule.ReduceScatter:
		want = series(l.Counts[me], func(i int) affine { return fold(ranks, shift+starts[me]+i) })
	default:
		l, _, total = e.layout(ranks, me) // symmetric, so it serves both ways
		in = input(me, shift, total)
		for rank := range ranks {
			_, theirs, _ := e.layout(me+1, rank)
			want = append(want, input(rank, shift+theirs[me], l.Counts[rank])...)
		}
	}
	out = make([]affine, len(want))
	either := func(equal, unequal func() *mpi.Request) func() *mpi.Request {
		if e.unequal {
			return unequal
		}
		return equal
	}
	return map[schedule.Op]func() *mpi.Request{
		schedule.Gather: either(
			func() *mpi.Request { return mpi.Igather(c, in, out, e.root) },
			func() *mpi.Request { return mpi.Igatherv(c, in, out, l, e.root) }),
		schedule.Allgather: either(
			func() *mpi.Request { return mpi.Iallgather(c, in, out) },
			func() *mpi.Request { return mpi.Iallgatherv(c, in, out, l) }),
		schedule.Scatter: either(
			func() *mpi.Request { return mpi.Iscatter(c, in, out, e.root) },
			func() *mpi.Request { return mpi.Iscatterv(c, in, l, out, e.root) }),
		schedule.ReduceScatter: either(
			func() *mpi.Request { return mpi.IreduceScatter(c, in, out, op) },
			func() *mpi.Request { return mpi.IreduceScatterv(c, in, l.Counts, out, op) }),
		schedule.Alltoall: either(
			func() *mpi.Request { return mpi.Ialltoall(c, in, out) },
			func() *mpi.Request { return mpi.Ialltoallv(c, in, l, out, l) }),
	}[e.op](), out, want
}

// checkBarrier holds back one rank, and checks that none leaves before it has come.
func checkBarrier(c *mpi.Comm, late int) {
	times, all := []mpi.Time{0, 0}, make([]mpi.Time, 2)
	if c.Rank() == late {
		c.Compute(mpi.Second)
	}
	times[0] = c.Now()
	must(mpi.Barrier(c))
	times[1] = -c.Now()
	must(mpi.Allreduce(c.Using(mpi.Choice{Algorithm: "linear"}), times, all, mpi.Max))
	same([]bool{all[0] <= -all[1]}, true)
}

func checkAlgorithms(t *testing.T, algorithms []*schedule.Algorithm, perJob int) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) {
		scenario, ranks := drawJob(t)
		var exercises []exercise
		for _, a := range rapid.Permutation(algorithms).Draw(t, "algorithms")[:perJob] {
			exercises = append(exercises, drawExercise(t, ranks, a))
		}
		shuffled := rapid.Bool().Draw(t, "shuffled")
		succeed(t, scenario, func(c *mpi.Comm) error {
			if shuffled {
				c = got(c.Split(0, c.Rank()*7%5))
			}
			for _, e := range exercises {
				e.run(c)
				if e.op == schedule.Barrier {
					checkBarrier(c.Using(e.choice), e.root)
				}
			}
			return nil
		})
	})
}

func TestFlatAlgorithmsAgainstASequentialFold(t *testing.T) { checkAlgorithms(t, algorithm.All(), 4) }

func TestHierarchyAgainstASequentialFold(t *testing.T) {
	var layered []*schedule.Algorithm
	for _, op := range schedule.Ops() {
		if coll.HasHierarchy(op) {
			layered = append(layered, &schedule.Algorithm{Op: op, Name: coll.Hierarchical})
		}
	}
	checkAlgorithms(t, layered, 3)
}

func TestAutoAgainstASequentialFold(t *testing.T) {
	var automatic []*schedule.Algorithm
	for _, op := range schedule.Ops() {
		automatic = append(automatic,
			&schedule.Algorithm{Op: op, Name: coll.Auto},
			&schedule.Algorithm{Op: op, Name: coll.OpenMPI, UnequalBlocks: op.Blockwise()},
			&schedule.Algorithm{Op: op, Name: coll.Auto, KeepsOrder: true, UnequalBlocks: op.Blockwise()})
	}
	checkAlgorithms(t, automatic, 2)
}
