package scenario_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func parse(text string) (*scenario.Document, error) { return scenario.Parse("s.yaml", []byte(text)) }

func check(text string) error {
	d, err := parse(text)
	if err != nil {
		return err
	}
	return d.Check()
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*scenario.Error](err); !ok {
		t.Errorf("got %v, want a scenario's error with %q", err, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("no %q in: %v", part, err)
		}
	}
}

// diff compares what two scenarios mean, not how they were written.
func diff(want, got any) string {
	return cmp.Diff(want, got, cmpopts.IgnoreUnexported(scenario.Scenario{}), cmpopts.EquateEmpty(),
		cmpopts.IgnoreFields(scenario.Scenario{}, "Warnings"), cmpopts.IgnoreFields(param.Setting{}, "Source"),
		cmp.Transformer("All", (*param.Values).All))
}

const clean = `name: site
cluster:
  preset: ib-hdr
  nodes: 4
  topology: {kind: fat-tree, down: [2, 2]}
  link: {bandwidth: 100Gb/s, latency: 1500ns}
job: {ranks_per_node: 2, map_by: node}
params:
  shm.bandwidth: 8GB/s
workload:
  - {op: reduce_scatter, bytes: [8, 4KiB..16KiB], algorithm: ring, type: int64, iterations: 1000}
  - {op: bcast, bytes: [8, 4KiB..16KiB], algorithm: ring, type: int64, iterations: 1000}
`

func TestEachKeyReachesItsField(t *testing.T) {
	s := must(scenario.Read(clean))
	want, _ := model.Preset("ib-hdr")
	want.Nodes, want.Topology.Kind, want.Topology.Down = 4, "fat-tree", []int{2, 2}
	want.Link.Bandwidth, want.Link.Latency = 12.5e9, 1500*sim.Nanosecond
	step := scenario.Step{Op: "bcast", Bytes: []int64{8, 4096, 8192, 16384}, Algorithm: "ring", Type: new(datatype.Int64), Iterations: 1000, Window: 64}
	if d := diff(want, s.Cluster) + diff(step, s.Workload[1]); d != "" {
		t.Error(d)
	}
	if s.Version != 1 || s.Seed != 1 || s.Backend != scenario.Sim || s.Job.MapBy != scenario.ByNode {
		t.Errorf("got %+v", s)
	}
}

