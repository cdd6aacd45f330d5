package measure

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/backend/real"
	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/param"
)

// resourcesOf is a job with a rank on every core of some nodes, dealt by core.
func resourcesOf(shape model.NodeSpec, hosts int) *real.Resources {
	r := &real.Resources{NodeCores: shape.Cores()}
	for core := range shape.Cores() {
		r.Cores = append(r.Cores, real.Core{CPU: core, Position: shape.Position(core)})
	}
	for host := range hosts {
		for _, core := range r.Cores {
			r.Ranks = append(r.Ranks, real.Rank{Host: host, Position: core.Position})
		}
	}
	return r
}

func machineOf(r *real.Resources, settings ...param.Setting) *Machine {
	return NewMachine(r, param.Must(param.New(scenario.Params(), settings...)))
}

func chiplets() model.NodeSpec {
	return model.NodeSpec{Sockets: 2, CoresPerSocket: 8, NUMAPerSocket: 2, CoresPerCache: 2}
}

func epyc() model.NodeSpec {
	return model.NodeSpec{Sockets: 2, CoresPerSocket: 64, NUMAPerSocket: 4, CoresPerCache: 8}
}

// simulated stands in for a machine, on which every time is steady.
func simulated(machine *scenario.Scenario) Runner {
	return func(ctx context.Context, s *scenario.Scenario, _ backend.Options) *result.Run {
		nodes := s.Cluster.Nodes
		s.Backend, s.Cluster, s.Cluster.Nodes = scenario.Sim, machine.Cluster, nodes
		for i := range s.Workload {
			s.Workload[i].Warmup = new(2)
			s.Workload[i].Iterations = 4
			s.Workload[i].Data = scenario.DataNone
		}
		run := launch.Run(ctx, s, backend.Options{})
		for i := range run.Rows {
			run.Rows[i].Samples = result.NewSamples([]result.Time{run.Rows[i].Avg})
		}
		return run
	}
}

func TestTheCSVIsReplayedAsItWasMeasured(t *testing.T) {
	m := machineOf(resourcesOf(chiplets(), 2))
	doc, err := scenario.Parse("node.yaml", m.Scenario(fstest.MapFS{}))
	if err != nil {
		t.Fatal(err)
	}
	machine, err := doc.Scenario()
	if err != nil {
		t.Fatal(err)
	}
	found, err := Run(t.Context(), m, simulated(machine), 0)
	var csv bytes.Buffer
	if err != nil || len(found.Warnings) > 0 || found.WriteCSV(&csv) != nil {
		t.Fatal(err, found.Warnings)
	}
	file, err := measurement.Read("node.csv", &csv, measurement.Setup{})
	if err != nil || len(file.Warnings) > 0 {
		t.Fatal(err, file)
	}
	bench, err := compare.NewBench(doc, []*measurement.File{file}, backend.Options{})
	if err != nil {
		t.Fatal(err)
	}
	predictions, err := bench.Predict(t.Context(), &sweep.Runner{}, compare.Query{Rows: firstRanks(len(bench.Rows))})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(bench.Rows[0].Swept); !strings.Contains(got, "{shm.eager_limit 8KiB}") || !strings.Contains(got, "{verbs.rendezvous_threshold 0B}") {
		t.Errorf("a row sets %s", got)
	}
	networked := 0
	for i, row := range bench.Rows {
		// The two take different numbers of turns, and a stream is judged by its slowest pair.
		if p := predictions[0][i]; math.Abs(p.Micros/row.Micros-1) > 0.1 {
			t.Errorf("%v: predicted %v %s", row.Cells, p.Micros, p.Refusal)
		}
		networked += row.Nodes - 1
	}
	if networked < 25 {
		t.Errorf("%d rows are between nodes", networked)
	}
}

func TestEveryDistanceIsMeasuredOnce(t *testing.T) {
	const cache, numa, socket, node = ladder.Cache, ladder.NUMA, ladder.Socket, ladder.Node
	for _, c := range []struct {
		shape     model.NodeSpec
		distances []ladder.Level
		widths    []int
	}{
		{epyc(), []ladder.Level{cache, numa, socket, node}, []int{4, 8, 16, 32, 64, 128}},
		{model.NodeSpec{Sockets: 1, CoresPerSocket: 24, CoresPerCache: 3}, []ladder.Level{cache, socket}, []int{3, 6, 12, 24}},
		{model.NodeSpec{Sockets: 2, CoresPerSocket: 56, NUMAPerSocket: 4}, []ladder.Level{numa, socket, node}, []int{4, 8, 14, 28, 56, 112}},
		{model.NodeSpec{Sockets: 1, CoresPerSocket: 72}, []ladder.Level{socket}, []int{4, 8, 16, 32, 72}},
		{model.NodeSpec{Sockets: 2, CoresPerSocket: 1}, []ladder.Level{node}, nil},
		{model.NodeSpec{Sockets: 1, CoresPerSocket: 1}, nil, nil},
	} {
		m := machineOf(resourcesOf(c.shape, 1))
		var distances []ladder.Level
		var widths []int
		for _, j := range nodeJobs(&m.shape) {
			if ranks := m.ranksFor(j.layout); len(ranks) == 2 {
				distances = append(distances, m.ranks[ranks[0]].Distance(m.ranks[ranks[1]].Position))
			} else if len(ranks) != 1 {
				widths = append(widths, len(ranks))
			}
		}
		slices.Sort(distances)
		if !slices.Equal(distances, c.distances) || !slices.Equal(widths, c.widths) {
			t.Errorf("%v: distances %v, widths %v", m.shapeKeys(), distances, widths)
		}
	}
}

