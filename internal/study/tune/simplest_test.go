package tune

import (
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/slowtest"
	"github.com/simrun/simrun/runtime/coll"
)

// spanOfRun runs a scenario of one row, with some keys set and perhaps a method.
func spanOfRun(t *testing.T, text string, m *coll.Method, settings ...scenario.Setting) float64 {
	t.Helper()
	doc, err := scenario.Parse("test.yaml", []byte(text))
	for _, setting := range settings {
		if err == nil {
			doc, err = doc.Set(setting.Key, setting.Value)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	s, err := doc.Scenario()
	if err != nil {
		t.Fatal(err)
	}
	if op, _ := s.Workload[0].Op.Collective(); m != nil {
		s.Rules = []coll.Rule{{Op: op, Method: *m}}
	}
	return float64(launch.Run(t.Context(), s, backend.Options{}).Rows[0].Span)
}

func TestAToleranceGivesSimplerSettingsAndFewerRules(t *testing.T) {
	const text = "{cluster: {nodes: 41}, job: {ranks_per_node: 1}, workload: [{op: bcast, bytes: [8, 1KiB, 4KiB]}]}"
	exact, plain := tuned(t, text, Options{}), tuned(t, text, Options{Tolerance: 0.1})
	var before, after int
	for i, c := range plain.Cases {
		before += complexity(exact.Cases[i].Best.Method)
		after += complexity(c.Best.Method)
		if fastest := exact.Cases[i].Fastest.Time; c.Fastest.Time != fastest || float64(c.Best.Time) > 1.1*float64(fastest) || c.Best.Time > c.Default.Time {
			t.Errorf("%d bytes: %s takes %v, the fastest %v and the defaults %v", c.Bytes, c.Best.Method, c.Best.Time, fastest, c.Default.Time)
		}
		if row := plain.Run.Rows[i]; row.Span != c.Best.Time {
			t.Errorf("%d bytes take %v with the rules, not %v", c.Bytes, row.Span, c.Best.Time)
		}
	}
	if after >= before || len(plain.Rules) >= len(exact.Rules) {
		t.Errorf("%d rules of complexity %d are no simpler than %d of %d", len(plain.Rules), after, len(exact.Rules), before)
	}
}

func TestNoTextbookAlgorithmBeatsTheTuneOfALargeJob(t *testing.T) {
	slowtest.Need(t)
	const text = `{cluster: {preset: ib-hdr, nodes: 16, node: {sockets: 2, cores_per_socket: 64, adapters: [{name: mlx5_0}, {name: mlx5_1}]},
  topology: {kind: fat-tree, down: [8, 2], up: [8]}}, params: {verbs.num_hcas: 2}, workload: [{op: allreduce, bytes: 16KiB, data: none}]}`
	found := tuned(t, text, Options{Tolerance: DefaultTolerance})
	best := found.Cases[0].Best
	for _, name := range []string{"rabenseifner", "recursive_doubling"} {
		flat := spanOfRun(t, text, &coll.Method{Shape: coll.Shape{Algorithm: name}})
		t.Logf("%s takes %v, and %s %.0f ps", best.Method, best.Time, name, flat)
		if float64(best.Time) > flat {
			t.Errorf("%s is faster", name)
		}
	}
}

const fanOut = "{cluster: {nodes: 24}, job: {ranks_per_node: 1}, workload: [{op: bcast}]}"

var sendCosts = scenario.Axis{Key: "cluster.costs.network.send", Values: []string{"10ns", "900ns"}}

// worstLossOf runs a method at each cost of a send, against a tune for that cost alone.
func worstLossOf(t *testing.T, m coll.Method) (worst float64) {
	t.Helper()
	for _, value := range sendCosts.Values {
		text := strings.Replace(fanOut, "nodes: 24", "nodes: 24, costs: {network: {send: "+value+"}}", 1)
		worst = max(worst, spanOfRun(t, text, &m)/float64(tuned(t, text, Options{}).Cases[0].Fastest.Time)-1)
	}
	return worst
}

func TestVaryingAFigureChoosesWhatCanLoseLeast(t *testing.T) {
	nominal := tuned(t, fanOut, Options{Doubts: []scenario.Axis{sendCosts}}).Cases[0]
	steady := tuned(t, fanOut, Options{Vary: []scenario.Axis{sendCosts}}).Cases[0]
	if nominal.Best.Time != tuned(t, fanOut, Options{}).Cases[0].Best.Time {
		t.Error("doubts have changed the choice")
	}
	nominalLoss := worstLossOf(t, nominal.Best.Method)
	steadyLoss := worstLossOf(t, steady.Best.Method)
	if steadyLoss >= nominalLoss {
		t.Errorf("%s can lose %.2f, and %s only %.2f", steady.Best.Method, steadyLoss, nominal.Best.Method, nominalLoss)
	}
	if got := steady.Risks[0].Loss; got < steadyLoss-0.02 || got > steadyLoss+0.02 {
		t.Errorf("the risk is given as %.3f, and runs show %.3f", got, steadyLoss)
	}
	for _, c := range []Case{nominal, steady} {
		r := c.Risks[0]
		want := spanOfRun(t, fanOut, &c.Best.Method, r.Setting)/spanOfRun(t, fanOut, &r.Best, r.Setting) - 1
		if r.Loss != want || r.Loss <= 0 || !slices.Contains(sendCosts.Values, r.Value) {
			t.Errorf("%+v, where runs show %v", r, want)
		}
	}
}
