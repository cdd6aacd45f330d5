//go:build devices

package confirm

import (
	"math"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/devicetest"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/export"
)

func TestOpenMPIConfirmsAGoodRuleAndNotABadOne(t *testing.T) {
	devicetest.Need(t, "mpicc.openmpi")
	t.Setenv("MPICC", "mpicc.openmpi")
	if _, err := Open(t.Context(), export.Named("ompi-5.0")); err == nil || !strings.Contains(err.Error(), "is that of Open MPI v4.1") {
		t.Errorf("another release is taken for 5.0: %v", err)
	}
	library, err := Open(t.Context(), export.Named("ompi-4.1"))
	if err != nil {
		t.Fatal(err)
	}
	defer library.Close()
	s, err := scenario.Read("{cluster: {preset: ib-edr, nodes: 4}, job: {ranks_per_node: 4}, workload: [{op: barrier}, {op: bcast, bytes: [4KiB, 16KiB]}]}")
	if err != nil {
		t.Fatal(err)
	}
	rules, err := scenario.ParseRules("rules", []byte(`{version: 1, rules: [
  {op: barrier, ranks: 16, nodes: 4, algorithm: double_ring},
  {op: bcast, ranks: 16, nodes: 4, algorithm: hierarchical,
   levels: [{level: node, algorithm: linear, messages: true}, {level: network, algorithm: linear}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	found, err := library.Run(t.Context(), []*scenario.Scenario{s}, rules.List, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(found.Rules) != 1 || len(found.Calls) != 4 || !found.Calls[0].Dropped || loses(found.Calls[0]) {
		t.Fatalf("%+v", found)
	}
	for _, c := range found.Calls[1:] {
		if c.Gain() < 1.2 || math.Abs(float64(c.Predicted)/float64(c.With)-1) > 0.15 {
			t.Errorf("%+v", c)
		}
	}
}
