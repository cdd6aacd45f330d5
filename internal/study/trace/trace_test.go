package trace_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/trace"
)

type event struct {
	Name, Cat, Ph string
	Pid, Tid, ID  int
	ID2           struct{ Local string }
	TS, Dur       float64
	Args          struct {
		Name, Message string
		Peer          *int
		Unfinished    bool
		Wire          float64 `json:"wire_us"`
		Queueing      float64 `json:"queueing_us"`
	}
}

func (e *event) from() int64  { return int64(math.Round(e.TS * 1000)) }
func (e *event) until() int64 { return e.from() + int64(math.Round(e.Dur*1000)) }

type file struct {
	OtherData   struct{ Complete bool }
	TraceEvents []event
}

func (f *file) find(match func(e event) bool) []event {
	return slices.DeleteFunc(slices.Clone(f.TraceEvents), func(e event) bool { return !match(e) })
}

// traced also checks what viewers demand of any trace: that the slices of a thread nest,
// that each arrow has two ends in slices, in order, and that what begins ends.
func traced(t *testing.T, source string, limit int) (*file, *result.Run) {
	t.Helper()
	s, err := scenario.Read(source)
	if err != nil {
		t.Fatal(err)
	}
	r := &backend.Recorder{Limit: limit}
	run := launch.Run(t.Context(), s, backend.Options{Recorder: r})
	if plain := launch.Run(t.Context(), s, backend.Options{}); plain.Digest != run.Digest {
		t.Error("tracing changed the digest")
	}
	var text bytes.Buffer
	f := new(file)
	if err := cmp.Or(trace.Write(&text, `a "title"`, r.Timeline, run), json.Unmarshal(text.Bytes(), f)); err != nil {
		t.Fatal(err)
	}
	threads, ends := map[int][]event{}, map[string][]event{}
	for _, e := range f.TraceEvents {
		switch e.Ph {
		case "X":
			threads[e.Tid] = append(threads[e.Tid], e)
		case "s", "f", "b", "e":
			key := fmt.Sprint(e.Cat, e.ID, e.ID2)
			ends[key] = append(ends[key], e)
		}
	}
	for _, all := range threads {
		var open []event
		for i, e := range all {
			open = slices.DeleteFunc(open, func(outer event) bool { return outer.until() <= e.from() })
			if e.Dur < 0 || i > 0 && e.TS < all[i-1].TS || len(open) > 0 && e.until() > open[len(open)-1].until() {
				t.Fatalf("%+v is out of order, or does not nest in %+v", e, open)
			}
			open = append(open, e)
		}
	}
	for _, pair := range ends {
		if len(pair) != 2 || pair[0].TS > pair[1].TS {
			t.Fatalf("bad pair: %+v", pair)
		}
		for _, end := range pair {
			if end.Cat == "arrow" && !slices.ContainsFunc(threads[end.Tid], func(e event) bool { return e.from() <= end.from() && end.from() <= e.until() }) {
				t.Fatalf("%+v is in no slice", end)
			}
		}
	}
	return f, run
}

const smallCluster = "cluster: {preset: ib-edr, nodes: 3, node: {sockets: 2, cores_per_socket: 2}}\n"

func TestEachMessageHasAnArrowAndEachCallItsTime(t *testing.T) {
	for _, backend := range []string{"sim", "emu"} {
		for _, algorithm := range []string{"hierarchical", "recursive_doubling"} {
			f, run := traced(t, smallCluster+"backend: "+backend+"\nworkload: [{op: allreduce, algorithm: "+algorithm+"}]", trace.Limit)
			row := run.Rows[0]
			if arrows := f.find(func(e event) bool { return e.Ph == "f" }); int64(len(arrows)) != row.Messages {
				t.Errorf("%s on %s: %d arrows for %d messages", algorithm, backend, len(arrows), row.Messages)
			}
			calls := f.find(func(e event) bool { return e.Cat == "call" && e.Name == "allreduce 8 B" })
			longest := slices.MaxFunc(calls, func(a, b event) int { return cmp.Compare(a.Dur, b.Dur) })
			if len(calls) != 12 || math.Abs(longest.Dur-row.Max.Micros()) > 0.001 {
				t.Errorf("%s on %s: %d calls of up to %v µs, want 12 of up to %v", algorithm, backend, len(calls), longest.Dur, row.Max)
			}
			for _, level := range []string{"socket", "node", "network"} {
				if len(f.find(func(e event) bool { return e.Cat == "level" && e.Name == level })) == 0 {
					t.Errorf("%s on %s: no %s level", algorithm, backend, level)
				}
			}
		}
	}
}

func TestAFailedRunShowsItsFaultItsLossesAndWhoWasLeftWaiting(t *testing.T) {
	f, run := traced(t, smallCluster+`backend: emu
workload: [{op: allreduce, bytes: 64KiB, iterations: 5}]
faults: [{kind: link_down, node: 1, at: 40us}]`, trace.Limit)
	if run.Outcome != result.OutcomeError {
		t.Fatalf("outcome %v", run.Outcome)
	}
	for what, match := range map[string]func(e event) bool{
		"fault":           func(e event) bool { return e.Cat == "fault" && strings.HasPrefix(e.Name, "link_down: ") && e.TS == 40 },
		"lost message":    func(e event) bool { return e.Name == "lost message" && e.TS >= 40 },
		"unfinished call": func(e event) bool { return e.Cat == "call" && e.Args.Unfinished },
		"error":           func(e event) bool { return e.Ph == "i" && strings.Contains(e.Args.Message, "RETRY_EXC_ERR") },
	} {
		if len(f.find(match)) == 0 {
			t.Errorf("no %s", what)
		}
	}
}

func TestNoiseKillsAndLongMessagesStillNest(t *testing.T) {
	traced(t, `cluster: {preset: opa-100, nodes: 2, noise: {skew: 2us, jitter: 10%}}
job: {ranks_per_node: 2}
workload: [{op: bcast, algorithm: hierarchical, bytes: [100, 2MiB], data: none, warmup: 1, iterations: 2}, {op: bandwidth, bytes: 64KiB}]`, trace.Limit)
	traced(t, smallCluster+"backend: emu\nworkload: [{op: barrier, iterations: 5}]\nfaults: [{kind: kill, rank: 5, at: 6us}]", trace.Limit)
}

func TestATraceStopsAtItsLimit(t *testing.T) {
	f, run := traced(t, smallCluster+"workload: [{op: barrier, iterations: 100}]", 500)
	records := f.find(func(e event) bool { return e.Cat == "cpu" || e.Cat == "call" })
	notes := f.find(func(e event) bool { return strings.Contains(e.Args.Message, "limit of 500 records") })
	if !run.Passed() || f.OtherData.Complete || len(records) > 500 || len(records) < 250 || len(notes) != 1 {
		t.Errorf("passed %v, complete %v, %d records, %d notes", run.Passed(), f.OtherData.Complete, len(records), len(notes))
	}
}
