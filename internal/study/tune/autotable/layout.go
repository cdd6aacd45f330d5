package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/schedule"
)

// trainingSeed draws the layouts that the table is derived on. Its test uses others.
const trainingSeed = 1

// layout is a cluster and a job on it.
type layout struct {
	preset                    string
	nodes, perNode, perSocket int
	mapBy                     scenario.MapBy
	// leaf, unless 0, is the nodes under each switch of a fat tree, which has so many uplinks.
	leaf, uplinks int
}

func (l layout) ranks() int { return l.nodes * l.perNode }

// text returns the scenario of an op on the layout.
func (l layout) text(op schedule.Op, sizes ...int64) string {
	topology, bytes := "", ""
	if l.leaf > 0 {
		topology = fmt.Sprintf(", topology: {kind: fat-tree, down: [%d, %d], up: [%d]}", l.leaf, (l.nodes+l.leaf-1)/l.leaf, l.uplinks)
	}
	if op != schedule.Barrier {
		bytes = ", bytes: " + strings.ReplaceAll(fmt.Sprint(sizes), " ", ", ")
	}
	return fmt.Sprintf("{cluster: {preset: %s, nodes: %d, node: {cores_per_socket: %d}%s}, job: {ranks_per_node: %d, map_by: %s}, workload: [{op: %s%s, data: none}]}",
		l.preset, l.nodes, l.perSocket, topology, l.perNode, cmp.Or(l.mapBy, scenario.ByCore), op, bytes)
}

func (l layout) study(op schedule.Op, o tune.Options, sizes ...int64) (*tune.Study, error) {
	doc, err := scenario.Parse("layout.yaml", []byte(l.text(op, sizes...)))
	if err != nil {
		return nil, err
	}
	return tune.New(doc, o)
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// draw returns a layout of up to 64 nodes and 64 ranks on each. Powers of two are as likely as all other counts.
func draw(r *rand.Rand) layout {
	count := func(most float64) int {
		if r.IntN(2) == 0 {
			return 1 << r.IntN(int(math.Log2(most))+1)
		}
		return int(math.Round(math.Pow(most, r.Float64())))
	}
	for {
		l := layout{preset: pick(r, model.Presets()...), nodes: count(64), perSocket: pick(r, 16, 16, 16, 16, 4, 8, 12, 32)}
		l.perNode = pick(r, 1, count(float64(2*l.perSocket)), count(float64(2*l.perSocket)), 2*l.perSocket)
		l.mapBy = pick(r, "", "", "", "", "", "", "", "", scenario.BySocket, scenario.ByNode)
		if leaf := pick(r, 4, 8, 16); l.nodes > leaf && r.IntN(4) == 0 {
			l.leaf, l.uplinks = leaf, pick(r, leaf, leaf, leaf/2)
		}
		if l.ranks() > 1 {
			return l
		}
	}
}

// allPairs reports whether an op may well have each rank send to every other.
func allPairs(op schedule.Op) bool {
	return op == schedule.Allgather || op == schedule.Alltoall || op == schedule.ReduceScatter
}

// smallRanks is the most ranks of a small layout.
const smallRanks = 20

// mostDrawn returns the most ranks of a drawn layout. A larger one would take much of an op's events.
func mostDrawn(op schedule.Op) int {
	if allPairs(op) {
		return 96
	}
	return 256
}

// chanceOfProbe is the less, the more a probe costs, as a cheap one tells as much.
func chanceOfProbe(op schedule.Op, l layout, bytes int64) float64 {
	ranks := float64(l.ranks())
	switch {
	case ranks > 256 || allPairs(op) && ranks > 128:
		return 0
	case allPairs(op):
		return min(32/ranks, 1) * min(math.Sqrt(2<<20/(ranks*float64(bytes))), 1)
	}
	return min(64/ranks, 1)
}

// drawCheaply draws large layouts the more seldom, the more they cost.
func drawCheaply(r *rand.Rand, op schedule.Op, mostRanks int) layout {
	for {
		l := draw(r)
		chance := 40 / float64(l.ranks())
		switch op {
		case schedule.Gather, schedule.Scatter:
			chance = 1
		case schedule.Allgather, schedule.Alltoall, schedule.ReduceScatter:
			chance = math.Pow(32/float64(l.ranks()), 2)
		case schedule.Allreduce:
			chance = math.Pow(20/float64(l.ranks()), 1.5)
		}
		if l.ranks() <= mostRanks && r.Float64() < chance {
			return l
		}
	}
}

// landmarks are larger than what is drawn, so that the last classes hold for any job.
func landmarks(op schedule.Op) []layout {
	if op == schedule.Allgather {
		// On full nodes its best algorithm changes with their number, and few of them are drawn.
		return []layout{
			{preset: "ib-edr", nodes: 6, perNode: 24, perSocket: 16}, {preset: "ib-hdr", nodes: 64, perNode: 1, perSocket: 16},
			{preset: "ib-hdr", nodes: 4, perNode: 32, perSocket: 16}, {preset: "ib-edr", nodes: 3, perNode: 32, perSocket: 16},
			{preset: "ib-edr", nodes: 8, perNode: 16, perSocket: 8}, {preset: "ib-fdr", nodes: 5, perNode: 24, perSocket: 12},
		}
	}
	if allPairs(op) || op == schedule.Scan || op == schedule.Exscan {
		return []layout{{preset: "ib-edr", nodes: 6, perNode: 24, perSocket: 16}, {preset: "ib-hdr", nodes: 64, perNode: 1, perSocket: 16}}
	}
	if op == schedule.Allreduce {
		// Its ring costs the square of the ranks.
		return []layout{
			{preset: "ib-hdr", nodes: 256, perNode: 1, perSocket: 16}, {preset: "opa-100", nodes: 12, perNode: 32, perSocket: 16},
			{preset: "ib-edr", nodes: 64, perNode: 4, perSocket: 16, leaf: 16, uplinks: 16}, {preset: "ib-ndr", nodes: 3, perNode: 96, perSocket: 48},
		}
	}
	return []layout{
		{preset: "ib-hdr", nodes: 256, perNode: 1, perSocket: 16},
		{preset: "ib-edr", nodes: 150, perNode: 4, perSocket: 16, leaf: 16, uplinks: 16},
		{preset: "opa-100", nodes: 12, perNode: 32, perSocket: 16},
		{preset: "ib-edr", nodes: 32, perNode: 32, perSocket: 16},
		{preset: "ib-ndr", nodes: 5, perNode: 128, perSocket: 64},
	}
}
