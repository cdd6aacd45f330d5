package tune

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/simrun/simrun/internal/sweep"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch"
)

const twoNodes = `{cluster: {preset: ib-edr, nodes: 2, node: {sockets: 2, cores_per_socket: 2}},
  workload: [{op: barrier}, {op: bcast, bytes: [8, 512]}, {op: reduce, algorithm: knomial}]}`

func TestSavedRulesGiveTheReportedRows(t *testing.T) {
	found := tuned(t, twoNodes, Options{})
	s, err := scenarios.Read(twoNodes)
	if err == nil {
		s.Rules, err = scenarios.ParseRules("saved", scenarios.FormatRules("", found.Rules))
	}
	if err != nil {
		t.Fatal(err)
	}
	rows := launch.Run(t.Context(), s, launch.Options{}).Rows
	if diff := cmp.Diff(found.Run.Rows, rows); diff != "" {
		t.Fatal(diff)
	}
	for i, c := range found.Cases {
		if rows[i].Span != c.Best.Time || c.Best.Time > c.Default.Time {
			t.Errorf("%v takes %v, and took %v in the search and %v by default", c.Work, rows[i].Span, c.Best.Time, c.Default.Time)
		}
	}
}

func TestASecondTuneFindsEveryRunKept(t *testing.T) {
	store, err := sweep.OpenStore(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	var results [2]*Result
	var made [2]int
	for i := range results {
		results[i], err = study(t, twoNodes, Options{}).Run(t.Context(), &sweep.Runner{Store: store}, func(_, n int) { made[i] = n })
		if err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(results[0].Cases, results[1].Cases); diff != "" || made[0] == 0 || made[1] != 0 {
		t.Errorf("runs made: %v\n%s", made, diff)
	}
}