func TestUnsetDiffersFromTheDefault(t *testing.T) {
	s := must(scenario.Read(`{cluster: {nodes: 1}, workload: [{op: allreduce}, {op: barrier, warmup: 0, iterations: 1, sync: barrier}, {op: pingpong}]}`))
	want := []scenario.Step{
		{Op: "allreduce", Bytes: []int64{8}, Algorithm: "auto", Window: 64},
		{Op: "barrier", Bytes: []int64{0}, Algorithm: "auto", Window: 64, Warmup: new(0), Iterations: 1, Sync: scenario.SyncBarrier},
		{Op: "pingpong", Bytes: []int64{8}, Algorithm: "auto", Window: 64, Pairs: [][2]int{{0, 1}}},
	}
	if d := diff(want, s.Workload); d != "" {
		t.Error(d)
	}
	if first := s.Workload[0]; !first.Synced() || s.Workload[2].Synced() || first.TypeFor(8) != datatype.Int32 || first.TypeFor(6) != datatype.Uint8 {
		t.Error("wrong defaults for sync or type")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := must(scenario.Read(clean))
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"Latin-1 comment": "# caf\xe9\n" + clean,
		"markers":         "---\n" + clean + "...\n---\n",
		"quoted numbers":  strings.NewReplacer("nodes: 4", `nodes: "4"`, "[8,", "['8',").Replace(clean),
		"units":           strings.NewReplacer("100Gb/s", "100 Gbps", "1500ns", "1.5 µs", "4KiB..16KiB", "4k .. 16 KIB", "1000", "1e3").Replace(clean),
		"letter case": strings.NewReplacer("cluster", "Cluster", "ib-hdr", "IB_HDR", "fat-tree", "Fat_Tree", "reduce_scatter", "Reduce-Scatter",
			"ring", "Ring", "shm.", "SHM.", "params", "Params").Replace(clean),
		"nested parameter": strings.Replace(clean, "shm.bandwidth: 8GB/s", "shm: {bandwidth: 8GB/s}", 1),
		"merge key":        strings.Replace(clean[:strings.LastIndex(clean, "  - ")], "- {", "- &first {", 1) + "  - {op: bcast, <<: *first}\n",
	} {
		got, err := scenario.Read(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if d := diff(want, got); d != "" {
			t.Errorf("%s: %s", name, d)
		}
	}
}

func TestMistakesGiveLineAndCause(t *testing.T) {
	const two = "cluster: {nodes: 2}\n"
	for _, c := range [][2]string{
		{"cluster:\n  link:\n    bandwith: 1Gb/s", `:3: cluster.link: unknown key "bandwith"; did you mean "bandwidth"?`},
		{"cluster:\n  sockets: 2", `:2: cluster: unknown key "sockets"; did you mean "node.sockets"?`},
		{"cluster:\n  link:\n    latency: 100Gb/s", `:3: cluster.link.latency: "100Gb/s" is not a time`},
		{"cluster:\n  link: {bandwidth: 100}", `:2: cluster.link.bandwidth: "100" is not a bandwidth`},
		{"cluster:\n  preset: ib-edt", `:2: cluster.preset: "ib-edt" is not known; did you mean "ib-edr"?`},
		{"cluster:\n  nodes: 1000000000000", ":2: cluster.nodes: 1000000000000 is too large; the limit is"},
		{"cluster:\n  nodes: 2000000", ":2: cluster.nodes: 64000000 slots make more than the limit"},
		{"cluster:\n  nodes:", ":2: cluster.nodes: no value"},
		{"cluster:\n  nodes: [1, 2]", ":2: cluster.nodes: found a list"},
		{"cluster:\n  nodes: 2\n  nodes: 3", `:3: duplicate key "nodes", first given on line 2`},
		{"cluster:\n  nodes: 2\n  Nodes: 3", `:3: duplicate key "Nodes", first given on line 2`},
		{"cluster:\n  nodes: 9\n  topology:\n    kind: fat-tree\n    down: [4, 2]", ":5: cluster.topology.down: the topology has places for 8 nodes"},
		{"cluster:\n  nodes: 2\n  overrides:\n  - nodes: 1-2", ":4: cluster.overrides.0.nodes: there is no node 2"},
		{"cluster:\n  overrides:\n  - sockets: 1", `:3: cluster.overrides.0: the key "nodes" is missing`},
		{"cluster:\n  node:\n    adapters:\n    - name: a\n    - name: a", ":5: cluster.node.adapters.1.name: two adapters are named a"},
		{"cluster:\n  node:\n    adapters:\n    - ports: [{mtu: 1500}]", ":4: cluster.node.adapters.0.ports.0.mtu: 1500 is not allowed"},
		{"name: x", `:1: the key "cluster" is missing`},
		{"", ":1: found nothing, not a scenario"},
		{"cluster:\n\tnodes: 2", ":2: not valid YAML"},
		{"cluster:\n  nodes:\u00a02\n  preset: ib-edr", ":2: not valid YAML: mapping values are not allowed in this context; replace the no-break space"},
		{two + "job:\n  ranks_per_node:", ":3: job.ranks_per_node: no value"},
		{two + "job: *base", ":2: not valid YAML: unknown anchor"},
		{two + "job: &a {env: *a}", ":2: the alias *a is inside its own anchor"},
		{two + "job: !include job.yaml", ":2: the tag !include"},
		{two + "---\n" + two, ":2: a second document"},
		{"novel: 1\nversion: 2", ":2: version: the file is version 2"},
		{two + "job:\n  ranks: 65", ":3: job.ranks: 65 ranks, but the job's 2 nodes have 64 slots"},
		{two + "job:\n  ranks_per_node: 33", ":3: job.ranks_per_node: 33 ranks on node0, which has 32 cores"},
		{two + "job:\n  ranks_per_node: [1, 2, 3]", ":3: job.ranks_per_node: 3 entries for 2 nodes"},
		{two + "job:\n  hosts: node[1-2]", `:3: job.hosts: the cluster has no host "node2"`},
		{two + "job:\n  containers:\n  - ranks: 0-3\n  - ranks: 3", ":5: job.containers.1.ranks: rank 3 is in container 0 too"},
		{two + "job:\n  env:\n    UCX_SM_BW: 12", `:4: job.env.UCX_SM_BW: "12" is not a bandwidth`},
		{two + "params:\n  shm.bandwith: 1GB/s", `:3: params: unknown key "shm.bandwith"; did you mean "shm.bandwidth"?`},
		{two + "params:\n  UCX_SM_BW: 1GBs", ":3: params: unknown key \"UCX_SM_BW\"; it is an upstream name"},
		{two + "params:\n  coll.network.radix_fanin: 1", ":3: coll.network.radix_fanin: 1 is too small; use at least 2"},
		{two + "sweep:\n  coll.radix_fanout: 1..4", ":3: coll.radix_fanout: 1 is too small; use at least 2"},
		{two + "workload:\n- op: bcast\n  radix: 1", ":4: workload.0.radix: 1 is too small; use at least 2"},
		{two + "workload:\n- op: bcast\n  root: 64", ":4: workload.0.root: there is no rank 64"},
		{two + "workload:\n- op: bcast\n  bytes: 1M..1K", ":4: workload.0.bytes: the range 1M..1K is empty"},
		{two + "workload:\n- op: bcast\n  bytes: [8, 1,024]", ":4: 1,024 would be two entries"},
		{two + "workload:\n- op: reduce\n  type: int64\n  bytes: 4", ":5: workload.0.bytes: 4 bytes hold no whole number of int64"},
		{two + "workload:\n- op: reduce\n  type: float64\n  reduce: bxor", ":5: workload.0.reduce: bxor takes integers"},
		{two + "workload:\n- op: pingpong\n  pairs:\n  - [0, 1]\n  - [2, 2]", ":6: workload.0.pairs.1: rank 2 is paired with itself"},
		{two + "workload:\n- op: barrier\n- op: compute", `:4: workload.1.time: compute needs the key "time"`},
		{two + "sweep:\n  cluster.nodez: [1]", `:3: cluster: unknown key "nodez"; did you mean "nodes"?`},
		{two + "sweep:\n  shm.bandwith: [1GBs]", `:3: unknown key "shm.bandwith"; did you mean "shm.bandwidth"?`},
		{two + "sweep:\n  workload.3.radix: [2]", ":3: workload.3.radix: there is no entry 3"},
		{two + "sweep:\n  cluster.nodes:\n  - 1\n  - 0", ":5: cluster.nodes: 0 is too small"},
		{two + "sweep:\n  seed: 1..1000000000", ":3: seed: more than the limit of 4096 values"},
		{two + "sweep:\n  seed: 1..1000\n  cluster.nodes: 1..1000\n  job.ranks: 1..1000", ":4: sweep: more than the limit of 100000 points"},
	} {
		wantError(t, check(c[0]), "s.yaml"+c[1])
	}
}

func TestSeveralMistakesComeAtOnceInOrder(t *testing.T) {
	err := check("workload: [{op: bcats}]\nparams: {nope: 1}\ncluster: {nodes: x}\nsweep: {seed: 1..9}")
	lines := strings.Split(fmt.Sprint(err), "\n")
	for i, line := range lines {
		if len(lines) != 3 || !strings.HasPrefix(line, fmt.Sprintf("s.yaml:%d: ", i+1)) {
			t.Fatalf("got:\n%v", err)
		}
	}
}

func TestInputBeyondALimitIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i, i-1)
	}
	wantError(t, check(bomb), "with aliases expanded")
	wantError(t, check("a: &a "+strings.Repeat("x", 1<<20)+"\nb: [*a"+strings.Repeat(", *a", 99)+"]"), "with aliases expanded")
	wantError(t, check("params: {"+strings.Repeat("x", 300)+": 1}"), "longer than any there is")
	wantError(t, check("a: "+strings.Repeat("[", 99)+strings.Repeat("]", 99)), "nested deeper than the limit")
	wantError(t, check("cluster: {}\nworkload: [&a {op: barrier}"+strings.Repeat(", *a", 10000)+"]"), "more than the limit of 10000 entries")
	_, err := scenario.Open(write(t, filepath.Join(t.TempDir(), "big.yaml"), strings.Repeat("#", 5<<20)))
	wantError(t, err, "larger than the limit of 4MiB")
}

