package calibrate

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/slowtest"
)

func fatTree(nodes int, figures string) string {
	return fmt.Sprintf("{cluster: {preset: ib-hdr, nodes: %d, topology: {kind: fat-tree, down: [8, %d]}, %s}, job: {ranks_per_node: 1}}", nodes, nodes/8, figures)
}

// recoverFromJobs fits three jobs of so many nodes, of which one had far longer latencies.
func recoverFromJobs(t *testing.T, nodes int, blocks, buffers []int) {
	const costs = "link: {bandwidth: 90Gb/s}, costs: {reduce: 0.12ns/B, network: {rendezvous: 3us}}"
	usual := fatTree(nodes, costs+", node: {adapters: [{latency: 500ns}]}")
	scattered := fatTree(nodes, costs+", node: {adapters: [{latency: 2us}]}")
	on := func(algorithm string) string { return fmt.Sprintf("%s,%d,%[2]d,", algorithm, nodes) }
	r, fitted := calibrate(t, []byte(fatTree(nodes, "link: {bandwidth: 100Gb/s}")), Options{},
		madeBy(t, usual, blocks, on("allgather,ring")),
		madeBy(t, scattered, buffers[1:], on("allreduce,recursive_doubling")),
		madeBy(t, usual, buffers, on("bcast,binomial")))

	if len(r.Jobs) != 1 || r.Jobs[0].Row.Op != "allreduce" || r.Jobs[0].Factor < 2 || r.Jobs[0].OnLinks {
		t.Errorf("the slow job is not singled out: %v", r.Jobs)
	}
	want := map[string]float64{lineRateKey: 90e9 / 8, adapterKey + "latency": 500e3, cableKey + "0": 50e3}
	for _, f := range r.Figures {
		if value, known := want[f.Key]; known && math.Abs(math.Log(f.Value/value)) > 2*f.Uncertainty {
			t.Errorf("%s is %s (%s), want %g", f.Key, f.Text, f.mark(), value)
		}
	}
	got := replay(t, fitted, madeBy(t, usual, buffers[:len(buffers)-1], on("reduce,binary_tree"), on("allreduce,rabenseifner"))).Overall
	t.Logf("on other algorithms: %+v", got)
	if got.Median > 0.08 || got.Worst > 0.2 {
		t.Errorf("the figures do not carry over:\n%s", fitted)
	}
}

func TestOneSlowJobDoesNotBendTheFigures(t *testing.T) {
	recoverFromJobs(t, 16, []int{8, 512, 32 << 10, 256 << 10}, []int{32, 256, 2 << 10, 16 << 10, 128 << 10, 1 << 20})
}

func TestFiguresComeBackFrom512Nodes(t *testing.T) {
	slowtest.Need(t)
	recoverFromJobs(t, 512, []int{8, 64, 512, 4 << 10, 32 << 10, 256 << 10},
		[]int{32, 256, 2 << 10, 16 << 10, 128 << 10, 1 << 20, 8 << 20, 64 << 20, 512 << 20})
}

func TestCablesStayPhysical(t *testing.T) {
	long := madeBy(t, fatTree(16, "link: {tier_latency: [1us]}"), []int{8, 64, 512}, "pingpong,,2,2,", "allreduce,recursive_doubling,16,16,")
	r, _ := calibrate(t, []byte(fatTree(16, "link: {latency: 50ns}")), Options{}, long)
	if findings := strings.Join(r.Findings(), "\n"); !strings.Contains(findings, "tier_latency.0 was stopped at 500ns") {
		t.Error(findings)
	}
}

func TestDisturbedRowsGiveNoFigures(t *testing.T) {
	data := madeBy(t, plain, []int{8, 64, 512, 4 << 10, 32 << 10, 256 << 10}, "pingpong,,1,2,", "pingpong,,2,2,")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range data.Rows {
		data.Rows[i].Micros *= math.Pow(100, random.Float64())
	}
	doc, bench := benchOf(t, []byte(plain), data)
	r, err := Calibrate(t.Context(), doc, bench, Options{Progress: io.Discard})
	if !errors.Is(err, ErrUnexplained) || r.Figures != nil || r.After == nil {
		t.Errorf("got %v, with the figures %v", err, r.Figures)
	}
}
