package tune

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/mpi"
)

const twoNodes = `{cluster: {preset: ib-edr, nodes: 2, node: {sockets: 2, cores_per_socket: 2}},
  workload: [{op: barrier}, {op: bcast, bytes: [8, 512]}, {op: reduce, algorithm: knomial}]}`

func TestSavedRulesGiveTheReportedRows(t *testing.T) {
	found := tuned(t, twoNodes, Options{})
	saved, err := scenario.ParseRules("saved", scenario.FormatRules("", found.Rules))
	if err != nil {
		t.Fatal(err)
	}
	rows := rowsUnder(t, twoNodes, saved.List...)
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
	dir := t.TempDir()
	var results [2]*Result
	var kept, found [2]int
	for i := range results {
		store, err := sweep.OpenStore(dir)
		if err == nil {
			results[i], err = study(t, twoNodes, Options{}).Run(t.Context(), &sweep.Runner{Store: store}, nil)
		}
		if err == nil {
			found[i] = store.Found()
			kept[i], err = store.Kept()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(results[0].Cases, results[1].Cases); diff != "" || kept[0] == 0 || found != [2]int{0, kept[1]} {
		t.Errorf("runs kept: %v, and found: %v\n%s", kept, found, diff)
	}
}

func TestRulesHoldWhatTheirStepInsistsOn(t *testing.T) {
	const cluster = "cluster: {preset: ib-edr, nodes: 4}\njob: {ranks_per_node: 2}\n"
	for _, step := range []string{
		"op: bcast, bytes: 16KiB, segment: 4KiB",
		"op: bcast, bytes: 16KiB, algorithm: knomial, radix: 3",
		"op: allreduce, bytes: 16KiB, algorithm: hierarchical, radix: 3",
	} {
		for _, o := range []Options{{}, {Target: export.Named("ompi-4.1", export.SameTypes)}} {
			if o.Target != nil && strings.Contains(step, "hierarchical") {
				continue
			}
			found := tuned(t, cluster+"workload: [{"+step+"}]", o)
			got := rowsUnder(t, cluster+"workload: [{op: "+found.Cases[0].Op+", bytes: 16KiB}]", found.Rules...)[0]
			want := found.Run.Rows[0]
			if got.Span != want.Span || got.Messages != want.Messages {
				t.Errorf("%s: the rules %+v take %v alone, and %v with the step", step, found.Rules, got.Span, want.Span)
			}
		}
	}
}

func TestDefaultsThatAreNoCandidateCanStillWin(t *testing.T) {
	for _, rest := range []string{
		"workload: [{op: alltoall, bytes: [8, 20001], radix: 3}]",
		"workload: [{op: bcast, bytes: 8, radix: 2}], params: {coll.algorithm: linear}",
	} {
		found := tuned(t, "{cluster: {nodes: 3}, job: {ranks_per_node: 2}, "+rest+"}", Options{})
		for _, c := range found.Cases {
			if c.Best.Time > c.Default.Time {
				t.Errorf("%s: %v with %s, and %v by default", rest, c.Best.Time, c.Best.Method, c.Default.Time)
			}
		}
		if row := found.Run.Rows[0]; len(found.Rules) == 0 || row.Span != found.Cases[0].Best.Time {
			t.Errorf("%s: the rules %v take %v, not %v", rest, found.Rules, row.Span, found.Cases[0].Best.Time)
		}
	}
}

func TestAFaultThatOneSizeNeverMeetsNamesThatSize(t *testing.T) {
	_, err := study(t, `{cluster: {nodes: 2}, job: {ranks_per_node: 1}, faults: [{kind: slow, rank: 1, factor: 2, at: 30us}],
  workload: [{op: bcast, bytes: [8, 1MiB]}]}`, Options{}).Run(t.Context(), &sweep.Runner{}, nil)
	if err == nil || !strings.Contains(err.Error(), "bcast of 8 bytes on 2 ranks is timed alone") {
		t.Errorf("got %v", err)
	}
}

func TestAProgramIsReportedAsNotSearched(t *testing.T) {
	library := &mpi.Library{Programs: map[string]mpi.Program{"main": mpi.Barrier}}
	found := tuned(t, "{cluster: {nodes: 1}, job: {ranks: 2}, workload: [{op: barrier}, {op: program, name: main}]}", Options{Launch: backend.Options{Library: library}})
	if w := found.Run.Warnings; len(w) != 1 || !strings.HasPrefix(w[0], "step 1 is a program") {
		t.Errorf("warnings: %q", w)
	}
}

func TestTiesCompareEachSeedWithItself(t *testing.T) {
	trial := func(samples ...result.Time) *Trial { return &Trial{Samples: samples} }
	for _, c := range []struct {
		a, b *Trial
		tie  bool
	}{
		{trial(100, 500, 900), trial(110, 511, 909), false},
		{trial(100, 500, 900), trial(110, 490, 905), true},
		{trial(100), trial(100), false},
	} {
		if c.a.Ties(c.b) != c.tie {
			t.Errorf("%v and %v: a tie is %v", c.a.Samples, c.b.Samples, !c.tie)
		}
	}
}
