package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/scenario"
)

const (
	bareSite    = "cluster: {preset: ib-edr, nodes: 2}\n"
	workingSite = bareSite + "workload: [{op: barrier}]\nsweep: {workload.0.radix: [2, 3]}\nexpect: {outcome: stall}\n"
	calls       = "# Profiled by simrun on 4 ranks of 2 nodes. Iterations are the calls of one rank.\nworkload:\n  - {op: bcast, iterations: 3}\n"
)

func TestAProfileReplacesTheWorkloadWhetherNamedOrAppended(t *testing.T) {
	timed := string(scenario.WithProgramTime([]byte(calls), 12.5))
	for _, profile := range []string{timed, strings.ReplaceAll(timed, "\n", "\r\n"), strings.ReplaceAll(timed, "\n", "\r"), "\ufeff" + timed} {
		path := filepath.Join(t.TempDir(), "calls.yaml")
		if err := os.WriteFile(path, []byte(profile), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, site := range []string{bareSite, workingSite, strings.TrimSpace(workingSite)} {
			named, err := scenario.Parse("site", []byte(site))
			if err == nil {
				named, err = named.WithProfile(path)
			}
			appended, appendedErr := scenario.Parse("both", []byte(site+profile))
			if err != nil || appendedErr != nil {
				t.Fatal(err, appendedErr)
			}
			for _, d := range []*scenario.Document{named, appended} {
				s, err := d.Scenario()
				if err != nil {
					t.Fatal(err)
				}
				want := scenario.Profile{Ranks: 4, Nodes: 2, Time: 25 * host.Microsecond / 2}
				if *s.Profile != want || len(s.Workload) != 1 || s.Workload[0].Iterations != 3 || s.Expect != nil || d.Len() != 1 {
					t.Errorf("%s of %q has %v and %+v in %d points", d.Name(), site, s.Profile, s.Workload, d.Len())
				}
			}
		}
	}
}

func TestAMistakeInAnAppendedProfileHasItsLine(t *testing.T) {
	_, err := scenario.Read(workingSite + calls + "  - {op: bcats}\n")
	if err == nil || !strings.HasPrefix(err.Error(), "scenario:8") {
		t.Errorf("got %v, want an error on line 8", err)
	}
}

func FuzzAppendedProfile(f *testing.F) {
	f.Add(workingSite, calls)
	f.Fuzz(func(t *testing.T, site, profile string) {
		if d, err := scenario.Parse("both", []byte(site+profile)); (d == nil) == (err == nil) {
			t.Errorf("got %v and %v", d, err)
		}
	})
}
