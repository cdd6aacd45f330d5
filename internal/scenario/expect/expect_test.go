package expect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/expect"
	"github.com/simrun/simrun/internal/scenario/result"
)

func read(text string) (*scenario.Scenario, error) {
	return scenario.Read("cluster: {nodes: 1}\nexpect: {" + text + "}")
}

func TestEachKeyHoldsAndFails(t *testing.T) {
	run := &result.Run{
		Outcome:  result.OutcomeError,
		Errors:   []result.Error{{Message: "was killed", Ranks: []int{3}}, {Message: "RETRY_EXC_ERR; no answer", Ranks: []int{1, 2}}},
		Warnings: []string{"skipped mlx5_0"},
		Rows: []result.Row{
			{Op: "bcast", Algorithm: "chain", Bytes: 8, Max: 20 * result.Microsecond, Messages: 7, Verified: true},
			{Op: "bcast", Algorithm: "chain", Bytes: 1024, Max: 30 * result.Microsecond, Step: 1},
		},
		Counters: &result.Counters{
			Totals: map[string]int64{"verbs.resent": 2048},
			Ports:  []result.Port{{Name: "node0 mlx5_0:1", SentBytes: 5}}, Links: []result.Link{{From: "leaf0:1", Dropped: 1}},
		},
	}
	const failed = "outcome: error, "
	for text, want := range map[string]string{
		"outcome: error":              "",
		"":                            "outcome: expected ok, got error",
		"outcome: stall":              "outcome: expected stall, got error",
		"error: [RETRY, answer]":      "",
		"error: [RETRY, killed]":      `error: no error contains "RETRY" and "killed"`,
		"rank: 3":                     "",
		"rank: 1":                     "rank: the error is not about rank 1",
		"error: RETRY, rank: 1":       "",
		"error: RETRY, rank: 3":       "rank: the error is not about rank 3",
		failed + "warnings: mlx5_0":   "",
		failed + "warnings: [mlx5_1]": `warnings: no warning contains "mlx5_1"`,
		failed + "warnings: []":       "warnings: expected none, got 1",
		failed + "transports: [{between: [0, 1], is: shm}]":                                            "",
		failed + "transports: [{between: [0, 1], is: verbs}]":                                          "transports.0: expected verbs between ranks 0 and 1, got shm",
		failed + "metrics: [{bytes: 8, max_us: <= 20, messages: 7, verified: true, algorithm: chain}]": "",
		failed + "metrics: [{op: bcast, max_us: 20..30}]":                                              "",
		failed + "metrics: [{op: bcast, max_us: < 30}]":                                                "metrics.0.max_us: expected < 30, got 30 for bcast of 1024 bytes",
		failed + "metrics: [{step: 1, verified: true}]":                                                "metrics.0.verified: expected true, got false for bcast of 1024 bytes",
		failed + "metrics: [{step: 0, algorithm: ring}]":                                               "metrics.0.algorithm: expected ring, got chain for bcast of 8 bytes",
		failed + "metrics: [{step: 0, mb_per_s: < 5}]":                                                 "metrics.0.mb_per_s: bcast has no rate; select the rows of bandwidth",
		failed + "metrics: [{op: reduce, max_us: '!= 0'}]":                                             "metrics.0: this selects none of the 2 rows",
		failed + "counters: {verbs.resent: 2KiB}":                                                      "",
		failed + "counters: {verbs.resent: '> 2048'}":                                                  "counters.verbs.resent: expected > 2048, got 2048",
		failed + "counters: {verbs.resnt: 0}":                                                          `counters: this run has no counter "verbs.resnt"; it has verbs.resent`,
		failed + "ports: [{port: 'node0 mlx5_0:1', sent_bytes: 6}]":                                    "ports.0.sent_bytes: expected 6, got 5",
		failed + "links: [{from: 'leaf0:1', dropped: 1}]":                                              "",
		failed + "links: [{from: 'leaf0:2', dropped: 0}]":                                              `links.0: there is no port "leaf0:2"; the nearest is "leaf0:1"`,
	} {
		s, err := read(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		var got []string
		for _, miss := range s.Expect.Check(run, func(int, int) string { return "shm" }) {
			got = append(got, miss.Key+": "+miss.Message)
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestExpectationsThatCheckNothingAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"outcome: ok, error: x":         "has no error",
		"error: ''":                     "empty text",
		"rank: 32":                      "there is no rank 32",
		"metrics: [{op: bcast}]":        "checks nothing",
		"ports: [{port: x}]":            "checks nothing",
		"metrics: [{max_us: <> 3}]":     "is not a bound",
		"metrics: [{max_us: < 20us}]":   "bare microseconds",
		"metrics: [{max_us: 30..20}]":   "is not a bound",
		"metrics: [{max_us: '!= NaN'}]": "is not a bound",
		"counters: {verbs.resent: ''}":  "counters",
	} {
		if _, err := read(text); !strings.HasPrefix(fmt.Sprint(err), "scenario:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// FuzzBound checks that a text is refused, or else holds just where its opposite does not.
func FuzzBound(f *testing.F) {
	for _, text := range []string{"20", " 1MiB", "1e3", "-0", "1..2", "= 5"} {
		f.Add(text, int64(20))
	}
	f.Fuzz(func(t *testing.T, limit string, value int64) {
		var below, rest expect.Bound
		if below.UnmarshalText([]byte("< "+limit)) != nil || rest.UnmarshalText([]byte(">= "+limit)) != nil {
			return
		}
		run := &result.Run{Outcome: result.OutcomeOK, Rows: []result.Row{{Messages: value}}}
		spec := expect.Spec{Metrics: []expect.Metric{{Messages: below}, {Messages: rest}}}
		if misses := spec.Check(run, nil); len(misses) != 1 {
			t.Errorf("%d against %q: %v", value, limit, misses)
		}
	})
}
