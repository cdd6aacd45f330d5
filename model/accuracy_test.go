package model_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

var draws = flag.Int("draws", 28, "how many loads to compare with the packet model")

// shapes returns a topology of each kind, with room for 24 nodes.
func shapes() []topology.Spec {
	ring := topology.Spec{Kind: "graph", Switches: []string{"s[0-5]"}, Cables: []string{"s[0-4]:5 s[1-5]:6", "s5:5 s0:6", "s0:7 s3:7"}}
	for node := range 24 {
		ring.Hosts = append(ring.Hosts, topology.Host{Name: fmt.Sprint("n", node), Ports: []string{fmt.Sprintf("s%d:%d", node/4, node%4+1)}})
	}
	return []topology.Spec{
		{},
		{Kind: "fat-tree", Down: []int{6, 4}, Up: []int{3}},
		{Kind: "fat-tree", Down: []int{4, 3, 2}},
		{Kind: "dragonfly", Groups: 4, SwitchesPerGroup: 3, NodesPerSwitch: 2},
		{Kind: "dragonfly-plus", Groups: 4, LeavesPerGroup: 2, SpinesPerGroup: 2, NodesPerSwitch: 3},
		{Kind: "torus", Dims: []int{4, 3}, NodesPerSwitch: 2},
		ring,
	}
}

// drawLoad returns an incast, a permutation, some fan-outs or an alltoall among 24 nodes. Messages start within
// 2 µs, but for half of a fan-out's, which join while the others are under way.
func drawLoad(random *rand.Rand, pattern string) (probes []*probe) {
	nodes := random.Perm(24)
	size := func(least, most float64) int64 { return int64(least * math.Pow(most/least, random.Float64())) }
	start := func() sim.Time { return sim.Time(random.Int64N(int64(2 * sim.Microsecond))) }
	switch pattern {
	case "incast":
		bytes := size(16<<10, 4*mib)
		for _, from := range nodes[1 : 3+random.IntN(22)] {
			probes = append(probes, &probe{from: from, to: nodes[0], bytes: bytes, at: start()})
		}
	case "permutation":
		bytes := size(16<<10, 4*mib)
		for i, from := range nodes {
			probes = append(probes, &probe{from: from, to: nodes[(i+1)%len(nodes)], bytes: bytes, at: start()})
		}
	case "fan-out":
		bytes := size(16<<10, 4*mib)
		for _, from := range nodes[:1+random.IntN(4)] {
			for _, to := range random.Perm(20)[:2+random.IntN(6)] {
				late := sim.Time(random.Int64N(bytes*100) * random.Int64N(2))
				probes = append(probes, &probe{from: from, to: nodes[4+to], bytes: bytes, at: start() + late})
			}
		}
	case "alltoall":
		nodes = nodes[:4+random.IntN(21)]
		bytes := size(4<<10, mib)
		for i, from := range nodes {
			at := start()
			for step := 1; step < len(nodes); step++ {
				probes = append(probes, &probe{from: from, to: nodes[(i+step)%len(nodes)], bytes: bytes, at: at})
			}
		}
	}
	return probes
}

func TestAccuracyAgainstThePacketModel(t *testing.T) {
	random, errors := rand.New(rand.NewPCG(17, 1)), map[string][]float64{}
	var events int64
	for i := range *draws {
		pattern := []string{"incast", "permutation", "alltoall", "fan-out"}[i%4]
		shape := shapes()[i/4%len(shapes())]
		c, _ := model.Preset(model.Presets()[random.IntN(len(model.Presets()))])
		c.Nodes, c.Topology = 24, shape
		probes := drawLoad(random, pattern)
		events += run(t, &c, probes...)
		for j, want := range judged(t, &c, probes) {
			errors[pattern] = append(errors[pattern], math.Abs(probes[j].took()/float64(want-probes[j].at)-1))
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(errors)) {
		sorted := slices.Sorted(slices.Values(errors[pattern]))
		median := stat.Quantile(0.5, stat.Empirical, sorted, nil)
		p90 := stat.Quantile(0.9, stat.Empirical, sorted, nil)
		t.Logf("%s: %d flows, median %.1f%%, 90th percentile %.1f%%, worst %.0f%%", pattern, len(sorted), 100*median, 100*p90, 100*sorted[len(sorted)-1])
		if median > 0.05 || p90 > 0.2 {
			t.Errorf("%s departs from the packet model by over 5%% in the median, or 20%% at the 90th percentile", pattern)
		}
	}
	t.Logf("%d events", events)
}
