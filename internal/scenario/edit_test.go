package scenario_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/model/topology"
	"github.com/simrun/simrun/sim"
)

const swept = `# A title.

cluster: {nodes: 4} # small
job: {env: {UCX_SM_BW: 2GBs}}
params: {shm.bandwidth: 1GBs}
workload:
  - {op: bcast, radix: 3}
sweep:
  workload.0.radix: [2, [4, 6]]
  workload.0.segment: 1KiB..4KiB
`

func TestPointsComeInTheOrderWritten(t *testing.T) {
	d := must(parse(swept))
	got := make([]string, d.Len())
	var readers sync.WaitGroup
	for i := range got {
		readers.Go(func() {
			s := must(d.Point(i))
			got[i] = fmt.Sprint(s.Workload[0].Radix, s.Workload[0].Segment, " ", s.Swept[0].Value, " ", s.Swept[1].Value)
		})
	}
	readers.Wait()
	want := []string{"[2] 1024 2 1024", "[2] 2048 2 2048", "[2] 4096 2 4096", "[4 6] 1024 [4, 6] 1024", "[4 6] 2048 [4, 6] 2048", "[4 6] 4096 [4, 6] 4096"}
	if change := diff(want, got); change != "" {
		t.Error(change)
	}
	if s := must(d.Scenario()); s.Workload[0].Radix[0] != 3 || s.Workload[0].Segment != 0 || s.Swept != nil {
		t.Errorf("without the sweep: %+v", s.Workload[0])
	}
}

func TestFlagsChangeTheSweep(t *testing.T) {
	d := must(must(parse(swept)).Sweep("Workload[0].Radix", "[2,2],5..6"))
	d = must(must(must(d.Set("workload.0.segment", "8k")).Sweep("cluster.noise.jitter", "1%..2%")).Sweep("seed", "[7]"))
	want := []scenario.Axis{
		{Key: "workload.0.radix", Values: []string{"[2, 2]", "5", "6"}},
		{Key: "cluster.noise.jitter", Values: []string{"1%", "2%"}},
		{Key: "seed", Values: []string{"7"}},
	}
	if change := diff(want, d.Axes()); change != "" {
		t.Error(change)
	}
	if s := must(d.Point(5)); s.Workload[0].Segment != 8192 || s.Cluster.Noise.Jitter != 0.02 || s.Seed != 7 {
		t.Errorf("got %+v", s)
	}
	wantError(t, must(d.Sweep("cluster.nodes", "2,x")).Check(), `--sweep cluster.nodes=2,x: cluster.nodes: "x" is not a whole number`)
	wantError(t, must(d.SetFlag("--backend foo", "backend", "foo")).Check(), `--backend foo: backend: "foo" is not known`)
	_, err := d.Set("nodes", "2")
	wantError(t, err, `--set nodes=2: unknown key "nodes"; did you mean "cluster.nodes"?`)
}

func TestEveryValueOfALargeSweepIsChecked(t *testing.T) {
	wantError(t, check("cluster: {nodes: 2}\nsweep: {seed: 1..100, job.ranks: 1..65}"), "s.yaml:2: job.ranks: 65 ranks")
}

func TestAFlagBeatsTheEnvironmentWhichBeatsTheScenario(t *testing.T) {
	d := must(parse(swept))
	for want, d := range map[string]*scenario.Document{
		"1GBs scenario":    must(d.Delete("job.env")),
		"2GBs environment": d,
		"3GBs flag":        must(d.Set("shm.bandwidth", "3GBs")),
		"4GBs flag":        must(d.Sweep("params.shm.bandwidth", "4GBs,5GBs")),
	} {
		if got, _ := must(d.Point(0)).Params.Setting("shm.bandwidth"); fmt.Sprint(got.Value, " ", got.Source) != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestEditsPrintWithUnitsAndComments(t *testing.T) {
	original := must(parse(swept))
	d := must(must(original.Delete("sweep")).Delete("job"))
	d = must(must(d.Put("cluster.costs.call", 1500*sim.Nanosecond)).Put("cluster.costs.copy", model.PerByte(60)))
	d = must(d.Put("cluster.topology", topology.Spec{Kind: "torus", Dims: []int{2, 2}}))
	d = must(must(d.Put("workload.1", scenario.Step{Op: "reduce", Bytes: []int64{2048}})).Set("name", "null"))
	const want = `# A title.

cluster: {nodes: 4, costs: {call: 1.5us, copy: 0.06ns/B}, topology: {kind: torus, dims: [2, 2]}} # small
params: {shm.bandwidth: 1GBs}
workload:
  - {op: bcast, radix: 3}
  - {op: reduce, bytes: [2KiB]}
name: "null"
`
	if change := diff(want, string(must(d.YAML()))) + diff(swept, string(must(original.YAML()))); change != "" {
		t.Error(change)
	}
}

func TestPointsShareNothing(t *testing.T) {
	d := must(parse(swept))
	want := must(must(parse(swept)).Point(0))
	for range 2 {
		s := must(d.Point(0))
		s.Cluster.Node.Adapters[0].Ports[0].MTU = 256
		s.Workload[0].Radix[0] = 9
		s.Job.Env["A"] = "b"
		if change := diff(want, must(d.Point(0))); change != "" {
			t.Error(change)
		}
	}
}

func TestAPathStartsAtItsFile(t *testing.T) {
	d := must(scenario.Parse("site/s.yaml", []byte("cluster: {nodes: 1}\nworkload: [{op: goal, file: a.goal}]")))
	if got := must(d.Scenario()).Workload[0].File; got != filepath.Join("site", "a.goal") {
		t.Errorf("from the file: %s", got)
	}
	if got := must(must(d.Set("workload.0.file", "b.goal")).Scenario()).Workload[0].File; got != "b.goal" {
		t.Errorf("from a flag: %s", got)
	}
}

func BenchmarkEditAndDecode(b *testing.B) {
	d := must(parse(strings.Replace(swept, "nodes: 4", "nodes: 4096, topology: {kind: fat-tree, down: [64, 64]}", 1)))
	for b.Loop() {
		must(must(must(d.Put("workload.0.radix", 4)).Set("shm.bandwidth", "3GBs")).Scenario())
	}
}

func TestFlagsTakeHostListsAndNeverSpeakOfIndentation(t *testing.T) {
	d := must(parse("cluster: {nodes: 32}"))
	for _, values := range []string{"node[0-3],node[0,16]", "[node[0-3], node[0,16]]", `"node[0-3]",node[0,16]`} {
		if change := diff([]string{"node[0-3]", "node[0,16]"}, hostsOf(must(d.Sweep("job.hosts", values)))); change != "" {
			t.Errorf("%s: %s", values, change)
		}
	}
	if got := hostsOf(must(d.Set("job", "{hosts: node[1,5], ranks_per_node: 1}"))); got[0] != "node[1,5]" {
		t.Errorf("hosts are %q", got)
	}
	for values, want := range map[string]string{"node[0-3": "each [ needs its ]", `a,"b`: "quote is not closed", "a,@b": "double quotes round a value", "a,*": "double quotes round a value"} {
		if _, err := d.Sweep("job.hosts", values); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "indent") {
			t.Errorf("%s: %v", values, err)
		}
	}
}

func hostsOf(d *scenario.Document) (hosts []string) {
	for i := range d.Len() {
		hosts = append(hosts, must(d.Point(i)).Job.Hosts)
	}
	return hosts
}
