package explain

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model/timeline"
)

// TestMain makes the property tests short and repeatable, unless flags say otherwise.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30")); err != nil {
		panic(err)
	}
	m.Run()
}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func read(t fataler, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Read(text)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return s
}

func explainedScenario(t fataler, s *scenario.Scenario) *Explanation {
	t.Helper()
	e := Run(context.Background(), s, backend.Options{})
	if !e.Run.Passed() || e.Gaps() != nil || len(e.Rows) == 0 {
		t.Fatalf("%v %v %v", e.Run.Errors, e.Run.Unmet, e.Gaps())
	}
	return e
}

func explained(t fataler, text string) (*scenario.Scenario, *Explanation) {
	t.Helper()
	s := read(t, text)
	return s, explainedScenario(t, s)
}

var algorithms = map[string][]string{
	"barrier":        {"hierarchical", "linear", "bruck", "knomial", "dissemination", "double_ring"},
	"bcast":          {"hierarchical", "binomial", "pipeline", "kary", "scatter_allgather"},
	"reduce":         {"hierarchical", "linear", "knomial", "rabenseifner"},
	"allreduce":      {"hierarchical", "recursive_doubling", "ring", "rabenseifner", "kary"},
	"allgather":      {"hierarchical", "ring", "bruck"},
	"gather":         {"hierarchical", "binomial"},
	"scatter":        {"hierarchical", "linear"},
	"alltoall":       {"hierarchical", "pairwise", "linear", "bruck"},
	"reduce_scatter": {"hierarchical", "ring", "exchange"},
	"pingpong":       nil,
	"bandwidth":      nil,
}

// randomScenario draws a small job. A calm one has no noise, and all its ranks enter at once.
func randomScenario(t *rapid.T, calm bool) string {
	pick := func(name string, values ...string) string { return rapid.SampledFrom(values).Draw(t, name) }
	op := pick("op", slices.Sorted(maps.Keys(algorithms))...)
	step := "op: " + op
	if names := algorithms[op]; names != nil {
		step += ", algorithm: " + pick("algorithm", names...)
	}
	if op != "barrier" {
		step += ", bytes: " + pick("bytes", "[8, 2KiB]", "[0, 100]", "20KiB", "80KiB")
	}
	if op == "bcast" || op == "reduce" || op == "allreduce" {
		step += pick("segment", "", ", segment: 8KiB")
	}
	if op == "bcast" || op == "reduce" || op == "gather" {
		step += pick("root", "", ", root: 1")
	}
	if op == "bandwidth" {
		step += pick("ways", "", ", bidirectional: true")
	}
	noise := "{}"
	if !calm {
		step += fmt.Sprintf(", iterations: %s, warmup: %s, sync: %s", pick("iterations", "1", "2", "3"), pick("warmup", "0", "1"), pick("sync", "none", "barrier"))
		noise = pick("noise", "{}", "{jitter: 20%}", "{skew: 3us}", "{jitter: 5%, interrupts: {every: 7us, duration: 1us}}")
	}
	return fmt.Sprintf(`backend: %s
cluster: {preset: %s, nodes: %s, node: {sockets: 2, cores_per_socket: 2}, topology: %s, noise: %s}
job: {ranks_per_node: %s, map_by: %s}
workload: [{%s}]`,
		pick("backend", "sim", "sim", "emu"), pick("preset", "ib-edr", "roce-100", "opa-100"), pick("nodes", "2", "3", "4"),
		pick("topology", "{kind: switch}", "{kind: fat-tree, down: [2, 2], up: [1]}"), noise,
		pick("ranks", "1", "3", "4"), pick("map", "core", "socket", "node"), step)
}

func TestPartsAddUpToTheSpanOfAnUnrecordedRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := randomScenario(t, false)
		s, e := explained(t, text)
		plain := launch.Run(context.Background(), s, backend.Options{})
		if plain.Digest != e.Run.Digest {
			t.Fatalf("recording changed the digest of\n%s", text)
		}
		for i := range e.Rows {
			row, want := &e.Rows[i], plain.Rows[i]
			if got := row.Parts.total(); got != want.Span || row.Avg != want.Avg {
				t.Fatalf("the parts make %v µs, and the span is %v", got, want.Span)
			}
			if rounded := row.Parts.rounded(); result.Micros(rounded.total()) != result.Micros(want.Span) {
				t.Fatalf("the table's parts make %v µs, and the span is %v", rounded.total(), want.Span)
			}
			if slices.ContainsFunc(row.Parts[:], func(l [Causes]result.Time) bool { return slices.Min(l[:]) < 0 }) {
				t.Fatalf("a part is negative: %v", row.Parts)
			}
		}
	})
}

