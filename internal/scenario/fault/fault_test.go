package fault_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

func check(text string) (*scenario.Scenario, error) {
	s, err := scenario.Read(text)
	if err != nil {
		return nil, err
	}
	return s, launch.Check(s, backend.Options{})
}

func run(t *testing.T, format string, args ...any) *result.Run {
	t.Helper()
	s, err := check(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return launch.Run(t.Context(), s, backend.Options{Counters: true})
}

func span(t *testing.T, format string, args ...any) float64 {
	t.Helper()
	r := run(t, format, args...)
	if !r.Passed() {
		t.Fatal(r.Problems())
	}
	return r.Rows[0].Span.Micros()
}

func wantProblem(t *testing.T, r *result.Run, want string) {
	t.Helper()
	if got := strings.Join(r.Problems(), "\n"); !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}

// A transfer of 1,000,000 bytes with no headers takes 80 µs at 100 Gb/s.
const transfer = `
backend: %s
cluster: {nodes: 3, link: {bandwidth: 100Gb/s, header: 0}, node: {adapters: [{name: mlx5_0, bandwidth: 0}]}}
job: {ranks_per_node: 1, ranks: 2}
workload: [{op: bcast, bytes: 1MB, algorithm: linear}]
faults: [%s]`

func TestSlowerLinksAddWhatArithmeticSays(t *testing.T) {
	for faults, added := range map[string]float64{
		"{kind: link_degraded, node: 1, bandwidth: 25Gb/s}":                                        240,
		"{kind: link_degraded, link: 'switch0:1', bandwidth: 25Gb/s, at: 20us, for: 40us}":         30,
		"{kind: link_degraded, node: 2, bandwidth: 25Gb/s}":                                        0,
		"{kind: background_traffic, node: 2, to: 1, load: 75%}":                                    240,
		"{kind: background_traffic, node: 1, to: 2, load: 75%}":                                    0,
		"{kind: background_traffic, load: 50%}, {kind: link_degraded, node: 0, bandwidth: 50Gb/s}": 240,
	} {
		for _, on := range []string{"sim", "emu"} {
			if got := span(t, transfer, on, faults) - span(t, transfer, on, ""); math.Abs(got-added) > 0.5 {
				t.Errorf("%s on %s adds %.2f µs, want %v", faults, on, got, added)
			}
		}
	}
}

func TestSlownessStretchesOnlyTheWorkWithinIt(t *testing.T) {
	const compute = "cluster: {nodes: 2}\njob: {ranks_per_node: 2}\nworkload: [{op: compute, time: 100us}]\nfaults: [%s]"
	for faults, want := range map[string]float64{
		"{kind: slow, rank: 3, factor: 3}":                                     300,
		"{kind: slow, node: 0, factor: 4, at: 10us, for: 40us}":                130,
		"{kind: slow, node: 1, factor: 2}, {kind: slow, rank: 2, factor: 2.5}": 500,
	} {
		if got := span(t, compute, faults); got != want {
			t.Errorf("%s: %v µs, want %v", faults, got, want)
		}
	}
}

func TestSlownessBeyondTheEndOfTimeIsAnError(t *testing.T) {
	faults := strings.Repeat("{kind: slow, rank: 1, factor: 1e6}, ", 3)
	wantProblem(t, run(t, transfer, "emu", faults), "virtual time ran past its limit")
}

const pingpong = `
backend: %s
cluster: {nodes: 2}
job: {ranks_per_node: %d}
workload: [{op: pingpong, iterations: 5}]
faults: [%s]`

func TestACountHitsTheNextSend(t *testing.T) {
	for _, on := range []string{"sim", "emu"} {
		for _, perNode := range []int{1, 2} {
			r := run(t, pingpong, on, perNode, "{kind: kill, rank: 0, after: {sends: 4}}")
			wantProblem(t, r, "error: rank 0 (node0) was killed at")
			if len(r.Rows) > 0 {
				t.Errorf("%s: the fifth send arrived", on)
			}
			r = run(t, pingpong, on, perNode, "{kind: kill, rank: 0, after: {sends: 5}}")
			wantProblem(t, r, "scenario:6: faults.0: kill never fired: it hits send 6, and there were only 5")
		}
	}
	r := run(t, pingpong, "emu", 1, "{kind: link_down, node: 0, after: {sends: 3}}")
	if sent := r.Counters.Ports[0].SentMessages; sent != 3 {
		t.Errorf("%d messages left the port", sent)
	}
}

func TestAFaultThatNeverFiresFailsWhateverIsExpected(t *testing.T) {
	for _, expect := range []string{"", "\nexpect: {outcome: error}", "\nexpect: {error: never fired}"} {
		r := run(t, pingpong+expect, "emu", 1, "{kind: link_down, node: 0, at: 1s}")
		wantProblem(t, r, "it starts at 1 s, and the run ended at")
		if r.Passed() || r.Outcome != result.OutcomeError {
			t.Errorf("with %q: passed %t, outcome %s", expect, r.Passed(), r.Outcome)
		}
	}
	wantProblem(t, run(t, pingpong, "emu", 2, "{kind: link_down, node: 1}"), "warning: scenario:6: faults.0: link_down fired, but")
}

func TestSimWarnsOfALimitThatItCannotMeet(t *testing.T) {
	r := run(t, "cluster: {nodes: 2, overrides: [{nodes: 1, memlock: 64KiB}]}\nworkload: [{op: barrier}]")
	wantProblem(t, r, "warning: scenario:1: cluster.overrides.0.memlock: the backend sim locks no memory")
}

func TestAKillReachesARankThatHasRunAhead(t *testing.T) {
	r := run(t, "cluster: {nodes: 1}\nworkload: [{op: compute, time: 1ms}]\nfaults: [{kind: kill, node: 0, at: 40us}]")
	wantProblem(t, r, "error: ranks 0-31: every rank of node0 was killed at 40 µs")
}

func TestLossHasItsRateAndFollowsTheSeed(t *testing.T) {
	const lossy = `
backend: emu
seed: %d
cluster: {preset: %s, nodes: 2}
job: {ranks_per_node: 1}
workload: [{op: pingpong, iterations: 2000}]
faults: [{kind: packet_loss, node: 1, rate: 5%%}]`
	for _, preset := range []string{"ib-edr", "opa-100"} {
		r := run(t, lossy, 1, preset)
		port := r.Counters.Ports[1]
		tried := float64(port.SentMessages + port.ReceivedMessages + port.Dropped)
		if off := math.Abs(float64(port.Dropped) - 0.05*tried); !r.Passed() || !r.Rows[0].Verified || off > 4*math.Sqrt(0.05*0.95*tried) {
			t.Errorf("%s: %d of %v lost; %v", preset, port.Dropped, tried, r.Problems())
		}
		if run(t, lossy, 1, preset).Digest != r.Digest || run(t, lossy, 2, preset).Digest == r.Digest {
			t.Errorf("%s: the losses do not follow the seed", preset)
		}
	}
	if span(t, transfer, "emu", "{kind: packet_loss, node: 1, rate: 2%}") <= span(t, transfer, "emu", "")+1 {
		t.Error("the lost packets of a long message cost no time")
	}
}

func TestRoutesGoRoundWhatIsDead(t *testing.T) {
	const alltoall = `
backend: emu
cluster: {nodes: 6, topology: {%s, routing: %s}}
job: {ranks_per_node: 1}
params: {verbs.timeout: 4}
workload: [{op: alltoall, algorithm: linear, bytes: 16KiB}]
faults: [{%s, at: 1us, reroute_after: %s}]`
	const ring = "kind: graph, switches: ['s[0-2]'], cables: ['s0:5 s1:4', 's1:5 s2:4', 's2:5 s0:4'], hosts: [" +
		"{name: a, ports: ['s0:1']}, {name: b, ports: ['s0:2']}, {name: c, ports: ['s1:1']}, " +
		"{name: d, ports: ['s1:2']}, {name: e, ports: ['s2:1']}, {name: f, ports: ['s2:2']}]"
	for _, c := range [][3]string{
		{"kind: fat-tree, down: [2, 3]", "kind: switch_down, switch: spine1", "switch spine1 down since 1 µs"},
		{"kind: fat-tree, down: [2, 3]", "kind: port_down, switch: leaf1, port: 3", "port leaf1:3 down since 1 µs (to spine0:2)"},
		{"kind: torus, dims: [6]", "kind: link_down, link: 'switch-0:2'", "link switch-0:2 down"},
		{"kind: dragonfly, groups: 3, switches_per_group: 2", "kind: link_down, link: 'group0-switch0:3'", "link group0-switch0:3 down"},
		{ring, "kind: link_down, link: 's0:5'", "link s0:5 down"},
	} {
		for _, routing := range []string{"static", "adaptive"} {
			// The retries last for half a millisecond.
			if took := span(t, alltoall, c[0], routing, c[1], "300us"); routing == "static" && took < 300 {
				t.Errorf("%s: done in %v µs, before the routes changed", c[1], took)
			}
		}
		r := run(t, alltoall, c[0], "static", c[1], "1ms")
		wantProblem(t, r, "RETRY_EXC_ERR; "+c[2])
		if len(r.Errors) != 1 {
			t.Errorf("%s: one cause gave %v", c[1], r.Errors)
		}
	}
	wantProblem(t, run(t, alltoall, "kind: fat-tree, down: [2, 3]", "static", "kind: switch_down, switch: leaf2", "0us"), "switch leaf2 down")
}

func TestFaultsThatCannotBeHonouredAreRefusedAtTheirLine(t *testing.T) {
	for _, c := range [][3]string{
		{"real", "kind: kill, rank: 0", "kind: the backend real cannot inject kill"},
		{"emu", "kind: link_dwn, node: 0", `"link_down"`},
		{"emu", "kind: link_down", "needs a target"},
		{"emu", "kind: link_down, node: 0, rank: 0", "one target"},
		{"emu", "kind: link_down, node: 2", "node: there is no node 2"},
		{"emu", "kind: link_down, node: 0, adapter: mlx5_1", "its ports are mlx5_0:1"},
		{"emu", "kind: link_down, node: 0, port: 2", "port: node0 has no such port"},
		{"emu", "kind: link_down, link: switch0", "names no port"},
		{"emu", "kind: link_down, link: 'switch0:9'", "switch0:2 to node1 mlx5_0:1"},
		{"emu", "kind: link_down, node: 0, at: 1us, after: {sends: 1}", "one start"},
		{"emu", "kind: link_down, node: 0, after: {sends: 1, rank: 2}", "after.rank: there is no rank 2"},
		{"emu", "kind: switch_down, switch: swich0", `the nearest is "switch0"`},
		{"emu", "kind: kill, rank: 2", "there is no rank 2"},
		{"emu", "kind: kill, rank: 0, for: 1ms", `kill does not take "for"`},
		{"emu", "kind: packet_loss, rate: 0%", "needs a rate"},
		{"emu", "kind: slow, rank: 0, factor: 1", "needs a factor"},
		{"emu", "kind: background_traffic, node: 0, to: 7, load: 5%", "to: there is no node 7"},
	} {
		_, err := check(fmt.Sprintf(pingpong, c[0], 1, "{"+c[1]+"}"))
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "scenario:6: faults.0") || !strings.Contains(got, c[2]) {
			t.Errorf("%s on %s: got %v, want %q", c[1], c[0], err, c[2])
		}
	}
}

