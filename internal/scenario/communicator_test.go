package scenario_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/simrun/simrun/internal/scenario"
)

const unevenJob = `cluster: {preset: ib-edr, nodes: 5, node: {sockets: 2, cores_per_socket: 2}}
job: {hosts: 'node4,node1,node2', ranks_per_node: [1, 4, 4], containers: [{ranks: "2-5", ipc_ns: private}], map_by: ORDER}
`

func TestEveryShapeKeepsItsRanksCoresAndContainers(t *testing.T) {
	for _, c := range []struct {
		order, shape string
		ranks        []int
	}{
		{"core", "{ranks: 1, nodes: 1}", []int{1}},
		{"core", "{ranks: 3, nodes: 3}", []int{0, 1, 5}},
		{"socket", "{ranks: 5, nodes: 2}", []int{1, 2, 3, 5, 6}},
		{"core", "{ranks: 7, nodes: 3}", []int{0, 1, 2, 3, 5, 6, 7}},
		{"node", "{ranks: 4, nodes: 2}", []int{1, 2, 3, 4}},
	} {
		s, err := scenario.Read(strings.Replace(unevenJob, "ORDER", c.order, 1) + "workload: [{op: barrier, communicator: " + c.shape + "}]")
		if err != nil {
			t.Fatal(err)
		}
		parts, err := s.Parts()
		if err != nil {
			t.Fatal(err)
		}
		part := parts[0]
		whole, _ := s.Place()
		placed, _ := part.Place()
		if diff := cmp.Diff(c.ranks, part.JobRanks); diff != "" || len(placed.Slots) != len(c.ranks) {
			t.Fatalf("%s has %d slots: %s", c.shape, len(placed.Slots), diff)
		}
		for i, rank := range c.ranks {
			if placed.Slots[i] != whole.Slots[rank] || part.Job.ContainerOf(i) != s.Job.ContainerOf(rank) {
				t.Errorf("%s: rank %d has moved from %v to %v, or to container %d", c.shape, rank, whole.Slots[rank], placed.Slots[i], part.Job.ContainerOf(i))
			}
		}
	}
}

func TestAShapeThatCannotRunIsRefusedWithTheMend(t *testing.T) {
	for keys, want := range map[string]string{
		"{ranks: 2, nodes: 3}}]":                         "give no more nodes than ranks",
		"{ranks: 4, nodes: 4}}]":                         "the job has ranks on only 3; lower it",
		"{ranks: 9, nodes: 2}}]":                         "at most 8 on 2 nodes; lower it",
		"{ranks: 2, nodes: 2}, root: 2}]":                "the communicator's ranks are 0 to 1",
		"{ranks: 2, nodes: 1}}]\nbackend: real":          "use sim or emu",
		"{ranks: 2, nodes: 2}}]\nexpect: {counters: {}}": "remove one of the two",
	} {
		_, err := scenario.Read(strings.Replace(unevenJob, "ORDER", "core", 1) + "workload: [{op: bcast, communicator: " + keys)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "scenario:3") {
			t.Errorf("%s: got %v, want line 3 and %q", keys, err, want)
		}
	}
}