// Time that the walk cannot account for would show as waiting.
func TestNothingWaitsWithoutAReason(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := randomScenario(t, true)
		_, e := explained(t, text)
		for i := range e.Rows {
			if row := &e.Rows[i]; row.Parts.Cause(Waiting) != 0 {
				t.Fatalf("%s waits %v of %v µs in\n%s", row.Title(), row.Parts.Cause(Waiting), row.Span, text)
			}
		}
	})
}

// The receiver posts more reads than its queue pair may have under way.
func TestAReadThatIsHeldBackStillLeadsToItsRank(t *testing.T) {
	_, e := explained(t, "backend: emu\ncluster: {preset: ib-edr, nodes: 2}\njob: {ranks_per_node: 1}\nworkload: [{op: bandwidth, bytes: 20KiB}]")
	if waiting := e.Rows[0].Parts.Cause(Waiting); waiting != 0 {
		t.Errorf("%v µs of waiting", waiting)
	}
}

func TestSynchronisedPairsAreExplainedByTheSlowest(t *testing.T) {
	_, e := explained(t, "cluster: {preset: ib-edr, nodes: 2}\nworkload: [{op: pingpong, pairs: [[0, 1], [40, 2]], iterations: 3, sync: barrier}]")
	if row := &e.Rows[0]; row.Parts.total() != row.Span || row.Parts.Level(timeline.Network) < row.Span/2 {
		t.Errorf("the span is %v µs, and the parts are %v", row.Span, row.Parts)
	}
}

func TestWaitingHasItsCauses(t *testing.T) {
	const job = "cluster: {preset: ib-edr, nodes: 2, noise: %s}\njob: {ranks_per_node: 1}\nworkload: [%s]\n%s"
	for _, c := range []struct {
		name, noise, step, faults string
		least, most               result.Time
	}{
		{"interrupts", "{interrupts: {every: 10us, duration: 2us}}", "{op: compute, time: 80us}", "", 20, 20},
		{"skew", "{skew: 100us}", "{op: barrier, iterations: 20, sync: barrier}", "", 20, 50}, // a third of it, on average
		{"a lost message", "{}", "{op: pingpong}", "backend: emu\nfaults: [{kind: link_down, node: 1, at: 0us, for: 50us}]", 25, 1e6},
	} {
		_, e := explained(t, fmt.Sprintf(job, c.noise, c.step, c.faults))
		parts := &e.Rows[0].Parts
		if got := parts.Cause(Waiting); got < c.least*result.Microsecond || got > c.most*result.Microsecond {
			t.Errorf("%s: %v µs of waiting, want %d to %d", c.name, got, c.least, c.most)
		}
		if rest := parts.total() - parts.Cause(Waiting) - parts.Cause(Compute); rest > 5*result.Microsecond {
			t.Errorf("%s: %v µs went to other causes", c.name, rest)
		}
	}
}

func TestTheExtrapolatedTailIsBookedLikeASimulatedOne(t *testing.T) {
	const job = "cluster: {preset: ib-edr, nodes: 1, node: {sockets: 1, cores_per_socket: 4}}\nworkload: [{op: reduce, algorithm: hierarchical, bytes: 8MiB, data: %s}]"
	_, sized := explained(t, fmt.Sprintf(job, "none"))
	_, carried := explained(t, fmt.Sprintf(job, "verify"))
	a, b := &sized.Rows[0], &carried.Rows[0]
	if a.Extrapolated < a.Span/2 || b.Extrapolated != 0 || a.Parts.total() != a.Span {
		t.Fatalf("extrapolated %v of %v µs, and %v with data", a.Extrapolated, a.Span, b.Extrapolated)
	}
	for c := range Causes {
		if got, want := ratio(a.Parts.Cause(c), a.Span), ratio(b.Parts.Cause(c), b.Span); got < want-0.03 || got > want+0.03 {
			t.Errorf("%v has %.3f of the span, and %.3f when all is simulated", c, got, want)
		}
	}
}

