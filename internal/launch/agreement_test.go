package launch_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

var (
	draws     = flag.Int("draws", 0, "compare sim and emu on so many drawn jobs of up to 600 nodes, in place of a few small ones")
	firstDraw = flag.Uint64("first-draw", 0, "the seed of the first drawn job")
)

// apart returns by how much the larger of two times exceeds the smaller.
func apart(a, b result.Time) float64 { return float64(max(a, b))/float64(min(a, b)) - 1 }

// disagreement runs a scenario of one row on both backends, and fails the test beyond 10%.
// It also returns how many messages emu sent again.
func disagreement(t *testing.T, text string) (off float64, resent int64) {
	t.Helper()
	run := simulate(t, backend.Options{Counters: true}, "backend: emu\n%s", text)
	sim, emu := simulate(t, backend.Options{}, "backend: sim\n%s", text).Rows[0], run.Rows[0]
	off = max(apart(sim.Span, emu.Span), apart(sim.Avg, emu.Avg))
	if off > 0.1 {
		t.Errorf("span and avg are %v and %v on sim, and %v and %v on emu:\n%s", sim.Span, sim.Avg, emu.Span, emu.Avg, text)
	}
	return off, run.Counters.Totals["verbs.resent"]
}

func TestRanksThatStreamToEachOtherGetTheirCreditsBackAlike(t *testing.T) {
	t.Parallel()
	for _, window := range []int{600, 1000} {
		for _, credits := range []int{16, 512} {
			disagreement(t, fmt.Sprintf(`cluster: {preset: ib-edr, nodes: 2, link: {latency: 50us}}
job: {ranks_per_node: 1}
params: {verbs.credits: %d}
workload: [{op: bandwidth, bytes: 8, window: %d, bidirectional: true, iterations: 2}]`, credits, window))
		}
	}
}

func TestAnInterruptionDelaysACopyInPiecesOnce(t *testing.T) {
	t.Parallel()
	disagreement(t, `cluster: {nodes: 1, node: {single_copy: false}, noise: {interrupts: {every: 30us, duration: 10us}}}
job: {ranks: 2}
workload: [{op: bandwidth, bytes: 4MiB, window: 2, bidirectional: true}]`)
}

func TestAFaultAfterTheLastMessageHasLeftCanStillFailAJob(t *testing.T) {
	t.Parallel()
	const pair = "cluster: {preset: ib-edr, nodes: 2, link: {latency: 10us}}\njob: {ranks_per_node: 1}\n"
	for name, text := range map[string]string{
		"a send is flushed": "workload: [{op: bcast, algorithm: linear, bytes: 8}]\nfaults: [{kind: adapter_removed, node: 0, at: 15us}]",
		"credits are lost": `params: {verbs.credits: 3}
workload: [{op: bcast, algorithm: linear, bytes: 8, sync: none, iterations: 2}]
faults: [{kind: link_down, node: 0, at: 15us}]`,
	} {
		for _, run := range onBoth(t, pair+text) {
			if run.Outcome != result.OutcomeError || !strings.Contains(fmt.Sprint(run.Errors), "15 µs") {
				t.Errorf("%s: %s with %v", name, run.Outcome, run.Errors)
			}
		}
	}
}

// Acknowledgements return by the other spine.
func TestALinkThatOnlyCarriesAcknowledgementsFailsAConnection(t *testing.T) {
	t.Parallel()
	for _, run := range onBoth(t, `
cluster: {preset: ib-edr, nodes: 4, topology: {kind: fat-tree, down: [2, 2], up: [2]}}
job: {ranks_per_node: 1, hosts: "node[0,3]"}
params: {verbs.timeout: 4}
workload: [{op: bcast, algorithm: linear, bytes: 1KiB}]
faults: [{kind: switch_down, switch: spine0}]`) {
		if !strings.Contains(fmt.Sprint(run.Errors), "to rank 1: RETRY_EXC_ERR; switch spine0 down") {
			t.Errorf("%s with %v", run.Outcome, run.Errors)
		}
	}
}

