package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/measure"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/runtime/coll"
)

const markup = `<script>console.error("ran")</script>`

var source = Source{Name: markup, Scenario: "name: " + markup, Command: markup, Version: "test"}

func runPage(t *testing.T, sweep string) *Page {
	t.Helper()
	doc, err := scenario.Parse("a.yaml", []byte(`cluster: {preset: ib-edr, nodes: 8}
job: {ranks_per_node: 2}
workload: [{op: allreduce, algorithm: hierarchical, bytes: [8, 1KiB]}, {op: alltoall}, {op: compute, time: 0us}]
`+sweep))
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
		s.Points, u.Rows = append(s.Points, e.Run), e.Rows
	}
	u.Rows[1].Links[0].From = markup
	return OfRun(source, "a summary", s, u)
}

func tunePage() *Page {
	r := &tune.Result{Run: &result.Run{}}
	for _, bytes := range []int64{8, 1024} {
		c := tune.Case{Work: result.Work{Op: "allreduce", Bytes: bytes, Nodes: 4, Ranks: 16}}
		for i, radices := range [][2]int{{2, 2}, {4, 2}, {4, 8}} {
			shape := coll.Shape{Algorithm: "kary", Radix: radices[:1], RadixOut: radices[1:]}
			c.Tried = append(c.Tried, tune.Trial{Method: coll.Method{Shape: shape}, Time: result.Time(9-i) * result.Microsecond})
		}
		c.Default, c.Baseline, c.Best = c.Tried[0], &c.Tried[1], c.Tried[2]
		r.Cases = append(r.Cases, c)
	}
	return OfTune(source, r, &CloseUp{Missing: markup})
}

func comparePage() *Page {
	r := &compare.Result{Overall: compare.Summary{Rows: 2}}
	for _, bytes := range []int64{8, 1024} {
		setup := measure.Setup{Op: "bcast", Algorithm: markup, Layout: measure.Layout{Nodes: 2, Ranks: 4}}
		r.Rows = append(r.Rows, compare.Row{Row: measure.Row{Setup: setup, Bytes: bytes, Micros: 2}, Predicted: compare.Prediction{Micros: 3}})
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
	for want, p := range map[string]*Page{
		"Time against size|Where the time goes|Trees|Link load|Results|Scenario":                           runPage(t, ""),
		"The sweep|Time against size|Where the time goes|Trees|Link load|The best points|Results|Scenario": runPage(t, twoKeys),
		"Fan-in and fan-out|Time against size|The best settings|Scenario":                                  tunePage(),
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
		if bad := regexp.MustCompile(`<script|NaN|Inf\b|ZgotmplZ|="-\d+(\.\d)?" height`).FindString(text); bad != "" {
			t.Errorf("%s has %q", want, bad)
		}
	}
}

func TestTheHeatMapFramesTheLeastWithFanInDown(t *testing.T) {
	p := runPage(t, twoKeys)
	best := p.Tables[0].Rows[0]
	shapes := p.Figures[0].Panels[0].Shapes
	frame := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.Stroke == accent })]
	cell := shapes[slices.IndexFunc(shapes, func(s shape) bool { return s.X+1 == frame.X && s.Y+1 == frame.Y })]
	if !strings.HasPrefix(cell.Tip, "coll.radix_fanin=") || !strings.HasSuffix(cell.Tip, ": "+best[2]+" µs") {
		t.Errorf("framed %q, and the best is %q", cell.Tip, best)
	}
}

func TestTinyDifferencesStayPale(t *testing.T) {
	h := &heatMap{downKey: "coll.network.radix_fanin", down: []string{"2", "3"}, over: []string{"2"}}
	h.offer("2", "2", 5_442_000)
	h.offer("3", "2", 5_442_100)
	var fills, texts []string
	for _, s := range h.draw(halfWidth).Shapes {
		if texts = append(texts, s.Text); s.Tip != "" {
			fills = append(fills, s.Fill)
		}
	}
	if len(fills) != 2 || fills[0][:4] != "#fff" || fills[1] < "#f0" || !slices.Contains(texts, h.downKey) {
		t.Errorf("the cells are %q, and the texts %q", fills, texts)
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
	p := OfTune(source, r, &CloseUp{})
	bars := slices.DeleteFunc(p.Figures[0].Panels[0].Shapes, func(s shape) bool { return strings.Count(s.Path, "L") != 5 })
	if len(bars) != 4 || !slices.Contains(p.Tables[0].Rows[0], "1.10× (tie)") {
		t.Errorf("%d bars, and the row %q", len(bars), p.Tables[0].Rows[0])
	}
}

func TestAPictureIsWellFormedXML(t *testing.T) {
	for _, p := range []*Page{runPage(t, "sweep: {coll.radix_fanin: 2..4}"), comparePage()} {
		var text bytes.Buffer
		if err := p.WriteSVG(&text); err != nil {
			t.Fatal(err)
		}
		for d := xml.NewDecoder(&text); ; {
			if _, err := d.Token(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
		}
	}
}
