package tune

import (
	"strings"
	"testing"

	"github.com/simrun/simrun/runtime/coll"
)

func TestALevelAtATimeFindsWhatAllHierarchiesWould(t *testing.T) {
	const text = `{cluster: {preset: ib-hdr, nodes: 2, node: {sockets: 2, cores_per_socket: 16, numa_per_socket: 2, cores_per_cache: 4}},
  workload: [{op: bcast, bytes: 8}]}`
	b := study(t, text, Options{}).series[0][0][0].bench
	if err := b.adopt(64, 2); err != nil {
		t.Fatal(err)
	}
	s, defaults := newSearch(t.Context(), b), b.plan(&coll.Method{})
	s.explore(defaults)
	found, visited := s.best, map[*structure]bool{}
	for _, c := range s.candidates {
		visited[c.structure] = true
	}
	if len(s.structures) < 16 || len(visited) == len(s.structures) {
		t.Errorf("%d of %d structures were explored", len(visited), len(s.structures))
	}
	for _, shape := range s.structures {
		s.exploreHierarchies(s.evaluate(s.startsOf(shape, defaults)...))
	}
	if found.time > 1.02*s.best.time {
		t.Errorf("%s takes %.0f ps, and %s only %.0f", found.method(), found.time, s.best.method(), s.best.time)
	}
}

func TestALargeJobReportsTheTimesOfRuns(t *testing.T) {
	const text = `{cluster: {preset: ib-edr, nodes: 64, node: {sockets: 2, cores_per_socket: 8}}, workload: [{op: allreduce, algorithm: rabenseifner, bytes: 16KiB, data: none}]}`
	found := tuned(t, text, Options{})
	for _, trial := range found.Cases[0].Tried {
		if run := spanOfRun(t, strings.Replace(text, "algorithm: rabenseifner, ", "", 1), &trial.Method); float64(trial.Time) != run {
			t.Errorf("%s is given as %v, and a run takes %.0f ps", trial.Method, trial.Time, run)
		}
	}
	if len(found.Cases[0].Best.Method.Radix) == 0 {
		t.Errorf("%s has no radix, though wider rounds are faster here", found.Cases[0].Best.Method)
	}
}
