package estimate

import (
	"fmt"
	"math"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
)

const (
	twoSockets = "cluster: {preset: ib-edr, nodes: 6, node: {sockets: 2, cores_per_socket: 3}}"
	tapered    = "cluster: {preset: ib-hdr, nodes: 16, topology: {kind: fat-tree, down: [4, 4], up: [1]}}, job: {ranks_per_node: 1}"
	omniPath   = "cluster: {preset: opa-100, nodes: 5}, job: {ranks_per_node: [3, 1, 4, 2, 2], map_by: node}"
	logGP      = "cluster: {preset: ib-edr, nodes: 24, loggp: {}}, job: {ranks_per_node: 1}"
)

// sketchOf returns a scenario of one step, its estimator and its sketch.
func sketchOf(t *testing.T, cluster, step string) (*scenario.Scenario, *Estimator, *Sketch) {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scenario.Read(fmt.Sprintf("{%s, workload: [{%s, data: none}]}", cluster, step))
	check(err)
	settings, err := s.Collectives()
	check(err)
	layout, err := launch.Layout(s, backend.Options{})
	check(err)
	w := &s.Workload[0]
	request := coll.Request{Bytes: w.Bytes[0], Root: w.Root, Algorithm: w.Algorithm, Radix: w.Radix, Segment: w.Segment, Elem: w.TypeFor(w.Bytes[0]).Size()}
	if request.Op, _ = w.Op.Collective(); request.Op.Reduces() {
		request.Reducer, err = datatype.NewReducer(w.TypeFor(w.Bytes[0]), w.Reduce)
		check(err)
	}
	plan, err := coll.NewWorld(settings, layout).Plan(request)
	check(err)
	e := New(s, w, settings, layout, result.Span)
	return s, e, e.Sketch(plan, w.Segment)
}

// A change to the model's costs or to the engines that the estimates do not follow shows here.
func TestEstimatesAreNearTheRuns(t *testing.T) {
	for _, c := range []struct {
		cluster, step string
		within        float64
	}{
		{twoSockets, "op: barrier, algorithm: hierarchical, radix: 3", 0.01},
		{twoSockets, "op: barrier, algorithm: dissemination, iterations: 10", 0.05},
		{twoSockets, "op: bcast, bytes: 1KiB, algorithm: hierarchical, root: 22", 0.01},
		{twoSockets, "op: reduce, bytes: 1KiB, algorithm: hierarchical, root: 22, iterations: 3", 0.05},
		{twoSockets, "op: allreduce, bytes: 1MiB, algorithm: hierarchical", 0.05},
		{twoSockets, "op: bcast, bytes: 1MiB, algorithm: hierarchical, segment: 32KiB", 0.35}, // fragments within segments are the weak spot
		{tapered, "op: bcast, bytes: 256KiB, algorithm: knomial, radix: 4", 0.01},
		{tapered, "op: bcast, bytes: 256KiB, algorithm: pipeline, segment: 4KiB", 0.05},
		{tapered, "op: allgather, bytes: 64KiB, algorithm: recursive_doubling", 0.05},
		{tapered, "op: allreduce, bytes: 256KiB, algorithm: ring, segment: 64KiB", 0.1},
		{omniPath, "op: gather, bytes: 512, algorithm: hierarchical, root: 7", 0.01},
		{omniPath, "op: scatter, bytes: 32KiB, algorithm: binomial, segment: 8KiB", 0.1},
		{logGP, "op: allreduce, bytes: 1KiB, algorithm: exchange, radix: 3", 0.05},
	} {
		s, e, sketch := sketchOf(t, c.cluster, c.step)
		run, first := float64(launch.Run(t.Context(), s, backend.Options{}).Rows[0].Span), e.Of(sketch)
		if math.Abs(first.Time/run-1) > c.within || e.Of(sketch) != first {
			t.Errorf("%s on %s takes %.0f ps; the estimates are %v and %v", c.step, c.cluster, run, first, e.Of(sketch))
		}
	}
}

func TestIdentityFollowsTheStepsAndNotTheNames(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"op: bcast, algorithm: linear", "op: bcast, algorithm: kary, radix: 15", true},
		{"op: bcast, algorithm: linear", "op: bcast, algorithm: kary, radix: 14", false},
		{"op: bcast, bytes: 4KiB, algorithm: linear", "op: bcast, bytes: 4KiB, algorithm: linear, segment: 1KiB", false},
		{"op: gather, bytes: 1KiB, algorithm: binomial", "op: gather, bytes: 1KiB, algorithm: binomial, segment: 8KiB", true},
		{"op: gather, bytes: 1KiB, algorithm: binomial", "op: gather, bytes: 1KiB, algorithm: binomial, segment: 4KiB", false},
	} {
		_, _, a := sketchOf(t, tapered, c.a)
		_, _, b := sketchOf(t, tapered, c.b)
		if (a.Identity() == b.Identity()) != c.same {
			t.Errorf("%s and %s: the same should be %v", c.a, c.b, c.same)
		}
	}
}

func TestAPlanTooLargeToOutlineStillGetsAnEstimate(t *testing.T) {
	const large = "cluster: {preset: ib-edr, nodes: 2048}, job: {ranks_per_node: 1}"
	_, e, ring := sketchOf(t, large, "op: allgather, algorithm: ring")
	_, _, doubling := sketchOf(t, large, "op: allgather, algorithm: recursive_doubling")
	if slow, fast := e.Of(ring).Time, e.Of(doubling).Time; !ring.Rough() || doubling.Rough() || slow < 20*fast {
		t.Errorf("the ring is rough: %v, at %.0f ps; recursive doubling: %v, at %.0f ps", ring.Rough(), slow, doubling.Rough(), fast)
	}
}

func TestACalendarFillsItsGaps(t *testing.T) {
	var c calendar
	for _, b := range []struct{ at, work, done float64 }{{10, 5, 15}, {20, 5, 25}, {0, 4, 4}, {12, 2, 17}, {8, 6, 26}, {22, 1, 27}, {1, 5, 28}} {
		if done := c.book(b.at, b.work); done != b.done {
			t.Fatalf("%v of work from %v is done at %v, not %v: %v", b.work, b.at, done, b.done, c)
		}
	}
}
