package measure

import (
	"slices"
	"time"

	"github.com/simrun/simrun/internal/ladder"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
)

// benchmark is a step of a workload.
type benchmark struct {
	op            scenario.Op
	algorithm     string
	radix, window int
	sizes         []int64
}

const (
	hierarchical = "hierarchical"
	kib, mib     = 1 << 10, 1 << 20
)

func sizes(bytes ...int64) []int64 { return bytes }

// oneCore shows what a call and a copy cost.
func oneCore() []benchmark {
	return []benchmark{{op: "allgather", algorithm: "ring", sizes: sizes(8, 4*kib, 64*kib, mib)}}
}

// pointToPoint shows latency, overheads, the steps of the protocol, and the rate.
func pointToPoint() []benchmark {
	return []benchmark{
		{op: scenario.Pingpong, sizes: sizes(8, 32, 64, 256, kib, 2*kib, 4*kib, 8*kib, 16*kib, 32*kib, 64*kib, 256*kib, mib)},
		{op: scenario.Bandwidth, window: 16, sizes: sizes(8, kib, 64*kib)},
	}
}

// twoCores adds flags, shared buffers and reductions, and what parts a sender's cost from a receiver's.
func twoCores() []benchmark {
	return append(pointToPoint(), []benchmark{
		{op: "barrier", algorithm: hierarchical, sizes: sizes(0)},
		{op: "barrier", algorithm: "recursive_doubling", sizes: sizes(0)},
		{op: "bcast", algorithm: hierarchical, sizes: sizes(8, kib, 4*kib, 64*kib)},
		{op: "reduce", algorithm: hierarchical, sizes: sizes(8, kib, 4*kib, 64*kib)},
		{op: "bcast", algorithm: "linear", sizes: sizes(8, 64, 256, kib, 4*kib, 16*kib, 32*kib, 64*kib, 256*kib)},
		{op: "reduce", algorithm: "linear", sizes: sizes(8, 128, 2*kib, 16*kib, 64*kib, mib)},
		{op: "allgather", algorithm: "recursive_doubling", sizes: sizes(8, 64, kib, 16*kib, 32*kib, 256*kib)},
		{op: "allreduce", algorithm: "recursive_doubling", sizes: sizes(8, 256, 4*kib, 16*kib, 64*kib, mib)},
	}...)
}

// oneParent has all other ranks for its children: by flags and shared buffers, and by messages.
func oneParent(ranks int) []benchmark {
	return []benchmark{
		{op: "barrier", algorithm: hierarchical, radix: ranks, sizes: sizes(0)},
		{op: "reduce", algorithm: hierarchical, radix: ranks, sizes: sizes(8, 4*kib)},
		{op: "bcast", algorithm: hierarchical, radix: ranks, sizes: sizes(8, 4*kib)},
		{op: "reduce", algorithm: "linear", sizes: sizes(8)},
		{op: "bcast", algorithm: "linear", sizes: sizes(8, 64*kib)},
	}
}

// allCores shows the rate of a socket's memory, and trees between the flat one and the binary.
func allCores(ranks int) []benchmark {
	list := []benchmark{{op: scenario.Bandwidth, window: 2, sizes: sizes(mib)}}
	for radix := 2; radix < ranks-1; radix *= 4 {
		list = append(list, benchmark{op: "barrier", algorithm: hierarchical, radix: radix, sizes: sizes(0)})
	}
	return list
}

// manyPairs shows the adapter's message rate, and the link's.
func manyPairs() []benchmark {
	return []benchmark{{op: scenario.Bandwidth, window: 64, sizes: sizes(8, 64*kib)}}
}

// acrossNodes shows the serial work of a parent whose children are on other nodes.
func acrossNodes() []benchmark {
	return []benchmark{
		{op: "barrier", algorithm: "linear", sizes: sizes(0)},
		{op: "barrier", algorithm: "recursive_doubling", sizes: sizes(0)},
		{op: "bcast", algorithm: "linear", sizes: sizes(8, 4*kib)},
		{op: "reduce", algorithm: "linear", sizes: sizes(8, 4*kib)},
	}
}

// rows returns the benchmarks' rows on a layout. In a point-to-point row, the lower half of ranks talks to the upper half.
func (l layout) rows(benchmarks []benchmark, ranks []int) (rows []*Row) {
	for _, b := range benchmarks {
		var pairs [][2]int
		if _, collective := b.op.Collective(); !collective {
			for i := range len(ranks) / 2 {
				pairs = append(pairs, [2]int{ranks[i], ranks[i+len(ranks)/2]})
			}
		}
		for _, bytes := range b.sizes {
			rows = append(rows, &Row{benchmark: b, layout: l, bytes: bytes, pairs: pairs})
		}
	}
	return rows
}

// job is the rows that share a layout, and so their processes.
type job struct {
	layout layout
	rows   []*Row
	took   time.Duration // in its last pass
}

// nodeJobs plans the measurement of a node: one core, two at each distance, and ever more.
func nodeJobs(shape *model.NodeSpec) (jobs []*job) {
	add := func(ranks int, mapBy scenario.MapBy, benchmarks []benchmark) {
		l := layout{nodes: 1, ranks: ranks, mapBy: mapBy}
		jobs = append(jobs, &job{layout: l, rows: l.rows(benchmarks, firstRanks(ranks))})
	}
	add(1, scenario.ByCore, oneCore())
	// Two ranks that alternate between the parts of a level are one rung further apart.
	strides := map[scenario.MapBy]int{scenario.ByCore: 1}
	for _, mapBy := range []scenario.MapBy{scenario.BySocket, scenario.ByNUMA, scenario.ByCache} {
		strides[mapBy] = shape.CoresSharing(mapBy.Alternates())
	}
	measured := map[int]bool{shape.Cores(): true}
	for _, mapBy := range []scenario.MapBy{scenario.ByCore, scenario.BySocket, scenario.ByNUMA, scenario.ByCache} {
		if stride := strides[mapBy]; !measured[stride] {
			measured[stride] = true
			add(2, mapBy, twoCores())
		}
	}
	for _, ranks := range widths(shape) {
		benchmarks := oneParent(ranks)
		if ranks == shape.Cores() {
			benchmarks = append(benchmarks, allCores(ranks)...)
		}
		if ranks%2 != 0 {
			benchmarks = slices.DeleteFunc(benchmarks, func(b benchmark) bool { return b.op == scenario.Bandwidth })
		}
		add(ranks, scenario.ByCore, benchmarks)
	}
	return jobs
}

// widths returns the numbers of ranks above two that fill each level, and powers of two where those leave a gap.
func widths(shape *model.NodeSpec) (list []int) {
	last := 2
	for level := ladder.Cache; level <= ladder.Node; level++ {
		full := shape.CoresSharing(level)
		for ; 3*last <= full; last *= 2 {
			list = append(list, 2*last)
		}
		if full > last {
			list, last = append(list, full), full
		}
	}
	return list
}

func firstRanks(n int) []int {
	ranks := make([]int, n)
	for i := range ranks {
		ranks[i] = i
	}
	return ranks
}
