package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/internal/study/sweep"
)

const (
	cluster = "cluster: {nodes: 4, node: {cores_per_socket: 4}}\n"
	header  = "op,algorithm,radix,nodes,ranks,map_by,bytes,usec,statistic\n"
)

func compare(t *testing.T, source, measured string) *Result {
	t.Helper()
	_, r := compareOnBench(t, source, measured)
	return r
}

func compareOnBench(t *testing.T, source, measured string) (*Bench, *Result) {
	t.Helper()
	doc, err := scenario.Parse("s.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	file, err := measurement.Read("m", strings.NewReader(measured), measurement.Setup{})
	if err != nil {
		t.Fatal(err)
	}
	bench, err := NewBench(doc, []*measurement.File{file}, backend.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := bench.Compare(t.Context(), &sweep.Runner{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return bench, r
}

// A replay takes a few turns of the loop, and must give what a long run of it does.
func TestReplayMatchesALongRun(t *testing.T) {
	source := cluster + `job: {ranks: 12, ranks_per_node: 4, map_by: socket}
workload:
  - {op: bcast, algorithm: knomial, radix: 3, root: 5, bytes: [8, 64KiB], iterations: 100}
  - {op: barrier, algorithm: bruck, iterations: 100}
  - {op: allgather, algorithm: ring, bytes: 1KiB, iterations: 20}
  - {op: pingpong, pairs: [[0, 4], [1, 5]], bytes: 4KiB, iterations: 100}
  - {op: bandwidth, window: 8, pairs: [[0, 4]], bytes: 1MiB, iterations: 10}
`
	s, err := scenario.Read(source)
	if err != nil {
		t.Fatal(err)
	}
	run := launch.Run(t.Context(), withoutData(s), backend.Options{})
	var csv, json strings.Builder
	if run.WriteCSV(&csv) != nil || run.WriteJSON(&json) != nil {
		t.Fatal(run)
	}
	for _, text := range []string{csv.String(), json.String()} {
		if r := compare(t, source, text); r.Overall.Rows != 6 || r.Overall.Worst > 0.03 {
			t.Errorf("%+v %v", r.Algorithms, r.Refusals())
		}
	}
}

func withoutData(s *scenario.Scenario) *scenario.Scenario {
	for i := range s.Workload {
		s.Workload[i].Data = scenario.DataNone
	}
	return s
}

func TestLayoutReplacesTheJob(t *testing.T) {
	s, err := scenario.Read(cluster + "job: {ranks_per_node: 3, map_by: node}")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		op     scenario.Op
		layout measurement.Layout
		want   string // the node of each rank
	}{
		{"bcast", measurement.Layout{}, "012301230123"},
		{"bcast", measurement.Layout{Ranks: 5}, "01230"},
		{"bcast", measurement.Layout{Nodes: 2}, "010101"},
		{"bcast", measurement.Layout{Nodes: 2, Ranks: 10}, "0000000011"},
		{"bcast", measurement.Layout{Nodes: 3, Ranks: 7}, "0001122"},
		{"bcast", measurement.Layout{Nodes: 2, Ranks: 10, RanksPerNode: 5}, "0000011111"},
		{"bcast", measurement.Layout{Nodes: 2, Ranks: 4, MapBy: scenario.ByNode}, "0101"},
		{"bandwidth", measurement.Layout{Nodes: 2, Ranks: 10}, "0000011111"},
	} {
		with := *s
		if with.Job, err = jobFor(s, &measurement.Row{Setup: measurement.Setup{Op: c.op, Layout: c.layout}}); err != nil {
			t.Fatal(err)
		}
		placement, err := with.Place()
		got := ""
		for _, slot := range placement.Slots {
			got += fmt.Sprint(slot.Node)
		}
		if err != nil || got != c.want {
			t.Errorf("%s on %+v: %s, %v; want %s", c.op, c.layout, got, err, c.want)
		}
	}
}

func TestBandwidthTestsReachTheLineRate(t *testing.T) {
	r := compare(t, cluster, `# OSU MPI Bandwidth Test
# Size Bandwidth (MB/s)
4194304 12420
# OSU MPI Bi-Directional Bandwidth Test
# Size Bandwidth (MB/s)
4194304 24840
# OSU MPI Multiple Bandwidth / Message Rate Test
# [ pairs: 4 ] [ window size: 16 ]
# Size MB/s Messages/s
4194304 12420 2961
`)
	if r.Overall.Rows != 3 || r.Overall.Worst > 0.01 { // 100 Gb/s, less 26 bytes in each 4122
		t.Errorf("%+v", r.Algorithms)
	}
}

func TestRegretAndErrors(t *testing.T) {
	// On one rank a node, the model picks the tree; here it was measured as the slower.
	r := compare(t, "cluster: {nodes: 32}", header+`barrier,double_ring,,32,32,node,0,10,avg
barrier,bruck,,32,32,node,0,14,avg
barrier,bruck,,32,32,node,0,16,avg
barrier,double_ring,,16,16,node,0,30,avg
barrier,bruck,,16,16,node,0,5,avg
barrier,bruck,,8,8,node,0,5,avg
`)
	if c := r.Choices; len(c) != 2 || c[0].Picked != "bruck" || c[0].Best != "double_ring" || c[0].Regret != 1.5 || r.Overall.Regret != 1.25 {
		t.Errorf("%+v", r.Choices)
	}
	var sizes []float64
	for _, row := range r.Rows {
		sizes = append(sizes, math.Abs(row.Predicted.Micros-row.Micros)/row.Micros)
	}
	slices.Sort(sizes)
	if math.Abs(r.Overall.Median-(sizes[2]+sizes[3])/2) > 1e-9 || math.Abs(r.Overall.Worst-sizes[5]) > 1e-9 {
		t.Errorf("%+v of %v", r.Overall, sizes)
	}
}

func TestEachRowStandsAlone(t *testing.T) {
	rows := []string{"bcast,linear,,2,16,core,64,1,avg\n", "bcast,linear,,2,16,core,64,1,max\n", "reduce,binomial,,2,16,core,65536,1,avg\n", "barrier,tree,,2,16,core,0,1,avg\n"}
	together := compare(t, cluster, header+strings.Join(rows, "")).Rows
	for i, row := range rows {
		if alone := compare(t, cluster, header+row).Rows[0]; alone.Predicted != together[i].Predicted {
			t.Errorf("%s alone gives %v, and among others %v", row, alone.Predicted, together[i].Predicted)
		}
	}
	if together[0].Predicted.Micros >= together[1].Predicted.Micros {
		t.Error("the mean over ranks is not below the maximum")
	}
}

func TestRowsThatCannotRunAreListed(t *testing.T) {
	r := compare(t, cluster, strings.Replace(header, "\n", ",note\n", 1)+`bcast,magic,,2,4,core,8,1,avg,=1+1
bcast,linear,,2,4,core,8,1,avg,
bcast,linear,,9,9,core,8,1,avg,
bcast,linear,,9,9,core,16,1,avg,
bcast,linear,,1,9,core,8,1,avg,
put,,,2,2,core,8,1,avg,
bcast,linear,,2,4,core,8,0,avg,
`)
	got := r.Refusals()
	for i, want := range []string{"m:2: not run: ", "m:4-5: not run: it takes 9 nodes", "m:6: not run: 9 ranks", "m:7: not run: simrun has no benchmark put", "m:8: not run: "} {
		if len(got) != 5 || !strings.HasPrefix(got[i], want) {
			t.Fatalf("%q, want %q", got, want)
		}
	}
	var out strings.Builder
	if err := r.WriteCSV(&out); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(out.String(), "\n")
	if len(lines) != 9 || !strings.HasSuffix(lines[0], ",note,predicted_us") || lines[1] != "bcast,magic,,2,4,core,8,1,avg,'=1+1," || strings.HasSuffix(lines[2], ",") {
		t.Errorf("%q", lines)
	}
}
