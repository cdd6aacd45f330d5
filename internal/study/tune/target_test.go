package tune

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/ompirules"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/coll"
)

func exportedUnchanged(t *testing.T, text string, target Target) (*Result, *export.Export) {
	t.Helper()
	found := tuned(t, text, Options{Target: target})
	out, err := target.Export(found.Rules, export.Options{})
	if err != nil || len(out.Changes) > 0 {
		t.Fatalf("%s: %v %q", target.Name(), err, out.Changes)
	}
	return found, out
}

func TestRulesForOpenMPIAreSafeForEveryProgram(t *testing.T) {
	found, out := exportedUnchanged(t, `{cluster: {preset: ib-edr, nodes: 4}, job: {ranks_per_node: 2}, workload: [
  {op: scatter, bytes: [8, 1KiB, 64KiB]}, {op: gather, bytes: [8, 64KiB]}, {op: bcast, bytes: 256KiB, data: none},
  {op: reduce, bytes: [32KiB, 64KiB]}, {op: allgather, bytes: [8, 64KiB]}]}`, export.Named("ompi-4.1"))
	f, err := ompirules.Parse(out.Files[0].Text)
	if err != nil || len(f.Sections) != 5 || len(export.Lint(f)) > 0 {
		t.Errorf("%v %v\n%s", err, export.Lint(f), out.Files[0].Text)
	}
	if len(found.Run.Warnings) > 0 {
		t.Errorf("warnings: %q", found.Run.Warnings)
	}
}

func TestNoRuleIsSlowerThanOpenMPIsOwnChoice(t *testing.T) {
	const text = "{cluster: {preset: ib-edr, nodes: 16}, job: {ranks_per_node: 1}, workload: [{op: reduce, bytes: [8, 4KiB]%[1]s}, {op: bcast, bytes: 1MiB, data: none%[1]s}]}"
	found, _ := exportedUnchanged(t, fmt.Sprintf(text, ""), export.Named("ompi-4.1"))
	for i, own := range rowsUnder(t, fmt.Sprintf(text, ", algorithm: ompi-4.1")) {
		if want := []string{"binary_tree", "binomial", "scatter_allgather"}[i]; own.Algorithm != want {
			t.Errorf("Open MPI picks %s, not %s", want, own.Algorithm)
		}
		if c := found.Cases[i]; c.Default.Time != own.Span || c.Best.Time > own.Span {
			t.Errorf("%v: Open MPI takes %v, the defaults %v, and %s %v", c.Work, own.Span, c.Default.Time, c.Best.Method, c.Best.Time)
		}
	}
}

func TestLibrariesGetRulesOnTwoLevels(t *testing.T) {
	for _, name := range []string{"mpich", "ucc", "mvapich2"} {
		found := tuned(t, `{cluster: {preset: ib-edr, nodes: 3}, job: {ranks_per_node: 12},
  workload: [{op: barrier}, {op: allreduce, bytes: 8}, {op: bcast, bytes: 8}]}`, Options{Target: export.Named(name)})
		if !slices.ContainsFunc(found.Rules, func(r coll.Rule) bool { return len(r.Levels) == 2 && r.Levels[0].Messages == (name != "mpich") }) {
			t.Errorf("%s: %s", name, scenario.FormatRules("", found.Rules))
		}
	}
}

