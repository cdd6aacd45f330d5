package main

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

var (
	cases     = flag.Int("cases", 11, "how many cases to draw")
	seed      = flag.Uint64("seed", 2, "the seed of the draw")
	mostRanks = flag.Int("ranks", 12, "the most ranks of a case")
	tuneEvery = flag.Int("tune", 0, "tune one in so many cases; their mean needs a few dozen")
)

// spans runs a scenario, and returns the span of each row in microseconds.
func spans(t *testing.T, text string) (spans []float64) {
	t.Helper()
	s, err := scenario.Read(text)
	if err != nil {
		t.Fatal(err)
	}
	run := launch.Run(t.Context(), s, backend.Options{})
	if !run.Passed() || len(run.Warnings) > 0 {
		t.Fatalf("%s: %v %v", text, run.Errors, run.Warnings)
	}
	for _, row := range run.Rows {
		spans = append(spans, row.Span.Micros())
	}
	return spans
}

// bestFlat returns the fastest flat algorithm, if one takes less than a time in microseconds.
func bestFlat(t *testing.T, l layout, op schedule.Op, bytes int64, time float64) (coll.Method, float64) {
	t.Helper()
	study, err := l.study(op, tune.Options{}, bytes)
	if err != nil {
		t.Fatal(err)
	}
	estimators, err := study.Estimators(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var best coll.Method
	for _, m := range estimators[0].Flat() {
		flat, err := estimators[0].Time(m, time*1e6) // the estimate of a flat algorithm is its run
		if err != nil {
			t.Fatal(err)
		}
		if flat/1e6 < time {
			best, time = m, flat/1e6
		}
	}
	return best, time
}

func tuned(t *testing.T, l layout, op schedule.Op, bytes int64) (coll.Method, float64) {
	t.Helper()
	study, err := l.study(op, tune.Options{}, bytes)
	if err != nil {
		t.Fatal(err)
	}
	found, err := study.Run(t.Context(), &sweep.Runner{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return found.Cases[0].Fastest.Method, found.Cases[0].Fastest.Time.Micros()
}

// The whole draw takes -cases 300 -ranks 256 -tune 1. No case of it is one that the table was derived on.
func TestAutoIsNearTheBestOnDrawnCases(t *testing.T) {
	var overTune, tunes, worst float64
	var slow, drops int
	for i := range *cases {
		r, op := rand.New(rand.NewPCG(*seed, uint64(1000+i))), schedule.Ops()[i%len(schedule.Ops())]
		l := draw(r)
		for l.ranks() > *mostRanks || allPairs(op) && l.ranks() > max(*mostRanks/2, 12) {
			l = draw(r)
		}
		bytes := int64(8 << r.IntN(20))
		if bytes < largest && r.IntN(3) == 0 {
			bytes += 8 * r.Int64N(bytes/8)
		}
		what := fmt.Sprintf("%s of %d bytes on %+v", op, bytes, l)
		times := spans(t, l.text(op, bytes, 2*bytes))
		m, flat := bestFlat(t, l, op, bytes, times[0])
		worst = max(worst, times[0]/flat)
		if times[0] > 1.25*flat {
			slow++
			t.Errorf("%s takes %.2f times as long as %s", what, times[0]/flat, m)
		}
		if twice := times[len(times)-1]; twice < 0.95*times[0] {
			drops++
			t.Errorf("%s takes %.3f µs, and twice as many %.3f", what, times[0], twice)
		}
		if *tuneEvery > 0 && i%*tuneEvery == 0 {
			m, fastest := tuned(t, l, op, bytes)
			overTune, tunes = overTune+math.Log(times[0]/fastest), tunes+1
			t.Logf("%s takes %.2f times as long as the tuner's %s", what, times[0]/fastest, m)
		}
	}
	overTune = math.Exp(overTune / max(tunes, 1))
	t.Logf("of %d cases, %d are over 1.25 times the best flat algorithm (the worst %.2f), and %d faster at twice the size; %.0f tunes are %.3f times as fast",
		*cases, slow, worst, drops, tunes, overTune)
	if overTune > 1.15 {
		t.Error("auto is too far from tune")
	}
}

func TestAutoAllgatherIsNearTheBestFlatAlgorithm(t *testing.T) {
	for _, c := range []struct {
		nodes int
		bytes int64
	}{{4, 64 << 10}, {2, 256 << 10}} {
		l := layout{preset: "ib-edr", nodes: c.nodes, perNode: 32, perSocket: 16}
		times := spans(t, l.text(schedule.Allgather, c.bytes, 2*c.bytes))
		m, flat := bestFlat(t, l, schedule.Allgather, c.bytes, times[0])
		t.Logf("%d nodes: %.0f µs; the best flat algorithm takes %.0f", c.nodes, times, flat)
		if times[0] > 1.1*flat || times[1] < times[0] {
			t.Errorf("%s is faster, or twice the bytes are", m)
		}
	}
}

func TestAutoRotatesNoLargeBufferAtAnotherRoot(t *testing.T) {
	for _, op := range []schedule.Op{schedule.Gather, schedule.Scatter} {
		times := spans(t, fmt.Sprintf(`{cluster: {preset: ib-edr, nodes: 6}, job: {ranks_per_node: 8},
  workload: [{op: %s, root: 5, bytes: 1MiB, data: none}, {op: %[1]s, algorithm: kary, root: 5, bytes: 1MiB, data: none}]}`, op))
		if 2*times[0] > times[1] {
			t.Errorf("%s: auto and a tree take %.0f µs", op, times)
		}
	}
}

func TestAutoBeatsRecursiveDoublingOnManyFullNodes(t *testing.T) {
	nodes := 8
	if *mostRanks >= 256 {
		nodes = 256
	}
	times := spans(t, fmt.Sprintf(`{cluster: {preset: ib-hdr, nodes: %d, node: {sockets: 2, cores_per_socket: 64, adapters: [{name: mlx5_0}, {name: mlx5_1}]},
  topology: {kind: fat-tree, down: [16, 16], up: [16]}}, params: {verbs.num_hcas: 2},
  workload: [{op: barrier}, {op: barrier, algorithm: recursive_doubling}]}`, nodes))
	t.Logf("%.1f µs", times)
	if times[0] > times[1] {
		t.Error("auto is slower")
	}
}
