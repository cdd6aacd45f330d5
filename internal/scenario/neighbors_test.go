package scenario_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
)

func TestAJobTakesNodesThatNoNeighborHas(t *testing.T) {
	nodes := func(seed int, job string) (nodes []int32) {
		const text = "seed: %d\ncluster: {nodes: 32}\njob: {ranks_per_node: 1, %s}\nneighbors: [{hosts: 'node[1-16]', workload: [{op: barrier}]}]"
		for _, slot := range must(must(scenario.Read(fmt.Sprintf(text, seed, job))).Place()).Slots {
			nodes = append(nodes, slot.Node)
		}
		return nodes
	}
	if all, first := nodes(1, ""), nodes(1, "nodes: 3"); len(all) != 16 || !slices.Equal(first, []int32{0, 17, 18}) {
		t.Errorf("all are %v, and the first three %v", all, first)
	}
	const scattered = "nodes: 8, allocation: scattered"
	one, other := nodes(1, scattered), nodes(2, scattered)
	taken := slices.ContainsFunc(one, func(n int32) bool { return n >= 1 && n <= 16 })
	if len(slices.Compact(one)) != 8 || taken || !slices.IsSorted(one) || slices.Equal(one, other) || !slices.Equal(one, nodes(1, scattered)) {
		t.Errorf("seed 1 gives %v, and seed 2 %v", one, other)
	}
}

func TestMistakesInNeighborsAreRefusedWhereTheyStand(t *testing.T) {
	const step = "workload: [{op: barrier}]"
	for text, want := range map[string]string{
		"job: {nodes: 9}": "job.nodes: 9 nodes, but the job may use only 8",
		"job: {hosts: node1}\nneighbors: [{hosts: 'node[1-2]', " + step + "}]":                "neighbors.0.hosts: node1 belongs to the job too",
		"neighbors: [{hosts: 'node[1-2]', " + step + "}, {hosts: 'node[2-3]', " + step + "}]": "neighbors.1.hosts: node2 belongs to neighbors.0 too",
		"neighbors: [{hosts: 'node[0-7]', " + step + "}]":                                     "leave the job no node",
		"neighbors: [{hosts: node1, " + step + "}]":                                           "fewer than two nodes",
		"neighbors: [{hosts: 'node[1-2]', ranks_per_node: 99, " + step + "}]":                 "neighbors.0.ranks_per_node: 99 ranks",
		"neighbors: [{hosts: 'node[1-2]', workload: [{op: program, name: x}]}]":               "neighbors.0.workload.0.op: a neighbor cannot run program",
		"neighbors: [{hosts: 'node[1-2]', workload: [{op: bcast, root: 64}]}]":                "neighbors.0.workload.0.root: there is no rank 64",
	} {
		_, err := scenario.Read("cluster: {nodes: 8}\n" + text)
		wantError(t, err, want)
	}
}