func TestABoundaryLiesWhereItsNeighboursCross(t *testing.T) {
	for _, c := range []struct {
		layout string
		large  int64
	}{
		// Below 4 KiB, rabenseifner falls back to linear here.
		{"cluster: {preset: ib-hdr, nodes: 16, node: {sockets: 2, cores_per_socket: 16}}", 16 << 10},
		{"cluster: {preset: ib-edr, nodes: 32}, job: {ranks_per_node: 1}", 256 << 10},
	} {
		text := "{" + c.layout + ", workload: [{op: allreduce, type: float64, data: none, iterations: 1, bytes: [%s]}]}"
		found, _ := exportedUnchanged(t, fmt.Sprintf(text, fmt.Sprint("8, ", c.large)), export.Named("ompi-4.1"))
		last := len(found.Rules) - 1
		if last == 0 {
			t.Fatalf("%s", scenario.FormatRules("", found.Rules))
		}
		boundary := found.Rules[last].From
		s, err := scenario.Read(fmt.Sprintf(text, fmt.Sprintf("%d, %d, %d, %d", boundary/16*8, boundary-8, boundary, boundary*2)))
		if err != nil {
			t.Fatal(err)
		}
		rows := func(rules ...coll.Rule) []result.Row {
			s.Rules = rules
			return launch.Run(t.Context(), s, backend.Options{}).Rows
		}
		// The step names the algorithm, so that it falls back as the library's does, and not to auto.
		everywhere := func(r coll.Rule) []result.Row {
			s.Workload[0].Algorithm = r.Algorithm
			defer func() { s.Workload[0].Algorithm = coll.Auto }()
			return rows(coll.Rule{Op: r.Op, Named: true, Method: r.Method})
		}
		small, large := everywhere(found.Rules[last-1]), everywhere(found.Rules[last])
		for i, row := range rows(found.Rules...) {
			allowed := 1.03
			if found.Rules[last-1].Algorithm == coll.OpenMPI && row.Bytes < boundary || found.Rules[last].Algorithm == coll.OpenMPI && row.Bytes >= boundary {
				allowed *= leastGainOverOwn // the library's own choice keeps what a rule would barely win
			}
			if best := min(small[i].Span, large[i].Span); float64(row.Span) > allowed*float64(best) {
				t.Errorf("%s: with the boundary at %d, %d bytes take %v, and could take %v", c.layout, boundary, row.Bytes, row.Span, best)
			}
		}
	}
}

// Open MPI takes one gather for all sizes, and one k-nomial radix for all bcasts, also those that were not tuned.
func TestASettingForTheWholeJobSlowsNoOtherSize(t *testing.T) {
	const layout = "cluster: {preset: ib-edr, nodes: 64}, job: {ranks_per_node: 1}"
	const text = "{" + layout + ", workload: [{op: gather, bytes: %s, data: none%s}, {op: bcast, bytes: %s, data: none%[2]s}]}"
	target := export.Named("ompi-4.1")
	found, out := exportedUnchanged(t, fmt.Sprintf(text, "2KiB", "", "8"), target)
	free := tuned(t, fmt.Sprintf("{%s, workload: [{op: bcast, bytes: 8, algorithm: knomial}]}", layout), Options{Target: target})
	if radix := free.Rules[0].Radix; len(radix) != 1 || radix[0] <= ompirules.KnomialRadix {
		t.Fatalf("a bcast of 8 bytes alone takes the radix %v, which would slow no large one", radix)
	}
	for _, v := range out.Variables {
		if strings.HasSuffix(v.Name, "knomial_radix") && v.Value != fmt.Sprint(ompirules.KnomialRadix) {
			t.Errorf("%s is %s", v.Name, v.Value)
		}
	}
	rows := func(algorithm string, rules []coll.Rule) []result.Row {
		return rowsUnder(t, fmt.Sprintf(text, "[8, 512, 64KiB, 1MiB]", algorithm, "8"), rules...)
	}
	own := rows(", algorithm: ompi-4.1", nil)
	for i, row := range rows("", found.Rules) {
		if float64(row.Span) > mostLossToOwn*float64(own[i].Span) {
			t.Errorf("%s of %d bytes takes %v, and by Open MPI's own choice %v", row.Op, row.Bytes, row.Span, own[i].Span)
		}
	}
}

// MPICH runs all allreduces on two levels or none, and each of these sizes is over twice as slow the other's way. By itself it has two.
func TestEverySizeGetsARuleUnderWhatTheLibraryHoldsOnce(t *testing.T) {
	found := tuned(t, "{cluster: {preset: ib-edr, nodes: 4}, job: {ranks_per_node: 6}, workload: [{op: allreduce, bytes: [8, 128KiB], data: none}]}",
		Options{Target: export.Named("mpich")})
	if len(found.Run.Warnings) > 0 || slices.ContainsFunc(found.Rules, func(r coll.Rule) bool { return isFlat(r.Method) }) {
		t.Errorf("%q\n%s", found.Run.Warnings, scenario.FormatRules("", found.Rules))
	}
}
