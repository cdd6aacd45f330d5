package compare

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

const fourByFour = cluster + "job: {ranks_per_node: 4}"

func imbOutput(version, name, ranks string, bytes int) string {
	return fmt.Sprintf("# Intel(R) MPI Benchmarks %s, MPI-1 part\n# Benchmarking %s\n# #processes = %s\n"+
		"#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]\n%d 10 5.00 5.00 5.00\n# All processes entering MPI_Finalize\n", version, name, ranks, bytes)
}

func TestATableIsReplayedAsTheCallThatItTimed(t *testing.T) {
	const waiting = "\n# ( 14 additional processes waiting in MPI_Barrier)"
	for output, same := range map[string]string{
		imbOutput("2021.3", "Reduce_scatter", "16", 32768):                               "reduce_scatter,,,4,16,core,32768,5,max",
		imbOutput("2018", "Reduce_scatter", "16", 32768):                                 "reduce_scatter,,,4,16,core,2048,5,max",
		imbOutput("2021.3", "PingPong", "2", 8):                                          "pingpong,,,2,2,core,8,5,max",
		imbOutput("2021.3", "PingPong", "2"+waiting, 8):                                  "pingpong,,,1,2,core,8,5,max",
		imbOutput("2021.3", "PingPong", "2; rank order (rowwise):\n# 0\n# 8"+waiting, 8): "pingpong,,,2,2,core,8,5,max",
	} {
		r := compare(t, fourByFour, output)
		var saved strings.Builder
		if err := r.WriteCSV(&saved); err != nil {
			t.Fatal(err)
		}
		want := compare(t, fourByFour, header+same).Rows[0]
		for _, got := range []Row{r.Rows[0], compare(t, fourByFour, saved.String()).Rows[0]} {
			if !got.Ran() || got.Predicted.Micros != want.Predicted.Micros || got.Nodes != want.Nodes {
				t.Errorf("%s: %+v on %d nodes, want %+v on %d", output, got.Predicted, got.Nodes, want.Predicted, want.Nodes)
			}
		}
	}
}

func TestAPingPongWithinAJobThatDoesNotFitIsNotGuessed(t *testing.T) {
	r := compare(t, cluster+"job: {ranks_per_node: 1}", imbOutput("2021.3", "PingPong", "2\n# ( 14 additional processes waiting in MPI_Barrier)", 8))
	if got := r.Refusals(); len(got) != 1 || !strings.Contains(got[0], "within a job of 16 ranks") {
		t.Errorf("%q", got)
	}
}

func TestRingsGoAtTheLineRate(t *testing.T) {
	const bytes = 4 << 20
	for name, messages := range map[string]float64{"Sendrecv": 1, "Exchange": 2} {
		r := compare(t, cluster+"job: {ranks_per_node: 1}", imbOutput("2021.3", name, "4", bytes))
		if want := messages * bytes / 12420; math.Abs(r.Rows[0].Predicted.Micros/want-1) > 0.03 || r.Warnings != nil {
			t.Errorf("%s: %+v, want %.0f us; %q", name, r.Rows[0].Predicted, want, r.Warnings)
		}
	}
}