func TestAnUpstreamNameThatNothingReadsWarns(t *testing.T) {
	const text = "cluster: {nodes: 1}\njob: {env: {MV2_NUM_HCA: 2, MV2_NUM_PORTS: 1, PSM2_DEVICES: hfi, HOME: /}}\nworkload: [{op: barrier}]"
	want := "scenario:2: job.env.MV2_NUM_HCA: no parameter answers to this name, so it has no effect; did you mean MV2_NUM_HCAS?"
	if d := diff([]string{want}, must(scenario.Read(text)).Warnings); d != "" {
		t.Error(d)
	}
	if warnings := must(scenario.Read("backend: real\n" + text)).Warnings; warnings != nil {
		t.Error("the real libraries read more:", warnings)
	}
}

func TestAKeyWithNoEffectWarns(t *testing.T) {
	s := must(scenario.Read("cluster: {nodes: 1}\nworkload:\n- op: barrier\n  bytes: 8"))
	if d := diff([]string{"scenario:4: workload.0.bytes: this has no effect on barrier; remove it"}, s.Warnings); d != "" {
		t.Error(d)
	}
}

func TestASettingThatTheRunCannotFeelWarns(t *testing.T) {
	for _, c := range []struct{ text, key string }{
		{"cluster: {}\nparams: {verbs.rnr_retry: 4}", "verbs.rnr_retry"},
		{"cluster: {}\njob: {env: {MV2_DEFAULT_TIME_OUT: 3}}", "verbs.timeout"},
		{"cluster: {}\nparams: {verbs.rnr_retry: 4}\nbackend: emu", ""},
		{"cluster: {}\nparams: {shm.directory: /tmp}\nbackend: emu", "shm.directory"},
		{"cluster: {}\nparams: {coll.num_ctl_banks: 4}", ""},
		{"cluster: {loggp: {}}\nparams: {coll.num_ctl_banks: 4}", "coll.num_ctl_banks"},
		{"cluster: {link: {tier_latency: 1us}}", "cluster.link.tier_latency"},
		{"cluster: {}\nworkload: [{op: barrier, type: int8}]", "workload.0.type"},
		{"cluster: {}\nworkload: [{op: bcast, data: none}]\nbackend: emu", "workload.0.data"},
	} {
		warnings := must(scenario.Read(c.text)).Warnings
		if len(warnings) != min(len(c.key), 1) || c.key != "" && !strings.Contains(warnings[0], c.key+": ") {
			t.Errorf("%q: got the warnings %q, want one for %q", c.text, warnings, c.key)
		}
	}
}

