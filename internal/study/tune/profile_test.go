package tune

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
)

// profiled is a site and a profile of a hundred sizes and three shapes, with all counts times a factor.
func profiled(factor int) string {
	text := fmt.Sprintf(`cluster: {preset: ib-edr, nodes: 3, node: {sockets: 1, cores_per_socket: 2}}
# Profiled by simrun on 6 ranks of 3 nodes. Iterations are the calls of one rank.
# The program took 10000 us.
workload:
  - {op: barrier, iterations: %[1]d, communicator: {ranks: 2, nodes: 1}}
  - {op: allreduce, bytes: 8, iterations: %[1]d00, communicator: {ranks: 3, nodes: 3}}
  - {op: bcast, bytes: 0, iterations: %[1]d}
`, factor)
	for bytes := 100; bytes < 200; bytes++ {
		text += fmt.Sprintf("  - {op: bcast, bytes: %d, iterations: %d}\n", bytes, factor)
	}
	return text
}

func TestAProfileIsSearchedAlikeWhateverItsCounts(t *testing.T) {
	few := tuned(t, profiled(1), Options{})
	many := tuned(t, profiled(1_000_000), Options{})
	if diff := cmp.Diff(few.Cases, many.Cases); diff != "" || len(few.Cases) != 4 {
		t.Errorf("%d cases, want one for each op and doubling: %s", len(few.Cases), diff)
	}
}

func TestTheForecastIsWhatRunningTheProfileGives(t *testing.T) {
	for _, target := range []Target{nil, export.Named("ompi-4.1")} {
		found, expected := forecast(t, profiled(1), Options{Target: target})
		s, _ := scenario.Read(profiled(1))
		s.Workload = slices.Delete(s.Workload, 2, 3)
		total := func(rules []coll.Rule) (micros float64) {
			s.Rules = rules
			run := launch.Run(t.Context(), s, backend.Options{})
			if len(run.Errors)+len(run.Warnings) > 0 {
				t.Errorf("not every call has its own rule: %v", run.Problems())
			}
			for _, row := range run.Rows {
				micros += row.Span.Micros() * float64(s.Workload[row.Step].Iterations)
			}
			return micros
		}
		after := total(found.Rules)
		for i := 0; target != nil && i < len(s.Workload); i++ {
			s.Workload[i].Algorithm = target.Own()
		}
		want := 10000 - total(nil) + after
		if got := expected.Program(expected.Apart) - expected.SetUp; math.Abs(got-want) > 1 || got > 10000 || expected.Empty != 1 {
			t.Errorf("the forecast is %.1f µs with %v empty calls, and the runs give %.1f", got, expected.Empty, want)
		}
	}
}

func TestTheSearchGoesWhereTheTimeIs(t *testing.T) {
	effort := func(barriers, allreduces int) (events int) {
		search := study(t, fmt.Sprintf(`cluster: {preset: ib-edr, nodes: 2, node: {sockets: 1, cores_per_socket: 2}}
# Profiled by simrun on 4 ranks of 2 nodes.
workload: [{op: barrier, iterations: %d}, {op: allreduce, iterations: %d}]`, barriers, allreduces), Options{})
		if _, err := search.Run(t.Context(), &sweep.Runner{}, nil); err != nil {
			t.Fatal(err)
		}
		return int(search.series[0][1][0].mostEvents)
	}
	if light, heavy := effort(1000, 1), effort(1, 1000); 10*light > heavy {
		t.Errorf("a rare allreduce may simulate %d events, and a frequent one %d", light, heavy)
	}
}

func TestTwoLevelsAreOnlyForCallsThatRepayTheirSetUp(t *testing.T) {
	for calls, want := range map[int]bool{3: false, 3000: true} {
		found := tuned(t, fmt.Sprintf(`cluster: {preset: ib-edr, nodes: 4}
job: {ranks_per_node: 4}
# Profiled by simrun on 16 ranks of 4 nodes.
workload: [{op: reduce, iterations: %d}]`, calls), Options{Target: export.Named("ompi-4.1")})
		if got := found.Rules[0].Method; isFlat(got) == want {
			t.Errorf("%d calls get %s", calls, got)
		}
	}
}

func TestShapesThatALibraryConfusesNeverLoseTogether(t *testing.T) {
	found, expected := forecast(t, `cluster: {preset: ib-edr, nodes: 8}
job: {ranks_per_node: 8}
# Profiled by simrun on 64 ranks of 8 nodes.
workload:
  - {op: alltoall, bytes: 16, iterations: 20, communicator: {ranks: 8, nodes: 1}}
  - {op: alltoall, bytes: 16, iterations: 10, communicator: {ranks: 8, nodes: 8}}`, Options{Target: export.Named("ompi-4.1")})
	if gain := expected.Apart.Gain(); gain < 1 || len(found.Run.Warnings) != 1 {
		t.Errorf("the rules gain %.2fx, with the warnings %q", gain, found.Run.Warnings)
	}
}
