package mpi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

func TestProgramsFollowRulesOnEveryBackend(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	rules := filepath.Join(t.TempDir(), "a.rules")
	err := os.WriteFile(rules, []byte(`{version: 1, rules: [
		{op: bcast, ranks: 4, nodes: 1, below_bytes: 1KiB, algorithm: backwards},
		{op: bcast, ranks: 4, nodes: 1, from_bytes: 1KiB, algorithm: linear, segment: 256}]}`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	// Each is the source, the destination and the messages.
	want := []string{"0 1 4", "0 2 4", "0 3 5", "2 1 1", "3 2 1"}
	for _, on := range []string{"sim", "emu", "real"} {
		s, err := scenario.Read(fmt.Sprintf(`{backend: %s, cluster: {nodes: 1}, job: {ranks: 4}, params: {coll.rules: %q},
			workload: [{op: program, name: two_sizes, iterations: 1, warmup: 0}]}`, on, rules))
		if err != nil {
			t.Fatal(err)
		}
		run := launch.Run(t.Context(), s, backend.Options{Library: portable(), Traffic: true})
		expect(t, run, result.OutcomeOK, "")
		var sent []string
		for _, f := range run.Traffic {
			sent = append(sent, fmt.Sprint(f.Src, f.Dst, f.Messages))
		}
		slices.Sort(sent)
		if !slices.Equal(sent, want) {
			t.Errorf("%s sent %q, want %q", on, sent, want)
		}
	}
}
