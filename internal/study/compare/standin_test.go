package compare

import (
	"strings"
	"testing"

	"github.com/simrun/simrun/internal/study/sweep"
)

func compareRows(t *testing.T, cluster, rows string) (*Bench, *Result) {
	t.Helper()
	return compareOnBench(t, cluster, "op,algorithm,nodes,ranks,bytes,statistic,usec\n"+rows)
}

func TestOpenMPIStandsInForAnUnnamedAlgorithm(t *testing.T) {
	_, r := compareRows(t, "cluster: {nodes: 2}", "allreduce,,2,32,8,avg,1\nallreduce,ompi-4.1,2,32,8,avg,1\nallreduce,auto,2,32,8,avg,1\n")
	unnamed := r.Rows[0].Predicted.Micros
	named := r.Rows[1].Predicted.Micros
	auto := r.Rows[2].Predicted.Micros
	if unnamed != named || unnamed == auto {
		t.Errorf("unnamed %v, ompi-4.1 %v, auto %v", unnamed, named, auto)
	}
	if len(r.Warnings) != 2 || !strings.Contains(r.Warnings[0], "m:2: ") || !strings.Contains(r.Warnings[0], "ompi-4.1 stands in") {
		t.Errorf("%q", r.Warnings)
	}
}

func TestALateRankLengthensTheMaximumAndNotTheMean(t *testing.T) {
	_, r := compareRows(t, "cluster: {nodes: 16}",
		"barrier,recursive_doubling,16,16,0,max,1\nallreduce,recursive_doubling,16,16,8,avg,1\nallreduce,recursive_doubling,16,16,8,max,1\n")
	inStep := r.Rows[0].Predicted.Micros
	mean := r.Rows[1].Predicted.Micros
	longest := r.Rows[2].Predicted.Micros
	// The rank that leaves the barrier first waits four hops for the last to leave it, and four for its data.
	if mean > 1.1*inStep || longest < 1.7*inStep || longest > 2.1*inStep {
		t.Errorf("four rounds take %v in step; the mean is %v and the maximum %v", inStep, mean, longest)
	}
}

func TestAMiniatureKeepsThePaceOfARound(t *testing.T) {
	bench, r := compareRows(t, "cluster: {nodes: 64}", "allgather,ring,64,64,32768,avg,1\nallreduce,ring,64,64,8388608,avg,1\n")
	for i, row := range r.Rows {
		replay, work := bench.Miniature(i, row.Predicted, row.Predicted.Work/10)
		small, err := bench.Predict(t.Context(), &sweep.Runner{}, Query{Rows: []int{replay}})
		if err != nil {
			t.Fatal(err)
		}
		// Sixteen nodes take 15 rounds for every 63.
		if pace := small[0][0].Micros / 15 / (row.Predicted.Micros / 63); pace < 0.9 || pace > 1.1 || work > row.Predicted.Work/10 {
			t.Errorf("%s: a round takes %.2f times as long, for a work of %v", row.Op, pace, work)
		}
	}
}
