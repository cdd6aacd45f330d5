package calibrate

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/internal/study/sweep"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func benchOf(t *testing.T, source []byte, files ...*measurement.File) (*scenario.Document, *compare.Bench) {
	t.Helper()
	doc := must(scenario.Parse("s.yaml", source))(t)
	return doc, must(compare.NewBench(doc, files, backend.Options{}))(t)
}

func replay(t *testing.T, source []byte, files ...*measurement.File) *compare.Result {
	t.Helper()
	_, bench := benchOf(t, source, files...)
	return must(bench.Compare(t.Context(), &sweep.Runner{}, nil))(t)
}

func calibrate(t *testing.T, source []byte, o Options, files ...*measurement.File) (*Result, []byte) {
	t.Helper()
	doc, bench := benchOf(t, source, files...)
	o.Progress = io.Discard
	r := must(Calibrate(t.Context(), doc, bench, o))(t)
	return r, must(r.Scenario())(t)
}

// madeBy returns rows whose times are what a scenario predicts.
func madeBy(t *testing.T, source string, sizes []int, setups ...string) *measurement.File {
	text := "op,algorithm,nodes,ranks,window,bytes,usec\n"
	for _, setup := range setups {
		for _, size := range sizes {
			text += fmt.Sprintf("%s,%d,1\n", setup, size)
		}
	}
	file := must(measurement.Read("made", strings.NewReader(text), measurement.Setup{}))(t)
	for i, row := range replay(t, []byte(source), file).Rows {
		file.Rows[i].Micros = row.Predicted.Micros
	}
	return file
}

const (
	plain = "cluster: {nodes: 8}"
	truth = `
cluster:
  nodes: 8
  link: {bandwidth: 61Gb/s}
  node: {adapters: [{latency: 700ns}]}
  costs:
    reduce: 0.2ns/B
    network: {send: 300ns, send_per_byte: 0.2ns/B, rendezvous: 4us}
    socket: {fetch: 0.15ns/B}
params: {verbs.eager_limit: 32KiB}
`
)

func TestKnownCostsComeBack(t *testing.T) {
	sizes := []int{8, 64, 512, 4 << 10, 16 << 10, 32 << 10, 64 << 10, 1 << 20}
	data := madeBy(t, truth, sizes, "pingpong,,2,2,", "pingpong,,1,2,", "bandwidth,,2,2,4", "bcast,linear,4,4,", "reduce,binomial,4,4,")
	data.Rows[3].Micros *= 10 // one run was disturbed
	r, fitted := calibrate(t, []byte(plain), Options{}, data)

	if findings := r.Findings(); !strings.HasPrefix(findings[1], "made:5: still off") {
		t.Errorf("the outlier is not named: %q", findings)
	}
	want := map[string]float64{
		"cluster.link.bandwidth": 61e9 / 8, adapterKey + "latency": 700e3, "cluster.costs.reduce": 200,
		"cluster.costs.network.send": 300e3, "cluster.costs.network.send_per_byte": 200, "cluster.costs.network.rendezvous": 4e6,
		"cluster.costs.socket.fetch": 150, "params.verbs.eager_limit": 32 << 10,
	}
	for _, f := range r.Figures {
		if value, known := want[f.Key]; known && (f.Status != Fitted || math.Abs(f.Value/value-1) > 0.1) {
			t.Errorf("%s is %s (%s), want %g", f.Key, f.Text, f.mark(), value)
		}
		delete(want, f.Key)
		if strings.Contains(f.Key, ".cross.") && f.Status != Unseen {
			t.Errorf("%s is %s, but no message crossed sockets", f.Key, f.mark())
		}
	}
	if len(want) > 0 {
		t.Errorf("there are no figures %v", want)
	}
	if got := replay(t, fitted, data).Overall; math.Abs(got.Median-r.After.Overall.Median) > 1e-4 || got.Median > 0.01 {
		t.Errorf("the printed scenario gives %+v, and the fit %+v", got, r.After.Overall)
	}
	unseen := madeBy(t, truth, sizes, "allreduce,rabenseifner,8,8,", "alltoall,pairwise,8,8,")
	if got := replay(t, fitted, unseen).Overall; got.Median > 0.03 {
		t.Errorf("on other algorithms and nodes: %+v", got)
	}
}

func TestOutputIsRepeatableAndMarked(t *testing.T) {
	const source = `# Two kinds of node.
cluster:
  nodes: 4
  link: {bandwidth: 90Gb/s} # as sold
  topology: {kind: fat-tree, down: [2, 2]}
  overrides: [{nodes: "1", adapters: [{name: mlx5_3}]}]
`
	data := madeBy(t, truth, []int{8, 1 << 20}, "pingpong,,2,2,")
	options := Options{Keep: []string{"link.bandwidth"}, Jobs: 1}
	r, fitted := calibrate(t, []byte(source), options, data)
	options.Jobs = 2
	if _, again := calibrate(t, []byte(source), options, data); !bytes.Equal(fitted, again) {
		t.Errorf("one core gives\n%s\nand two\n%s", fitted, again)
	}
	for _, want := range []string{"# Two kinds of node.", "# as sold", "bandwidth: 90Gb/s # assumed: kept", "# fitted", "could not determine"} {
		if !bytes.Contains(fitted, []byte(want)) {
			t.Errorf("no %q in\n%s", want, fitted)
		}
	}
	if marks := bytes.Count(fitted, []byte(" # fitted")) + bytes.Count(fitted, []byte(" # assumed")); marks != len(r.Figures)+2 {
		t.Errorf("%d marks for %d figures, of which two stand twice:\n%s", marks, len(r.Figures), fitted)
	}
	s := must(scenario.Read(string(fitted)))(t)
	if run := launch.Run(t.Context(), s, backend.Options{}); len(run.Rows) == 0 || len(run.Errors) > 0 {
		t.Errorf("the scenario does not run: %+v", run)
	}
	if _, twice := calibrate(t, fitted, Options{}, data); bytes.Count(twice, []byte(headline)) != 1 {
		t.Errorf("calibrated again:\n%s", twice)
	}
}
