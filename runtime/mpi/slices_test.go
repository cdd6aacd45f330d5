package mpi_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/mpi"
	"github.com/simrun/simrun/runtime/schedule"
)

// Slices go beside the flags, through buffers, by single copies or as messages, as their size and these parameters say.
func TestSlicesInSharedMemoryAgainstASequentialFold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(label string, values ...string) string { return rapid.SampledFrom(values).Draw(t, label) }
		slots, ranks := rapid.SliceOfN(rapid.IntRange(1, 14), 1, 5).Draw(t, "slots"), 0
		for _, n := range slots {
			ranks += n
		}
		hierarchy := pick("groupers", "[node, network]", "[node, network]", "[socket, node, network]", "[socket, switch, network]", "['group:3', node, network]")
		op, name := schedule.Allreduce, "rabenseifner"
		if rapid.Bool().Draw(t, "blockwise") {
			op = rapid.SampledFrom([]schedule.Op{schedule.Allgather, schedule.ReduceScatter}).Draw(t, "op")
			name = "exchange"
		}
		scenario := fmt.Sprintf(`
cluster: {nodes: %d, node: {cores_per_socket: 7}, topology: {kind: fat-tree, down: [2, 3]}, noise: {jitter: 20%%, skew: 2us}}
job: {ranks_per_node: %s, map_by: %s}
params: {coll.network.algorithm: %s, coll.hierarchy: %s, coll.%s: %s, coll.can_use_user_buffers: %s, coll.max_frag_size: %s, coll.num_ctl_banks: %s, coll.num_buffs_per_bank: %s}
`, len(slots), list(slots), pick("map", "core", "socket", "node"), pick("top", "rabenseifner", "exchange", "kary", "ring"), hierarchy, pick("level", "algorithm", "node.algorithm"), name,
			pick("single copy", "true", "false"), pick("fragment", "16", "100", "400"), pick("banks", "1", "2"), pick("buffers", "1", "4", "16", "32"))
		e := drawExercise(t, ranks, &schedule.Algorithm{Op: op, Name: coll.Hierarchical})
		e.choice.Radix = rapid.SliceOfN(rapid.IntRange(2, 7), 1, 3).Draw(t, "radices")
		e.repeats = min(e.repeats, 4)
		succeed(t, scenario+once, func(c *mpi.Comm) error {
			checkBarrier(c.Using(mpi.Choice{Algorithm: coll.Hierarchical}), e.root) // which leaves the rings at an odd ticket
			e.run(c)
			return nil
		})
	})
}

func TestAStallNamesTheRankThatSlicesWaitFor(t *testing.T) {
	const wide = `
cluster: {nodes: 2}
job: {ranks_per_node: 4}
params: {coll.hierarchy: [node, network], coll.node.algorithm: %s, coll.can_use_user_buffers: true}
`
	for _, c := range []struct {
		algorithm, want string
		call            func(c *mpi.Comm, in, out []int64) error
	}{
		{"rabenseifner", "waits for a flag in shared memory from rank 5", func(c *mpi.Comm, in, out []int64) error { return mpi.Allreduce(c, in, out, mpi.Sum) }},
		{"linear", "rank 4, in alltoall of 4096 bytes, waits for a message from rank 5", mpi.Alltoall[int64]},
	} {
		run := launchWith(t, fmt.Sprintf(wide, c.algorithm)+once, only(func(comm *mpi.Comm) error {
			if comm.Rank() == 5 {
				return nil
			}
			return c.call(comm.Using(mpi.Choice{Algorithm: coll.Hierarchical, Radix: []int{2}}), make([]int64, 4096), make([]int64, 4096))
		}))
		expect(t, run, result.OutcomeError, "rank 5 returned without it.*stall.*"+c.want)
	}
}