func TestLaterChecksFindTheirLine(t *testing.T) {
	s := must(scenario.Read(clean))
	wantError(t, s.Errorf("workload.1.algorithm", "no"), "scenario:12: workload.1.algorithm: no")
	wantError(t, s.Errorf("cluster.link.header", "no"), "scenario:6: ")
	wantError(t, s.Errorf("shm.bandwidth", "no"), "scenario:9: ")
	if !s.Has("job.map_by") || s.Has("job.ranks") {
		t.Error("Has is wrong")
	}
}

func TestOverridesBuildOnEarlierOnes(t *testing.T) {
	s := must(scenario.Read(`
cluster:
  nodes: 6
  node: {cores_per_socket: 3}
  overrides:
    - {nodes: "1-3", sockets: 4}
    - {nodes: [3, 4], adapters: [{name: mlx5_0, ports: [{state: down}]}, {name: hfi1_0}]}
`))
	for node, want := range [][2]int{{6, 1}, {12, 1}, {12, 1}, {12, 2}, {6, 2}, {6, 1}} {
		if spec := s.Cluster.Spec(node); spec.Cores() != want[0] || len(spec.Adapters) != want[1] {
			t.Errorf("node %d has %d cores and %d adapters, want %v", node, spec.Cores(), len(spec.Adapters), want)
		}
	}
	down := s.Cluster.NewAdapter("mlx5_0")
	down.Ports = []model.PortSpec{s.Cluster.NewPort("mlx5_0")}
	down.Ports[0].State = model.PortDown
	if d := diff([]model.AdapterSpec{down, s.Cluster.NewAdapter("hfi1_0")}, s.Cluster.Spec(4).Adapters); d != "" {
		t.Error(d)
	}
	if state := s.Cluster.Spec(0).Adapters[0].Ports[0].State; state != model.PortActive {
		t.Errorf("the override left node 0 %s", state)
	}
}

// FuzzDocument checks that any text is refused with an Error, or else means the
// same once printed and read again.
func FuzzDocument(f *testing.F) {
	f.Add(clean, "workload.0.radix", "4,4")
	f.Add("cluster: {nodes: 4, overrides: [&a {nodes: 1-2, sockets: 1}, {<<: *a, nodes: 2}]}\nsweep: {seed: 1..3}", "job.hosts", "node[0-1]")
	f.Add(string(scenarios.Template("")), "cluster.node.adapters.0", "{ports: [{state: down}]}")
	f.Fuzz(func(t *testing.T, text, key, value string) {
		if strings.Contains(strings.ToLower(text+key+value), "file") {
			t.Skip("it could name any file")
		}
		d, err := parse(text)
		if err == nil && key != "" {
			d, err = d.Set(key, value)
		}
		var s *scenario.Scenario
		if err == nil {
			s, err = d.Point(d.Len() - 1)
		}
		if err != nil {
			wantError(t, err)
			return
		}
		printed, err := d.YAML()
		if err != nil {
			wantError(t, err)
			return
		}
		if change := diff(s, must(must(parse(string(printed))).Point(d.Len()-1))); change != "" {
			t.Errorf("%s\n%s", printed, change)
		}
	})
}

func TestOutsideScenariosLoad(t *testing.T) {
	data := os.Getenv("SIMRUN_DATA")
	if data == "" {
		t.Skip("SIMRUN_DATA is not set")
	}
	files := must(filepath.Glob(filepath.Join(data, "scenarios", "*.yaml")))
	if len(files) == 0 {
		t.Fatal("no scenarios found")
	}
	for _, file := range files {
		d, err := scenario.Open(file)
		if err == nil {
			err = d.Check()
		}
		if err != nil {
			t.Error(err)
		}
	}
}
