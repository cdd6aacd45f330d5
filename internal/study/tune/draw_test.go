package tune

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// drawn is a scenario of one case, with all its distinct settings.
type drawn struct {
	text    string
	options Options
	bench   *bench
	space   []coll.Method
}

// A scenario is small enough to enumerate within these. The ranks only spare listing a space that is sure to be too large.
const (
	mostSettings                  = 4000
	mostWork                      = 2e6
	mostRanks, mostRoundTripRanks = 40, 14
)

// draw returns the i-th scenario of a seed. The ops take turns. All else is random, and
// is drawn again only if it is too large to enumerate.
func draw(t *testing.T, seed uint64, i int) drawn {
	t.Helper()
	ops := []schedule.Op{
		schedule.Barrier, schedule.Bcast, schedule.Reduce, schedule.Allreduce, schedule.Allgather, schedule.Gather,
		schedule.Scatter, schedule.Bcast, schedule.Reduce, schedule.Allreduce, schedule.Alltoall,
	}
	op, r := ops[i%len(ops)], rand.New(rand.NewPCG(seed, uint64(i)))
	for {
		cluster, ranks := drawCluster(r)
		if ranks < 4 || ranks > mostRanks || ranks > mostRoundTripRanks && (op == schedule.Barrier || op == schedule.Allreduce) {
			continue
		}
		d := drawn{
			text:    fmt.Sprintf("{%s, workload: [{%s}]}", cluster, drawStep(r, op, ranks)),
			options: Options{Objective: pick(r, result.Span, result.Span, result.Max, result.Avg)},
		}
		d.bench = study(t, d.text, d.options).series[0][0][0].bench
		if all := everything(d.bench, 2*mostSettings); all != nil {
			var work float64
			d.space, work = distinct(d.bench, all)
			if len(d.space) <= mostSettings && work <= mostWork {
				return d
			}
		}
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawCluster(r *rand.Rand) (text string, ranks int) {
	nodes := 1 + r.IntN(pick(r, 4, 12, 40))
	sockets := pick(r, 1, 1, 2)
	cores := pick(r, 1, 1, 2, 3, 4, 6, 8)
	text = fmt.Sprintf("cluster: {preset: %s, nodes: %d, node: {sockets: %d, cores_per_socket: %d}",
		pick(r, "ib-fdr", "ib-edr", "ib-hdr", "ib-ndr", "roce-100", "opa-100"), nodes, sockets, cores)
	if leaf := pick(r, 2, 3, 4, 8); nodes > leaf && r.IntN(2) == 0 {
		text += fmt.Sprintf(", topology: {kind: fat-tree, down: [%d, %d], up: [%d]}", leaf, (nodes+leaf-1)/leaf, 1+r.IntN(leaf))
	}
	uneven := r.IntN(4) == 0
	slots := make([]string, nodes)
	for i := range slots {
		n := sockets * cores
		if uneven {
			n = 1 + r.IntN(n)
		}
		slots[i], ranks = fmt.Sprint(n), ranks+n
	}
	return text + fmt.Sprintf("}, job: {ranks_per_node: [%s], map_by: %s}", strings.Join(slots, ","), pick(r, "core", "core", "core", "socket", "node")), ranks
}

func drawStep(r *rand.Rand, op schedule.Op, ranks int) string {
	text := fmt.Sprintf("op: %s, data: none, iterations: %d", op, pick(r, 1, 1, 1, 4))
	if op != schedule.Barrier {
		text += fmt.Sprintf(", bytes: %d", 8<<r.IntN(18))
	}
	if op.Rooted() {
		text += fmt.Sprintf(", root: %d", pick(r, 0, 0, 0, r.IntN(ranks)))
	}
	return text
}