func TestALinkCutThatMendsIsVerifiedAndSlower(t *testing.T) {
	const cut = `
backend: emu
cluster: {preset: ib-edr, nodes: 4}
job: {ranks_per_node: 2}
workload: [{op: allreduce, bytes: 256KiB, iterations: 3}]
faults: [%s]`
	r := run(t, cut, "{kind: link_down, node: 3, after: {sends: 10}, for: 50us}")
	if !r.Passed() || !r.Rows[0].Verified || r.Rows[0].Span.Micros() <= span(t, cut, "") {
		t.Errorf("got %+v, %v", r.Rows, r.Problems())
	}
}

func TestOutsideLinkCutPasses(t *testing.T) {
	data := os.Getenv("SIMRUN_DATA")
	if data == "" {
		t.Skip("SIMRUN_DATA is not set")
	}
	text, err := os.ReadFile(filepath.Join(data, "scenarios", "link-cut.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	r := run(t, "%s", text)
	wantProblem(t, r, "RETRY_EXC_ERR; link switch0:4 down since")
	if !r.Passed() {
		t.Error(r.Problems())
	}
}

func TestAFaultStrikesEverySwitchOfAList(t *testing.T) {
	const text = `
cluster: {nodes: 8, topology: {kind: fat-tree, down: [4, 2]}}
job: {ranks_per_node: 1}
workload: [{op: bandwidth, bytes: 1MiB, window: 2, data: none, pairs: [[0, 4], [1, 5], [2, 6], [3, 7]]}]
faults: [{kind: switch_down, switch: %s, reroute_after: 0}]`
	oneLeft := span(t, text, "'spine[0-2]'")
	if listed := span(t, text, "[spine0, 'spine[0-2]']"); listed != oneLeft || math.Abs(oneLeft/(8*84.4)-1) > 0.03 {
		t.Errorf("8 MiB through the one spine that is left take %v µs, and %v with another spelling", oneLeft, listed)
	}
	_, err := check(fmt.Sprintf(text, "'spine[3-4]'"))
	if err == nil || !strings.Contains(err.Error(), `there is no switch "spine4"`) {
		t.Errorf("got %v", err)
	}
}