func TestLevelsAreTheHierarchysOrTheDistance(t *testing.T) {
	const job = `cluster: {preset: ib-edr, nodes: 4, node: {sockets: 2, cores_per_socket: 2}, topology: {kind: fat-tree, down: [2, 2]}}
workload: [{%s}]`
	for step, want := range map[string]string{
		"op: bcast, algorithm: hierarchical":       "[socket node network]",
		"op: bcast, algorithm: pipeline":           "[socket node switch network]",
		"op: pingpong, pairs: [[0, 2]]":            "[node]",
		"op: pingpong, pairs: [[0, 4]]":            "[switch]",
		"op: pingpong, pairs: [[0, 8]], bytes: 1M": "[network]",
		"op: compute, time: 1us":                   "[local]",
	} {
		if _, e := explained(t, fmt.Sprintf(job, step)); fmt.Sprintf("%v", UsedLevels(e.Rows[0].Parts)) != want {
			t.Errorf("%s: levels %v, want %s", step, UsedLevels(e.Rows[0].Parts), want)
		}
	}
}

func TestTreesAreThoseOfTheMessages(t *testing.T) {
	const job = "cluster: {preset: ib-edr, nodes: 7}\njob: {ranks_per_node: 1}\nparams: {coll.radix_fanin: 2, coll.radix_fanout: 6}\nworkload: [{%s}]"
	for step, want := range map[string]string{
		"op: barrier, algorithm: hierarchical":     "fan-in kary 2 0(1(3 4) 2(5 6)), fan-out kary 6 0(1 2 3 4 5 6)",
		"op: allreduce, algorithm: kary":           "fan-in kary 2 0(1(3 4) 2(5 6)), fan-out kary 6 0(1 2 3 4 5 6)",
		"op: bcast, algorithm: pipeline, root: 5":  "fan-out pipeline 5(6(0(1(2(3(4))))))",
		"op: gather, algorithm: binomial, root: 0": "fan-in binomial 0(1 2(3) 4(5 6))",
		"op: allgather, algorithm: ring":           "ring",
	} {
		_, e := explained(t, fmt.Sprintf(job, step))
		var got []string
		for _, way := range e.Rows[0].Levels[0].Ways() {
			text := way.Step.String()
			if way.Tree != nil {
				text = way.Name + " " + text + " " + way.Tree.sketch()
			}
			got = append(got, text)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: %q, want %q", step, got, want)
		}
	}
}

func TestAFanOutAfterAnExchangeIsStillATree(t *testing.T) {
	_, e := explained(t, `cluster: {preset: ib-edr, nodes: 2}
job: {ranks_per_node: 5}
params: {coll.hierarchy: [node, network], coll.node.algorithm: exchange, coll.radix_fanout: 2}
workload: [{op: allreduce, algorithm: hierarchical}]`)
	ways := e.Rows[0].Levels[0].Ways()
	if len(ways) != 2 || ways[0].Tree != nil || ways[1].Tree == nil || ways[1].Tree.sketch() != "0(1(3 4) 2)" {
		t.Errorf("%+v", ways)
	}
}

func TestARowBeyondTheLimitIsNotExplained(t *testing.T) {
	s, err := scenario.Read("cluster: {preset: ib-edr, nodes: 2}\nworkload: [{op: barrier, iterations: 50}, {op: pingpong}]")
	if err != nil {
		t.Fatal(err)
	}
	e := new(Explanation)
	launch.Run(t.Context(), s, backend.Options{Recorder: &backend.Recorder{Limit: 1000, Forget: true, OnRow: e.Add}})
	if gaps := e.Gaps(); len(gaps) != 1 || !strings.Contains(gaps[0], "barrier on 64 ranks is not explained: it takes more than 1000 records") {
		t.Errorf("gaps: %q", gaps)
	}
	if row := &e.Rows[1]; row.Parts.Level(timeline.Socket) != row.Span {
		t.Errorf("the next row has %v", row.Parts)
	}
}
