package launch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

func TestWorkThatCannotFinishIsRefusedWithItsEstimate(t *testing.T) {
	const million, wide = "cluster: {nodes: 32768}\n", "cluster: {nodes: 16384}\njob: {ranks_per_node: 1}\n"
	for text, want := range map[string]string{
		million + "workload: [{op: allgather, algorithm: ring}]":                                                                 "1.1e+12 messages and would take about 6 days",
		"cluster: {nodes: 32768, loggp: {}}\nworkload: [{op: alltoall, algorithm: pairwise}]":                                    "1.1e+12 messages",
		"cluster: {nodes: 64}\nworkload: [{op: bcast, algorithm: hierarchical, bytes: 1GiB, segment: 8}]":                        "2.7e+11 messages",
		"cluster: {nodes: 64}\nworkload: [{op: bcast, bytes: 1MiB, sync: none, iterations: 100000}]":                             "hours",
		"cluster: {nodes: 2}\nworkload: [{op: allreduce, bytes: 32MiB, data: verify, iterations: 2000}]":                         "its payloads",
		"cluster: {nodes: 2}\nworkload: [{op: gather, algorithm: linear, bytes: 8MiB, segment: 1}]":                              "under way at once",
		million + "workload: [{op: reduce, algorithm: kary, sync: none, iterations: 200}]":                                       "under way at once",
		"cluster: {nodes: 2}\njob: {ranks: 4}\nworkload: [{op: scatter, algorithm: linear, bytes: 64MiB, segment: 8}]":           "larger segments",
		"cluster: {nodes: 2}\nworkload: [{op: allgather, algorithm: bruck, bytes: 64KiB, segment: 8}]":                           "larger segments",
		"cluster: {nodes: 2, loggp: {}}\njob: {ranks: 4}\nworkload: [{op: bcast, algorithm: pipeline, bytes: 1GiB, segment: 8}]": "under way at once",
		"cluster: {nodes: 32}\nworkload: [{op: allreduce, algorithm: exchange, radix: 1024, bytes: 32KiB}]":                      "temporary buffers",
		wide + "workload: [{op: alltoall, algorithm: linear}]":                                                                   "under way at once",
		wide + "params: {coll.algorithm: exchange}\nworkload: [{op: barrier, radix: 16384}]":                                     "under way at once",
		million + "workload: [{op: alltoall}]":                                                                                   "copying blocks",
		million + "job: {map_by: node}\nworkload: [{op: allgather, algorithm: hierarchical}]":                                    "copying blocks",
		million + "backend: emu\nworkload: [{op: barrier}]":                                                                      "1048576 ranks takes about 40 GiB",
		"cluster: {nodes: 256}\nbackend: emu\nworkload: [{op: alltoall, algorithm: pairwise}]":                                   "6.7e+07 queue pairs",
		"cluster: {nodes: 64, loggp: {}}\nworkload: [{op: reduce, algorithm: binomial, sync: none, iterations: 1000000}]":        "under way at once",

		"cluster: {nodes: 2}\njob: {ranks: 4}\nworkload: [{op: reduce, algorithm: pipeline, bytes: 1GiB, segment: 8}]": "",
		wide + "workload: [{op: alltoall}]":                                                                     "",
		million + "workload: [{op: pingpong, iterations: 1000000}]":                                             "",
		"cluster: {nodes: 256}\nbackend: emu\nworkload: [{op: allgather, algorithm: ring}]":                     "",
		"cluster: {nodes: 256, preset: opa-100}\nbackend: emu\nworkload: [{op: alltoall, algorithm: pairwise}]": "",
		wide + "workload: [{op: allgather, algorithm: hierarchical, bytes: 1KiB, iterations: 100}]":             "",
		"cluster: {nodes: 8}\nworkload: [{op: reduce, algorithm: kary, sync: none, iterations: 1000000}]":       "",
	} {
		s, err := scenario.Read(text)
		if err != nil {
			t.Fatal(err)
		}
		err = launch.Check(s, backend.Options{})
		if want == "" && err != nil || want != "" && (err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "--force")) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
		if err := launch.Check(s, backend.Options{Force: true}); err != nil {
			t.Errorf("%s\nis refused though forced: %v", text, err)
		}
	}
}

func TestTimeBeyondTheHorizonIsAnErrorAndNeverWraps(t *testing.T) {
	for _, text := range []string{
		"cluster: {nodes: 1}\njob: {ranks: 2}\nworkload: [{op: compute, time: 1000000s, iterations: 30}]",
		"cluster: {nodes: 1, costs: {call: 1000000s}}\njob: {ranks: 1}\nworkload: [{op: barrier, iterations: 19}]",
	} {
		s, err := scenario.Read(text)
		if err != nil {
			t.Fatal(err)
		}
		if run := launch.Run(t.Context(), s, backend.Options{}); run.Outcome != result.OutcomeError || !strings.Contains(run.Errors[0].Message, "26 days") {
			t.Errorf("%s\nends %s with %v and %v", text, run.Outcome, run.Errors, run.Rows)
		}
	}
}

// Ranks that wait for nobody would take up to days to count through the iterations in one event.
func TestRanksThatNeverWaitDoNotHoldUpATimeout(t *testing.T) {
	for _, text := range []string{
		"{cluster: {nodes: 1024}, workload: [{op: pingpong, iterations: 1000000000}]}",
		"{cluster: {nodes: 1024}, workload: [{op: compute, time: 1ns, iterations: 1000000000}]}",
		"{cluster: {nodes: 1}, job: {ranks: 1}, workload: [{op: barrier, iterations: 1000000000}]}",
	} {
		s, err := scenario.Read(text)
		if err != nil {
			t.Fatal(err)
		}
		run := launch.Run(t.Context(), s, backend.Options{Timeout: time.Millisecond})
		if run.Outcome != result.OutcomeError || !strings.Contains(run.Errors[0].Message, "timeout of 1ms") {
			t.Errorf("%s\nends %s with %v", text, run.Outcome, run.Errors)
		}
	}
}
