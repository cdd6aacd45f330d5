package report

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/internal/study/report/figure"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/study/tune"
)

const markup = `<script>console.error("ran")</script>`

var source = Source{Name: markup, Scenario: "name: " + markup, Command: markup, Version: "test"}

func runPage(t *testing.T, keys string) *Page {
	t.Helper()
	doc, err := scenario.Parse("a.yaml", []byte(`cluster: {preset: ib-edr, nodes: 8}
job: {ranks_per_node: 2}
workload: [{op: allreduce, algorithm: hierarchical, bytes: [8, 1KiB]}, {op: alltoall}, {op: compute, time: 0us}]
`+keys))
	if err != nil {
		t.Fatal(err)
	}
	s, u := new(result.Sweep), new(CloseUp)
	for i := range doc.Len() {
		point, err := doc.Point(i)
		if err != nil {
			t.Fatal(err)
		}
		e := explain.Run(t.Context(), point, backend.Options{})
		e.Run.Warnings = []string{markup}
		s.Points = append(s.Points, e.Run)
		u.Rows = e.Rows
	}
	u.Rows[1].Links[0].From = markup
	return OfRun(source, "a summary", s, u)
}

func tunePage(t *testing.T) (*Page, *tune.Result) {
	t.Helper()
	doc, err := scenario.Parse("a.yaml", []byte(`cluster: {preset: ib-edr, nodes: 6}
job: {ranks_per_node: 1}
workload: [{op: bcast, algorithm: knomial, bytes: [8, 1KiB]}]`))
	if err != nil {
		t.Fatal(err)
	}
	search, err := tune.New(doc, tune.Options{})
	if err != nil {
		t.Fatal(err)
	}
	found, err := search.Run(t.Context(), &sweep.Runner{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	radices, err := search.RadixCurves(t.Context(), &sweep.Runner{})
	if err != nil {
		t.Fatal(err)
	}
	return OfTune(source, found, radices, &CloseUp{Missing: markup}), found
}

func comparePage() *Page {
	r := &compare.Result{Overall: compare.Summary{Rows: 2}}
	for _, bytes := range []int64{8, 1024} {
		setup := measurement.Setup{Op: "bcast", Algorithm: markup, Layout: measurement.Layout{Nodes: 2, Ranks: 4}}
		r.Rows = append(r.Rows, compare.Row{Row: measurement.Row{Setup: setup, Bytes: bytes, Micros: 2}, Predicted: compare.Prediction{Micros: 3}})
	}
	return OfComparison(source, r)
}

const twoKeys = "sweep: {coll.radix_fanout: [2, 8], coll.radix_fanin: [2, 3, 8]}"

func html(t *testing.T, p *Page) string {
	t.Helper()
	var text bytes.Buffer
	if err := p.WriteHTML(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestPagesHaveTheirSectionsAndKeepTextAsText(t *testing.T) {
	tuned, _ := tunePage(t)
	for want, p := range map[string]*Page{
		"Time against size|Where the time goes|Trees|Link load|Results|Scenario":                           runPage(t, ""),
		"The sweep|Time against size|Where the time goes|Trees|Link load|The best points|Results|Scenario": runPage(t, twoKeys),
		"Time against radix|Time against size|The best settings|Scenario":                                  tuned,
		"Predicted against measured|Time against size|Scenario":                                            comparePage(),
	} {
		text := html(t, p)
		var got []string
		for _, match := range regexp.MustCompile("<h2>(.*)</h2>").FindAllStringSubmatch(text, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, "|") != want {
			t.Errorf("sections %q, want %s", got, want)
		}
		if bad := regexp.MustCompile(`<script|NaN|Inf\b|ZgotmplZ`).FindString(text); bad != "" {
			t.Errorf("%s has %q", want, bad)
		}
	}
}

// sweepPage reports on a scenario as simrun run does, but for the close-up.
func sweepPage(t *testing.T, text string) (*Page, *sweep.Results) {
	t.Helper()
	doc, err := scenario.Parse("a.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	plan, err := sweep.NewPlan(t.Context(), doc, backend.Options{})
	if err != nil {
		t.Fatal(err)
	}
	plan.AddDefaults()
	found, err := plan.Run(t.Context(), &sweep.Runner{})
	if err != nil || !found.All.Passed() {
		t.Fatal(err, found)
	}
	return OfRun(source, "", &result.Sweep{Points: found.Points, Defaults: found.Defaults}, &CloseUp{}), found
}

// styled returns the points of a chart's only series in a style.
func styled(t *testing.T, panel figure.Panel, style figure.Style) []figure.Point {
	t.Helper()
	series := slices.DeleteFunc(slices.Clone(panel.(*figure.Chart).Series), func(s figure.Series) bool { return s.Style != style })
	if len(series) != 1 {
		t.Fatalf("%s has %d series in style %d", panel.Label(), len(series), style)
	}
	return series[0].Points
}

func TestHeatMapFramesTheLeastWithFanInUp(t *testing.T) {
	p := runPage(t, twoKeys)
	h, best := p.Figures[0].Panels[0].(*figure.HeatMap), p.Tables[0].Rows[0]
	var framed []string
	for at, cell := range h.Cells {
		if cell.Best {
			framed = append(framed, fmt.Sprintf("coll.radix_fanout=%s, coll.radix_fanin=%s", h.X.Ticks[at[0]].Label, h.Y.Ticks[at[1]].Label))
		}
	}
	if h.Y.Title != "Fan-in radix" || len(h.Cells) != 6 || !slices.Equal(framed, best[1:2]) {
		t.Errorf("%q is up, and of %d cells %q are framed; the best is %q", h.Y.Title, len(h.Cells), framed, best)
	}
}

func TestEachLayoutAndSizeHasItsPanelAndItsBest(t *testing.T) {
	p, found := sweepPage(t, `cluster: {preset: ib-hdr, nodes: 4, node: {sockets: 2, cores_per_socket: 1}}
workload: [{op: allreduce, algorithm: hierarchical, bytes: [8, 64, 1KiB, 4KiB, 16KiB], data: none, iterations: 1}]
sweep: {coll.network.radix_fanin: [2, 4, 8, 16], cluster.nodes: [4, 8, 16]}`)
	least := map[string]float64{}
	for _, row := range found.All.Rows {
		title := panelTitle([]result.Row{row})
		least[title] = min(cmp.Or(least[title], math.Inf(1)), row.Span.Micros())
	}
	if against, bySize := p.Figures[0].Panels, p.Figures[1].Panels; len(against) != 15 || len(bySize) != 3 {
		t.Fatalf("%d panels against the radix, and %d against the size", len(against), len(bySize))
	}
	for _, panel := range p.Figures[0].Panels {
		line, ring := styled(t, panel, figure.LineAndMarks), styled(t, panel, figure.Rings)
		if len(line) != 4 || ring[0].Y != least[panel.Label()] || !slices.Contains(line, ring[0]) {
			t.Errorf("%s: %v is ringed in %v, and the least is %v", panel.Label(), ring, line, least[panel.Label()])
		}
	}
	for _, panel := range p.Figures[1].Panels {
		if !strings.Contains(panel.Label(), " ranks on ") {
			t.Errorf("%q mixes layouts", panel.Label())
		}
	}
}

func TestTheBestOfASweepOverSeedsHasTheLeastMean(t *testing.T) {
	p, found := sweepPage(t, `cluster: {preset: ib-hdr, nodes: 16, noise: {jitter: 10%, skew: 2us, interrupts: {every: 1ms, duration: 10us}}}
job: {ranks_per_node: 2}
workload: [{op: allreduce, bytes: 8, algorithm: hierarchical, iterations: 10}]
sweep: {coll.network.radix_fanin: [2, 4, 8, 16], seed: 1..6}`)
	means := make([]float64, 4)
	for i, row := range found.All.Rows {
		means[i/6] += row.Span.Micros() / 6
	}
	panel := p.Figures[0].Panels[0]
	line := styled(t, panel, figure.LineAndMarks)
	for i, mean := range means {
		if math.Abs(line[i].Y-mean) > 1e-5 || line[i].Margin <= 0 {
			t.Errorf("%+v is drawn for the mean %v", line[i], mean)
		}
	}
	if ring := styled(t, panel, figure.Rings)[0]; ring.X != line[slices.Index(means, slices.Min(means))].X {
		t.Errorf("%v is ringed among %v", ring, means)
	}
	// The default radix is 2, so the defaults are the same runs, if they too have every seed.
	if defaults := styled(t, panel, figure.Level)[0]; defaults.Y != line[0].Y {
		t.Errorf("the defaults take %v, and radix 2 %v", defaults.Y, line[0].Y)
	}
}

func TestATuneShowsEveryRadixAndRingsItsAnswer(t *testing.T) {
	p, found := tunePage(t)
	_, swept := sweepPage(t, `cluster: {preset: ib-edr, nodes: 6}
job: {ranks_per_node: 1}
workload: [{op: bcast, algorithm: knomial, bytes: 8}]
sweep: {workload.0.radix: 2..6}`)
	var want []figure.Point
	for i, row := range swept.All.Rows {
		want = append(want, figure.Point{X: float64(2 + i), Y: row.Span.Micros()})
	}
	panel, best := p.Figures[0].Panels[0], found.Cases[0].Best
	if got := styled(t, panel, figure.LineAndMarks); !slices.Equal(got, want) {
		t.Errorf("the tune draws %v, and a sweep gives %v", got, want)
	}
	answer := figure.Point{X: float64(best.Method.Radix[0]), Y: best.Time.Micros()}
	if rings := styled(t, panel, figure.Rings); !slices.Equal(rings, []figure.Point{answer}) {
		t.Errorf("%v is ringed, and the answer is %v", rings, best)
	}
}

func TestANoisyTuneShowsIntervalsAndTies(t *testing.T) {
	r := &tune.Result{Run: &result.Run{}}
	for _, bytes := range []int64{8, 1024} {
		r.Cases = append(r.Cases, tune.Case{
			Work:    result.Work{Op: "bcast", Bytes: bytes, Nodes: 4, Ranks: 16},
			Best:    tune.Trial{Time: 1000, Margin: 100, Samples: []result.Time{900, 1100}},
			Default: tune.Trial{Time: 1100, Margin: 300, Samples: []result.Time{1300, 900}},
		})
	}
	p := OfTune(source, r, nil, &CloseUp{})
	series := p.Figures[0].Panels[0].(*figure.Chart).Series
	if series[0].Points[1].Margin != 100e-6 || series[1].Points[0].Margin != 300e-6 || !slices.Contains(p.Tables[0].Rows[0], "1.10× (tie)") {
		t.Errorf("the series %v, and the row %q", series, p.Tables[0].Rows[0])
	}
}

func TestEverySweepCanBeDrawn(t *testing.T) {
	for _, keys := range []string{
		"seed: 1..3", "seed: [1, 1]", "seed: 1..2, cluster.nodes: [2, 4]", "cluster.nodes: [1, 2, 4]", "workload.0.bytes: [0, 8, 64]",
		"workload.0.op: [bcast, reduce]", "workload.0.algorithm: [kary, knomial], workload.0.radix: [2, 3]", "coll.hierarchy: [[node, network], [network]]",
		"coll.radix_fanin: [2, 3], coll.radix_fanout: [2, 3], cluster.preset: [ib-edr, opa-100], seed: 1..2", "coll.max_frag_size: [-1, 64, 1KiB]",
	} {
		p, _ := sweepPage(t, "cluster: {preset: ib-edr, nodes: 2}\njob: {ranks_per_node: 2}\n"+
			"workload: [{op: allreduce, iterations: 1}, {op: compute, time: 0us}]\nsweep: {"+keys+"}")
		if text := html(t, p); strings.Contains(text, "NaN") || len(p.results) == 0 && keys != "seed: [1, 1]" {
			t.Errorf("%s gives %d panels, or NaN", keys, len(p.results))
		}
	}
}
