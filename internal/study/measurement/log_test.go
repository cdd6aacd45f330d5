package measurement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func imbOutput(version string, tables ...string) string {
	return "# Intel(R) MPI Benchmarks " + version + ", MPI-1 part\n" + strings.Join(tables, "") + "# All processes entering MPI_Finalize\n"
}

const (
	timeColumns = "#bytes #repetitions t_min[usec] t_max[usec] t_avg[usec]"
	scatter     = "# Benchmarking Reduce_scatter\n# #processes = 8\n" + timeColumns + "\n4096 100 8.00 9.00 8.50\n"
	uniband     = "# Benchmarking Uniband\n# #processes = 2\n#bytes #repetitions Mbytes/sec Msg/sec\n8388608 5 8000.00 %d\n"
	pingpong    = "# Benchmarking PingPong\n# #processes = 2%s\n# ( 6 additional processes waiting in MPI_Barrier)\n" +
		"#bytes #repetitions t[usec] Mbytes/sec\n8 1000 0.40 20.00\n"
)

func TestWhatATableMeans(t *testing.T) {
	within := imbOutput("2021.3", fmt.Sprintf(pingpong, ""))
	for _, c := range []struct{ text, given, want string }{
		{imbOutput("4.1 Update 1", scatter), "", "reduce_scatter 0x8 4096B 9us max whole"},
		{imbOutput("2019", scatter), "", "reduce_scatter 0x8 4096B 9us max whole"},
		{imbOutput("2019 Update 1", scatter), "", "reduce_scatter 0x8 4096B 9us max"},
		{imbOutput("2021.10", scatter), "", "reduce_scatter 0x8 4096B 9us max"},
		{scatter, "", "f:1: the sizes of Reduce_scatter are each rank's block"},
		{scatter, "whole_buffer=false", "reduce_scatter 0x8 4096B 9us max"},
		{"op,bytes,usec,whole_buffer\nreduce_scatter,64,2,true\n", "", "reduce_scatter 0x0 64B 2us avg whole"},

		{imbOutput("4.1", fmt.Sprintf(uniband, 1000)), "", "bandwidth 2x2 8388608B 64000us avg window 64 false"},
		{imbOutput("2021.1", fmt.Sprintf(uniband, 954)), "", "bandwidth 2x2 8388608B 67108.9us avg window 64 false"},
		{imbOutput("2021.2", "# IMB-MPI1 -window_size 8\n", fmt.Sprintf(uniband, 954)), "", "bandwidth 2x2 8388608B 8388.61us avg window 8 false"},

		{within, "", "pingpong 0x2 of 8 8B 0.4us avg"},
		{within, "nodes=2,ranks=8", "pingpong 2x2 of 8 8B 0.4us avg"},
		{within, "nodes=2,ranks=2", "pingpong 2x2 8B 0.4us avg"},
		{within, "nodes=2", "f:2: this ping-pong ran on 2 of a job's 8 ranks"},
		{within, "ranks=4", "f:2: this table ran on 2 of a job's 8 ranks, not on the 4"},
		{fmt.Sprintf(pingpong, "; rank order (rowwise):\n# 0\n#\n# 4\n#"), "", "pingpong 0x2 of 8 [0 4] 8B 0.4us avg"},

		{"# Benchmarking Bcast\n" + timeColumns + " defects\n8 10 1.00 2.00 1.50 0.25\n", "", "bcast 0x0 8B 0us max the data failed"},
		{"# Benchmarking Gather\n" + timeColumns + "\n8 int-overflow; The production\n", "", "gather 0x0 8B 0us max the benchmark gave up"},
		{"# OSU MPI Latency Test\n# Size Latency (us) Transmit Size\n8 1.00 4\n", "", "pingpong 2x2 8B 0us avg derived datatypes"},
		{"# OSU MPI Multiple Bandwidth / Message Rate Test\n# [ pairs: 1 ] [ window size: varied ]\n# Uni-directional Bandwidth (MB/sec)\n# 1 2\n4 1.00 2.00\n",
			"", "bandwidth 2x2 0B 0us avg window 64 false the table has a column for each window"},
	} {
		var given Setup
		if c.given != "" {
			given, _ = ParseSetup(c.given)
		}
		f, err := Read("f", strings.NewReader(c.text), given)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(describe(f), "; ")
		}
		if !strings.HasPrefix(got, c.want) || strings.HasSuffix(got, "whole") != strings.HasSuffix(c.want, "whole") {
			t.Errorf("%s with %q:\ngot  %s\nwant %s", c.text, c.given, got, c.want)
		}
	}
}

func TestEachTableMayHaveItsOwnLayout(t *testing.T) {
	const barrier = "# OSU MPI Barrier Latency Test\n# Avg Latency(us)\n%s\n\n"
	log := fmt.Sprintf(barrier+barrier, "4.00", "0.50")
	if got := read(t, log, Setup{}).Warnings; len(got) != 1 || !strings.Contains(got[0], "factor of 8.0") || !strings.Contains(got[0], "--layout f:5:") {
		t.Errorf("warnings %q", got)
	}
	f, err := Read("f", strings.NewReader(log), Setup{Layout: Layout{Nodes: 4}}, Section{6, 6, Setup{Layout: Layout{Nodes: 1}}})
	if err != nil || f.Warnings != nil {
		t.Fatal(f, err)
	}
	if diff := cmp.Diff([]string{"barrier 4x0 0B 4us avg", "barrier 1x0 0B 0.5us avg"}, describe(f)); diff != "" {
		t.Error(diff)
	}
	if _, err := Read("f", strings.NewReader(log), Setup{}, Section{First: 4, Last: 4}); err == nil {
		t.Error("a layout for a line between the tables passed")
	}
}

func TestAColumnMaySetAKeyOfTheScenario(t *testing.T) {
	f := read(t, "op,bytes,usec,verbs.eager_limit,std.dev\nbcast,8,1,4KiB,0.1\nbcast,8,1,,0.1\n", Setup{})
	if got := fmt.Sprint(f.Rows[0].Swept, f.Rows[1].Swept); got != "[{verbs.eager_limit 4KiB}] []" {
		t.Error(got)
	}
	if len(f.Warnings) != 1 || !strings.Contains(f.Warnings[0], "std.dev is ignored") {
		t.Errorf("warnings %q", f.Warnings)
	}
}