func TestAHealthyFabricResendsNothingAndAgrees(t *testing.T) {
	t.Parallel()
	for name, job := range map[string]struct {
		cluster string
		perNode int
		step    string
	}{
		"gather beyond 256 ranks": {"nodes: 600", 1, "op: gather, algorithm: linear, bytes: 8, warmup: 2"},
		"first messages":          {"nodes: 300", 1, "op: bcast, algorithm: binomial, bytes: 8"},
		"incast":                  {"nodes: 16", 1, "op: reduce, algorithm: linear, bytes: 8, sync: none, iterations: 128"},
		"wide incast":             {"nodes: 100", 1, "op: reduce, algorithm: linear, bytes: 8, sync: none, iterations: 60"},
		"at the message rate":     {"nodes: 3, preset: ib-fdr", 24, "op: alltoall, algorithm: linear, bytes: 128"},
		"a full ring":             {"nodes: 1", 12, "op: gather, algorithm: linear, bytes: 16, sync: none, iterations: 40"},
		"reads on a long cable":   {"nodes: 2, link: {latency: 5us}", 1, "op: bandwidth, bytes: 16KiB"},
		"reads on a longer one":   {"nodes: 2, link: {latency: 100us}", 1, "op: bandwidth, bytes: 16KiB"},
		"sends out of credits":    {"nodes: 2, link: {latency: 50us}", 1, "op: bandwidth, bytes: 64, window: 2000, iterations: 2"},
		"sends on a long cable":   {"nodes: 2, link: {latency: 5us}", 1, "op: bandwidth, bytes: 8, window: 2000"},
	} {
		t.Run(name, func(t *testing.T) {
			text := fmt.Sprintf("cluster: {%s}\njob: {ranks_per_node: %d}\nworkload: [{%s}]", job.cluster, job.perNode, job.step)
			if _, resent := disagreement(t, text); resent > 0 {
				t.Errorf("%d messages were sent again", resent)
			}
		})
	}
}

func TestAFaultElsewhereChangesNoTime(t *testing.T) {
	const text = "cluster: {nodes: 3}\njob: {ranks_per_node: 1}\nworkload: [{op: bandwidth, bytes: 24000, window: 120}]\nfaults: [%s]"
	healthy := simulate(t, backend.Options{}, text, "").Rows[0].Span
	if span := simulate(t, backend.Options{}, text, "{kind: link_down, node: 2}").Rows[0].Span; span != healthy {
		t.Errorf("the span is %v, and %v without the fault", span, healthy)
	}
}

// spansOverSeeds returns the sorted spans of a scenario of one row.
func spansOverSeeds(t *testing.T, on, text string, seeds int) []result.Time {
	t.Helper()
	spans := make([]result.Time, seeds)
	for i := range spans {
		spans[i] = simulate(t, backend.Options{}, "backend: %s\nseed: %d\n%s", on, i+1, text).Rows[0].Span
	}
	slices.Sort(spans)
	return spans
}

func TestALaterMessageRecoversALostOne(t *testing.T) {
	t.Parallel()
	const text = `
cluster: {nodes: 2}
job: {ranks_per_node: 1}
workload: [{op: bandwidth, bytes: 512KiB, window: 16}]
faults: [{kind: packet_loss, rate: 1%}]`
	const seeds, timeout = 21, 67000 * result.Microsecond
	sim := spansOverSeeds(t, "sim", text, seeds)[seeds/2]
	emu := spansOverSeeds(t, "emu", text, seeds)[seeds/2]
	if apart(sim, emu) > 0.1 || sim > timeout/10 {
		t.Errorf("the median span is %v on sim and %v on emu", sim, emu)
	}
}

// jobDraw draws jobs at default parameters.
type jobDraw struct {
	*rand.Rand

	settings *coll.Settings
	// The largest job, and about the most messages and bytes that one moves.
	nodes           int
	messages, bytes float64
}

// eachDraw runs a subtest for each seed: for quick of them, or for one in every share of -draws.
func eachDraw(t *testing.T, quick, share int, check func(t *testing.T, d jobDraw)) {
	settings, err := coll.NewSettings(param.Must(param.New(coll.Params())))
	if err != nil {
		t.Fatal(err)
	}
	d, count := jobDraw{settings: settings, nodes: 40, messages: 2e3, bytes: 4e6}, quick
	if *draws > 0 {
		d.nodes, d.messages, d.bytes, count = 600, 5e4, 1e8, *draws/share
	}
	for seed := *firstDraw; seed < *firstDraw+uint64(count); seed++ {
		d.Rand = rand.New(rand.NewPCG(seed, uint64(share)))
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, d) })
	}
}

func (d jobDraw) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// upTo draws from 1 to most, each order of magnitude alike.
func (d jobDraw) upTo(most float64) int { return int(math.Pow(max(most, 1)+1, d.Float64())) }

