package launch_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

var timeDraws = flag.Int("times.draws", 4, "scenarios that each property of the times is tried on")

// drawn is a small job and one collective with data.
type drawn struct {
	*rand.Rand

	job, step string
	ranks     int
	op        schedule.Op
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawCollective(seed int, ops []schedule.Op, mostNodes, mostCores int) drawn {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	nodes := 1 + r.IntN(mostNodes)
	sockets := 1 + r.IntN(2)
	cores := 2 + r.IntN(mostCores-1)
	d := drawn{Rand: r, ranks: nodes * sockets * cores, op: oneOf(r, ops...)}
	d.job = fmt.Sprintf("cluster: {preset: %s, nodes: %d, node: {sockets: %d, cores_per_socket: %d}}\njob: {map_by: %s}\nparams: {coll.radix_fanin: %d, coll.radix_fanout: %d}",
		oneOf(r, "ib-edr", "ib-hdr", "roce-100", "opa-100"), nodes, sockets, cores, oneOf(r, "core", "socket", "node"), 2+r.IntN(7), 2+r.IntN(7))
	d.step = fmt.Sprintf("op: %s", d.op)
	if d.op.Rooted() {
		d.step += fmt.Sprintf(", root: %d", r.IntN(d.ranks))
	}
	return d
}

func (d drawn) text(backend, keys string, args ...any) string {
	return fmt.Sprintf("backend: %s\n%s\nworkload: [{%s, %s}]", backend, d.job, d.step, fmt.Sprintf(keys, args...))
}

func (d drawn) algorithm() string {
	if coll.HasHierarchy(d.op) && d.IntN(2) == 0 {
		return coll.Hierarchical
	}
	return coll.Auto
}

func TestSpanDoesNotDependOnIterations(t *testing.T) {
	t.Parallel()
	for seed := range *timeDraws {
		d := drawCollective(seed, schedule.Ops()[schedule.Bcast:], 3, 3)
		bytes, algorithm := 4<<d.IntN(15), d.algorithm()
		// As many as are cheap, up to 1,000.
		most := min(max(10_000/(d.ranks*d.ranks)/(1+bytes/4096), 3), 1000)
		if seed%3 == 0 {
			bytes, most = min(bytes, 64), max(most, min(30_000/(d.ranks*d.ranks), 1000))
		}
		for _, backend := range []string{"sim", "emu"} {
			const keys = "algorithm: %s, bytes: %d, iterations: %d"
			once := rowOf(t, "%s", d.text(backend, keys, algorithm, bytes, 1)).Span
			for _, iterations := range []int{2, most} {
				text := d.text(backend, keys, algorithm, bytes, iterations)
				if span := rowOf(t, "%s", text).Span; !within(span, once, 0.02) {
					t.Errorf("%s\ntakes %v µs, and with one iteration %v", text, span, once)
				}
			}
		}
	}
}

func TestSizesAloneTakeAsLongAsData(t *testing.T) {
	t.Parallel()
	for seed := range *timeDraws {
		d := drawCollective(seed, schedule.Ops()[schedule.Bcast:], 3, 4)
		bytes, algorithm := 4*(1+d.IntN(1<<d.IntN(15))), d.algorithm()
		backends := []string{"sim"}
		if seed%2 == 0 { // long enough to skip laps, which emu never does, on cores that get in each other's way
			backends = append(backends, "emu")
			d = drawCollective(seed, []schedule.Op{schedule.Bcast, schedule.Reduce, schedule.Allreduce}, 1, 12)
			bytes = 4 * (1<<19 + d.IntN(1<<19))
			algorithm = coll.Hierarchical
		}
		const keys = "algorithm: %s, bytes: %d, data: %s"
		text := d.text("sim", keys, algorithm, bytes, "none")
		sized := rowOf(t, "%s", text)
		for _, backend := range backends {
			carried := rowOf(t, "%s", d.text(backend, keys, algorithm, bytes, "verify"))
			if !within(sized.Span, carried.Span, 0.02) || !within(sized.Avg, carried.Avg, 0.02) || !carried.Verified {
				t.Errorf("%s\nhas span %v and mean %v µs, and with data on %s %v and %v", text, sized.Span, sized.Avg, backend, carried.Span, carried.Avg)
			}
		}
	}
}
