package scenario_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/scenarios"
)

// Node 1 has one socket of three cores, and the others two of two.
const uneven = "cluster: {nodes: 3, node: {sockets: 2, cores_per_socket: 2}, overrides: [{nodes: 1, sockets: 1, cores_per_socket: 3}]}\n"

// layout gives each rank's node, socket and core as three digits.
func layout(s *scenario.Scenario) string {
	var slots []string
	for _, slot := range must(s.Place()).Slots {
		slots = append(slots, fmt.Sprintf("%d%d%d", slot.Node, slot.Socket, slot.Core))
	}
	return strings.Join(slots, " ")
}

func TestRanksAreDealtAsTheJobSays(t *testing.T) {
	for job, want := range map[string]string{
		"":                                  "000 001 012 013 100 101 102 200 201 212 213",
		"ranks: 6, map_by: socket":          "000 012 001 013 100 101",
		"map_by: node":                      "000 100 200 012 101 212 001 102 201 013 213",
		"ranks: 2, map_by: node":            "000 100",
		"ranks_per_node: 2, map_by: socket": "000 012 100 101 200 212",
		"ranks_per_node: [1, 0, 3], map_by: node": "000 200 212 201",
		"hosts: 'node[2,0]', ranks_per_node: 1":   "200 000",
	} {
		if got := layout(must(scenario.Read(uneven + "job: {" + job + "}"))); got != want {
			t.Errorf("%s: got %s, want %s", job, got, want)
		}
	}
}

func TestAHostfilePlacesRanksHoweverItIsSaved(t *testing.T) {
	dir := t.TempDir()
	path := write(t, filepath.Join(dir, "s.yaml"), uneven+"job: {hostfile: hosts}")
	for text, want := range map[string]string{
		"\ufeff# two hosts\r\nNODE2.example slots=1\r\n\r\nnode0:2 # MPICH\r\n": "200 000 001",
		"node2\nnode0\nnode0\n": "200 000 001",
		"node1\n":               "100 101 102",
	} {
		write(t, filepath.Join(dir, "hosts"), text)
		if got := layout(must(scenarios.Load(path))); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	write(t, filepath.Join(dir, "hosts"), "node0\nnode1 slots=x\n")
	_, err := scenarios.Load(path)
	wantError(t, err, "hosts:2: ", "no line of a host file")
}

func TestEachRankHasItsOwnCore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := must(scenario.Read(uneven))
		s.Job.RanksPerNode = []int{rapid.IntRange(1, 4).Draw(t, "a"), rapid.IntRange(0, 3).Draw(t, "b"), rapid.IntRange(0, 4).Draw(t, "c")}
		s.Job.MapBy = rapid.SampledFrom([]scenario.MapBy{scenario.ByCore, scenario.BySocket, scenario.ByNode}).Draw(t, "map_by")
		s.Job.Ranks = rapid.IntRange(1, must(s.Ranks())).Draw(t, "ranks")
		p := must(s.Place())
		taken, onNode := map[scenario.Slot]bool{}, map[int32]int{}
		for _, slot := range p.Slots {
			spec := s.Cluster.Spec(int(slot.Node))
			onNode[slot.Node]++
			if taken[slot] || int(slot.Core) >= spec.Cores() || int(slot.Socket) != int(slot.Core)/spec.CoresPerSocket || onNode[slot.Node] > s.Job.RanksPerNode[slot.Node] {
				t.Fatalf("bad slot %+v in %s", slot, layout(s))
			}
			taken[slot] = true
		}
		if len(taken) != s.Job.Ranks || len(onNode) != p.Nodes {
			t.Fatalf("%d nodes in %s", p.Nodes, layout(s))
		}
	})
}

func TestAGraphGivesItsHostsAndTheirNames(t *testing.T) {
	s := must(scenario.Read(`
cluster:
  topology:
    kind: graph
    switches: [leaf]
    hosts: [{name: ash, ports: "leaf:1"}, {name: elm, ports: "leaf:2"}, {name: oak, ports: "leaf:3"}]
job: {hosts: "oak,ash", ranks_per_node: 1}
`))
	if got := layout(s); got != "200 000" || s.Cluster.Nodes != 3 {
		t.Errorf("got %s on %d nodes", got, s.Cluster.Nodes)
	}
}

func FuzzHostfile(f *testing.F) {
	f.Add("node0 slots=2 max_slots=4\nnode[1-2]:1 # two\r\nnode0\n")
	s := must(scenario.Read(uneven))
	f.Fuzz(func(t *testing.T, text string) {
		members, err := scenario.ParseHostfile(s, text)
		if err != nil {
			wantError(t, err, "hosts:")
		}
		seen := map[int]bool{}
		for _, m := range members {
			if seen[m.Node] || m.Node >= s.Cluster.Nodes || m.Slots < 0 {
				t.Errorf("got %v", members)
			}
			seen[m.Node] = true
		}
	})
}