func TestPartOfANodeIsCutToARegularShape(t *testing.T) {
	r := resourcesOf(epyc(), 1)
	r.Cores = r.Cores[2:35] // caches of 6, 8, 8, 8 and 3
	m := machineOf(r)
	if got := fmt.Sprint(m.shapeKeys()); got != "[sockets: 1 cores_per_socket: 24 numa_per_socket: 2 cores_per_cache: 6]" {
		t.Error(got)
	}
	if got := fmt.Sprint(m.caveats()); !strings.Contains(got, "only 24 of this node's 128 cores") {
		t.Error(got)
	}
}

func TestOneRankOnEachNodeMeasuresOnePair(t *testing.T) {
	r := resourcesOf(epyc(), 2)
	r.Ranks = []real.Rank{r.Ranks[0], r.Ranks[128]}
	rows, missing := machineOf(r).networkRows()
	if !slices.Equal(rows[0].pairs, [][2]int{{0, 1}}) || len(missing) != 1 || !strings.Contains(missing[0], "message rate") {
		t.Error(rows[0].pairs, missing)
	}
}

func TestDisturbedRowsAreRepeatedAndThenFlagged(t *testing.T) {
	runs := 0
	// Row 0 is always preempted, and the others in every second pass.
	run := func(_ context.Context, s *scenario.Scenario, _ backend.Options) *result.Run {
		runs++
		found := &result.Run{Outcome: result.OutcomeOK}
		for i := range s.Workload {
			samples := result.NewSamples([]result.Time{result.Microsecond})
			if i == 0 || runs%2 == 1 {
				samples.Median, samples.Disturbed = 9*result.Microsecond, result.Preempted
			}
			found.Rows = append(found.Rows, result.Row{Step: i, Samples: samples})
		}
		return found
	}
	found := &Result{}
	if err := found.measureNode(t.Context(), machineOf(resourcesOf(model.NodeSpec{Sockets: 1, CoresPerSocket: 1}, 1)), run, time.Hour); err != nil {
		t.Fatal(err)
	}
	found.warnOfRows()
	flagged, steady := found.Rows[0], found.Rows[1]
	if flagged.Samples().Disturbed != result.Preempted || len(flagged.passes) != mostPasses || !strings.Contains(fmt.Sprint(found.Warnings), "1 of 4 rows were disturbed") {
		t.Error(flagged.passes, found.Warnings)
	}
	if s := steady.Samples(); s.Median != result.Microsecond || s.Disturbed != "" || len(steady.passes) != 2*wantedPasses {
		t.Error(steady.passes)
	}
}

func TestTheScenarioHasTheActiveAdaptersAndTheirHomes(t *testing.T) {
	root := fstest.MapFS{}
	for name, files := range map[string][4]string{
		"mlx5_0": {"4: ACTIVE", "Ethernet", "25 Gb/sec (1X EDR)", "0-15"},
		"mlx5_1": {"1: DOWN", "InfiniBand", "10 Gb/sec (4X SDR)", "0-15"},
		"mlx5_2": {"4: ACTIVE", "InfiniBand", "100 Gb/sec (2X HDR)", "80-95,208-223"},
	} {
		for i, file := range []string{"ports/1/state", "ports/1/link_layer", "ports/1/rate", "device/local_cpulist"} {
			root["sys/class/infiniband/"+name+"/"+file] = &fstest.MapFile{Data: []byte(files[i] + "\n")}
		}
	}
	m := machineOf(resourcesOf(epyc(), 2), param.Set("shm.eager_limit", "4KiB"))
	s, err := scenario.Read(string(m.Scenario(root)))
	if err != nil {
		t.Fatal(err)
	}
	c := s.Cluster
	if a := c.Node.Adapters; c.Preset != "ib-hdr" || c.Nodes != 2 || c.Node.CoresPerCache != 8 || !s.Has("shm.eager_limit") ||
		len(a) != 1 || a[0].Name != "mlx5_2" || *a[0].NUMA != 5 || a[0].Ports[0].Bandwidth != 100*model.Gbps {
		t.Errorf("%s", m.Scenario(root))
	}
}
