package launch_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// The job shares one uplink with one of the seven senders of its neighbor's incast.
const besideAnIncast = `
backend: %s
cluster: {nodes: 16, topology: {kind: fat-tree, down: [8, 2], up: [1]}}
job: {hosts: "node[1,9]", ranks_per_node: 1}
workload: [{op: bcast, algorithm: linear, bytes: 1MiB, iterations: 2}]
%s`

const incast = `neighbors: [{hosts: "node[8,0,10-15]", ranks_per_node: 1, workload: [{op: gather, algorithm: knomial, radix: 8, bytes: 8MiB}]}]`

func TestANeighborsIncastHoldsTheJobToItsPace(t *testing.T) {
	t.Parallel()
	for _, on := range []string{"sim", "emu"} {
		span := func(neighbors string) float64 {
			return simulate(t, backend.Options{}, besideAnIncast, on, neighbors).Rows[0].Span.Micros()
		}
		if slowdown := span(incast) / span(""); slowdown < 5.5 || slowdown > 8 {
			t.Errorf("on %s the job takes %.1f times as long, want about 7", on, slowdown)
		}
	}
}

func TestANeighborOnOtherLinksChangesNoTime(t *testing.T) {
	t.Parallel()
	const apart = `neighbors: [{hosts: "node[2-5]", ranks_per_node: 2, workload: [{op: alltoall, bytes: [8, 64KiB]}, {op: pingpong}]}]`
	alone := simulate(t, backend.Options{}, besideAnIncast, "sim", "").Rows[0]
	beside := simulate(t, backend.Options{}, besideAnIncast, "sim", apart).Rows[0]
	if alone.Span != beside.Span || alone.Messages != beside.Messages {
		t.Errorf("alone %+v, and beside it %+v", alone, beside)
	}
}

func mustRun(t *testing.T, text string) *result.Run {
	t.Helper()
	s, err := scenario.Read(text)
	if err != nil {
		t.Fatal(err)
	}
	return launch.Run(t.Context(), s, backend.Options{})
}

func TestAJobFailsThoughItsNeighborsGoOn(t *testing.T) {
	t.Parallel()
	run := mustRun(t, fmt.Sprintf(besideAnIncast, "sim", incast+"\nfaults: [{kind: kill, rank: 1, at: 50us}]"))
	if run.Outcome != result.OutcomeError || !run.Faults[0].Fired || len(run.Rows) > 0 {
		t.Errorf("got %+v", run)
	}
}

func TestACreditLoopEndsAsAStallThatNamesIt(t *testing.T) {
	t.Parallel()
	var hosts, routes, pairs []string
	for i := range 5 {
		for port := range 4 {
			hosts = append(hosts, fmt.Sprintf("{name: n%d%d, ports: 's%d:%d'}", i, port, i, 4+port))
		}
		// Two nodes of each switch send two hops on, so traffic enters each link faster than it can leave the next.
		far := (i + 2) % 5
		routes = append(routes, fmt.Sprintf("{switch: s%d, forward: '2 n%d[0-3]'}", i, far))
		pairs = append(pairs, fmt.Sprintf("[%d, %d], [%d, %d]", 4*i, 4*far+2, 4*i+1, 4*far+3))
	}
	run := mustRun(t, fmt.Sprintf(`
cluster: {topology: {kind: graph, switches: ['s[0-4]'], cables: ['s[0-3]:2 s[1-4]:3', 's4:2 s0:3'], hosts: [%s], routes: [%s]}}
job: {ranks_per_node: 1}
workload: [{op: bandwidth, bytes: 4MiB, window: 1, data: none, pairs: [%s]}]`,
		strings.Join(hosts, ", "), strings.Join(routes, ", "), strings.Join(pairs, ", ")))
	if run.Outcome != result.OutcomeStall || !strings.Contains(run.Errors[0].Message, "s0:2, s1:2, s2:2, s3:2, s4:2 waits for credit") {
		t.Errorf("got %s: %v", run.Outcome, run.Errors)
	}
}

// leonardo places the two jobs of a measured row on a dragonfly+ of the groups that they touch,
// and returns the victim's time.
func leonardo(t *testing.T, row []string, beside bool) float64 {
	const leaves, perLeaf = 18, 10
	var groups []string
	taken := map[int]int{}
	hosts := func(places string) string {
		var names []string
		for place := range strings.FieldsSeq(places) {
			group, name, _ := strings.Cut(place, "/")
			if !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
			number, _ := strconv.Atoi(name) // ends in the rack, of six in a group, and 0, 2 or 4 within it
			leaf := slices.Index(groups, group)*leaves + (number/100%100-1)%6*3 + number%100/2
			names = append(names, fmt.Sprint("node", leaf*perLeaf+taken[leaf]))
			taken[leaf]++
		}
		return strings.Join(names, ",")
	}
	victims, aggressors, neighbors := hosts(row[4]), hosts(row[5]), ""
	if beside {
		op := map[string]string{"incast": "gather, algorithm: knomial, radix: " + row[0], "alltoall": "alltoall, algorithm: linear"}[row[1]]
		neighbors = fmt.Sprintf("neighbors: [{hosts: %q, ranks_per_node: 1, workload: [{op: %s, bytes: 2MiB}]}]", aggressors, op)
	}
	return simulate(t, backend.Options{}, `
cluster:
  preset: ib-hdr
  nodes: %d
  topology: {kind: dragonfly-plus, groups: %d, leaves_per_group: 18, spines_per_group: 18, nodes_per_switch: 10, routing: adaptive}
job: {hosts: %q, ranks_per_node: 1}
workload: [{op: allgather, algorithm: ring, bytes: %s, iterations: 10, data: none}]
%s`, len(groups)*leaves*perLeaf, len(groups), victims, row[2], neighbors).Rows[0].Span.Micros()
}

func TestAccuracyOfTheTrendOnLeonardo(t *testing.T) {
	if os.Getenv("SIMRUN_DATA") == "" {
		t.Skip("SIMRUN_DATA is not set")
	}
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(os.Getenv("SIMRUN_DATA"), "data/measured/leonardo-incast.csv"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	slowdowns := map[string][]float64{}
	for _, row := range rows[1:] {
		if row[1] != "none" && row[0] != "64" {
			alone, beside := leonardo(t, row, false), leonardo(t, row, true)
			slowdowns[row[1]] = append(slowdowns[row[1]], beside/alone)
			t.Logf("%s victims: %.0f µs alone, and %.0f beside the %s; measured %s", row[0], alone, beside, row[1], row[3])
		}
	}
	if incasts := slowdowns["incast"]; !slices.IsSorted(incasts) || slices.Max(incasts) < 2 || slices.Max(slowdowns["alltoall"]) > 1.2 {
		t.Errorf("want an incast to hurt more and more, and an alltoall hardly; got %.2f and %.2f", incasts, slowdowns["alltoall"])
	}
}