// job returns a scenario without faults, and its number of nodes.
func (d jobDraw) job() (text string, nodes int) {
	nodes = 1 + d.upTo(float64(d.nodes-1))
	perNode := 1
	if d.IntN(2) == 0 {
		perNode = d.upTo(min(32, 2*float64(d.nodes)/float64(nodes)))
	}
	cluster := []string{
		fmt.Sprintf("nodes: %d, preset: %s", nodes, d.pick("ib-fdr", "ib-edr", "ib-edr", "ib-hdr", "ib-ndr", "roce-100")),
		d.pick("", "", "topology: {kind: fat-tree, down: [8, 75], up: [4]}", "topology: {kind: fat-tree, down: [20, 30], routing: adaptive}"),
		d.pick("", "", "", "link: {latency: 1us}", "link: {latency: 5us}"),
		d.pick("", "", "noise: {jitter: 10%}", "noise: {skew: 3us}", "noise: {interrupts: {every: 100us, duration: 5us}}"),
	}
	cluster = slices.DeleteFunc(cluster, func(s string) bool { return s == "" })
	return fmt.Sprintf("cluster: {%s}\njob: {ranks_per_node: %d}\nworkload: [{%s}]\n", strings.Join(cluster, ", "), perNode, d.step(nodes*perNode)), nodes
}

func (d jobDraw) step(ranks int) string {
	if d.IntN(6) == 0 {
		window := d.upTo(256)
		return fmt.Sprintf("op: bandwidth, pairs: [[0, %d]], window: %d, bytes: %d", ranks-1, window, d.upTo(min(4<<20, d.bytes/float64(window))))
	}
	op := schedule.Barrier + schedule.Op(d.IntN(int(schedule.ReduceScatter-schedule.Barrier)+1))
	names := []string{"auto"}
	for _, a := range d.settings.Algorithms(op) {
		names = append(names, a.Name)
	}
	// Any algorithm of these ops may have each rank send to all others.
	blocks := float64(ranks) * math.Log2(float64(ranks))
	if !op.Rooted() && op != schedule.Barrier {
		blocks = float64(ranks * ranks)
	}
	if blocks > 8*d.messages {
		return d.step(ranks)
	}
	iterations := d.upTo(min(400, d.messages/blocks))
	step := fmt.Sprintf("op: %v, algorithm: %s, iterations: %d%s", op, d.pick(names...), iterations, d.pick("", ", sync: none", ", sync: barrier"))
	if op == schedule.Barrier {
		return step
	}
	return fmt.Sprintf("%s, bytes: %d", step, 8*d.upTo(min(4<<20, d.bytes/blocks/float64(iterations))/8))
}

func (d jobDraw) fault(nodes int) string {
	node := d.IntN(nodes)
	return d.pick("",
		fmt.Sprintf("{kind: slow, node: %d, factor: %d}", node, 1+d.upTo(20)),
		fmt.Sprintf("{kind: link_degraded, node: %d, bandwidth: %dGb/s}", node, d.upTo(50)),
		fmt.Sprintf("{kind: background_traffic, load: %d%%}", d.upTo(80)),
		fmt.Sprintf("{kind: link_down, node: %d, for: %dus}", node, d.upTo(100)),
		"", "")
}

func TestSimAndEmuAgreeOnDrawnJobs(t *testing.T) {
	t.Parallel()
	worst := 0.0
	eachDraw(t, 30, 1, func(t *testing.T, d jobDraw) {
		text, nodes := d.job()
		off, _ := disagreement(t, fmt.Sprintf("%sfaults: [%s]", text, d.fault(nodes)))
		worst = max(worst, off)
	})
	t.Logf("at most %.1f%% apart", 100*worst)
}

// The backends lose different packets, and a span is a whole number of time-outs and a little
// more. So a median is only known to lie between two ranks of the sample, here with 99%
// confidence, and the two ranges must come within 10% of each other.
func TestSimAndEmuAgreeOnDrawnLossInTheMedian(t *testing.T) {
	t.Parallel()
	const seeds, low, high = 15, 2, 12
	eachDraw(t, 3, 10, func(t *testing.T, d jobDraw) {
		d.messages, d.bytes, d.nodes = d.messages/10, d.bytes/10, d.nodes/4
		text, _ := d.job()
		text += fmt.Sprintf("faults: [{kind: packet_loss, rate: %s}]", d.pick("0.01%", "0.1%", "1%"))
		sim := spansOverSeeds(t, "sim", text, seeds)
		emu := spansOverSeeds(t, "emu", text, seeds)
		t.Logf("the medians are %.1f%% apart", 100*apart(sim[seeds/2], emu[seeds/2]))
		if max(sim[low], emu[low]) > min(sim[high], emu[high])*11/10 {
			t.Errorf("the spans are %v on sim and %v on emu:\n%s", sim, emu, text)
		}
	})
}
