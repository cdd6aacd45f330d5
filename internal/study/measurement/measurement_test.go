package measurement

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/simrun/simrun/internal/scenario"
)

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func read(t *testing.T, text string, given Setup) *File {
	t.Helper()
	f, err := Read("f", strings.NewReader(text), given)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// describe gives each row in a few words.
func describe(f *File) (rows []string) {
	for _, r := range f.Rows {
		layout := fmt.Sprintf("%dx%d", r.Nodes, r.Ranks)
		if r.JobRanks > r.Ranks {
			layout += fmt.Sprint(" of ", r.JobRanks)
		}
		if r.Order != nil {
			layout += fmt.Sprint(" ", r.Order)
		}
		text := fmt.Sprintf("%s %s %s %s %s %dB %.6gus %s", r.Op, r.Algorithm, FormatRadix(r.Radix), layout, r.MapBy, r.Bytes, r.Micros, r.Statistic)
		if r.WholeBuffer {
			text += " whole"
		}
		if r.Window > 0 {
			text += fmt.Sprint(" window ", r.Window, r.Bidirectional)
		}
		if r.Step != nil {
			text += fmt.Sprint(" step ", *r.Step, r.Swept)
		}
		rows = append(rows, strings.Join(strings.Fields(text+" "+r.Unusable), " "))
	}
	return rows
}

func TestEachFormatGivesItsRows(t *testing.T) {
	for name, want := range map[string][]string{
		"job.log": {
			"pingpong 2x2 0B 1.1us avg",
			"pingpong 2x2 1024B 1.75us avg",
			"bandwidth 2x8 1000B 16us avg window 32 false", // 4 pairs × 32 × 1000 B at 8000 B/µs
			"bandwidth 2x2 1000B 32us avg window 64 true",
			"bcast 0x0 8B 2.5us avg",
			"barrier 0x0 0B 3.25us avg",
			"put_latency 0x0 8B 0.9us avg",
		},
		"imb.out": {
			"pingpong 0x2 of 8 0B 1.2us avg",
			"pingpong 0x2 of 8 4096B 3.2us avg",
			"allreduce 0x8 0B 0us max a library returns at once from a collective of no bytes",
			"allreduce 0x8 64B 3us max",
			"allreduce 0x8 4194304B 0us max the benchmark gave up: time-out",
			"barrier 0x4 0B 1.6us max",
		},
		"imb-transfers.out": {
			"bandwidth 2x2 0B 64us avg window 256 false",    // 256 messages at 4 in a microsecond
			"bandwidth 2x2 1000B 32us avg window 256 false", // 256 × 1000 B at 8000 B/µs
			"bandwidth 2x2 1000B 51.2us avg window 256 true",
			"bandwidth 2x2 1000B 2.5us avg window 1 true",
			"bandwidth 2x2 1000B 3us max window 1 true",
			"bandwidth 2x2 1000B 5us max window 2 true",
		},
		"perftest.out": {
			"pingpong 2x2 2B 0.95us avg",
			"pingpong 2x2 4096B 2.25us avg",
			"bandwidth 2x2 2B 16us avg window 64 false",          // 64 messages at 4 Mpps
			"bandwidth 2x2 1048576B 5000us avg window 64 false",  // 64 MiB at 12,800 MiB/s
			"bandwidth 2x2 1000000B 10240us avg window 128 true", // 256 MB at 200 Gb/s
			"pingpong 2x2 2B 0us avg reads and atomics are one-sided round trips, which no message matches; use the tests of send or write",
		},
		"osu-datatypes.out": {
			"allreduce 0x0 4B 1.5us avg",
			"allreduce 0x0 8B 0us avg the data failed the benchmark's validation",
			"allreduce 0x0 4B 1.75us avg",
			"bandwidth 2x4 1000B 8us avg window 16 false",
			"bandwidth 2x4 1000B 10us avg window 16 false",
		},
		"measured.csv": {
			"pingpong 1x2 socket 8B 0.45us avg",
			"barrier linear 2x8 node 0B 3.1us avg",
			"bcast chain 4 2x48 core 1048576B 1234.5us max",
		},
		"result.json": {"bcast knomial 2x8 64B 2.125us avg step 1 [{workload.1.radix 4}]"},
	} {
		text := sample(t, name)
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), utf16, strings.TrimSpace(text), strings.ReplaceAll(text, "\n", "\x1b[0m\n\x1b[32m")} {
			if diff := cmp.Diff(want, describe(read(t, saved, Setup{}))); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		}
	}
}

func TestSheetsAsPeopleSaveThem(t *testing.T) {
	want := describe(read(t, sample(t, "measured.csv"), Setup{}))
	for _, text := range []string{
		"Run of Monday;;\n\nOp;Algorithm;Radix;Nodes;Ranks;Map by;Bytes;USEC;Statistic;;\nPingPong;;;1;2;Socket;8;0,45;AVG;;\n;;;;\n" +
			"barrier;linear;;2;8;node;0;3,1;avg\nMPI_Bcast;chain;4,0;2;48;core;1.048.576;1.234,5;max\n",
		"usec\tbytes\top\tranks\tnodes\tmap_by\tradix\talgorithm\tstatistic\n450 ns\t8\tpingpong\t2\t1\tsocket\t\t\t\n# a comment\n" +
			"3.1\t\tbarrier\t8\t2\tnode\t\tlinear\t\n1,234.5\t1 MiB\tbcast\t48\t2\tcore\t4\tchain\tmax\n",
	} {
		if diff := cmp.Diff(want, describe(read(t, text, Setup{}))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestGivenSetupWins(t *testing.T) {
	given, err := ParseSetup("nodes=1, map_by=Socket,algorithm=knomial,radix=4x2,statistic=max")
	if err != nil {
		t.Fatal(err)
	}
	rows := describe(read(t, sample(t, "job.log"), given))
	if rows[0] != "pingpong 1x2 socket 0B 1.1us avg" || rows[4] != "bcast knomial 4x2 1x0 socket 8B 4.1us max" {
		t.Errorf("%q", rows)
	}
	if _, err := ParseSetup("node=1"); err == nil {
		t.Error("an unknown key passed")
	}
}

func TestDoubtfulLinesAreReported(t *testing.T) {
	for text, want := range map[string]string{
		sample(t, "job.log"):                         `f:8: "2 runs are left" is taken as other output`,
		"op,bytes,usec,algoritm\nbcast,8,1,ring\n":   "f:1: the column algoritm is ignored; did you mean algorithm?",
		"op,bytes,usec\nbcast,8,1\nsee the wiki,,\n": `f:3: "see the wiki" is taken as a note`,
	} {
		if got := read(t, text, Setup{}).Warnings; len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("warnings %q, want %q", got, want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	const osu = "# OSU MPI Latency Test v5.9\n# Size Latency (us)\n1 1.25\n"
	const header = "op,bytes,usec\n"
	halfIMB, _, _ := strings.Cut(sample(t, "imb.out"), "\n# Benchmarking Allreduce")
	for _, c := range []struct {
		text  string
		line  int
		cause string
	}{
		{"", 1, "empty"},
		{"\nDear all,\nhere are the figures.\n", 2, "no measurement"},
		{osu + "2 1.3", 4, "cut short"},
		{osu + "20", 4, "cut short"},
		{osu + "2 nan\n", 4, "no measurement"},
		{osu + "2 1.3x\n", 4, "no measurement"},
		{osu + "1 1.26\n", 4, "two runs"},
		{osu + "# OSU MPI Bandwidth Test v5.9\n", 4, "no rows"},
		{"# OSU MPI Latency Test v5.9\n1 1.25\n", 2, "names its columns"},
		{osu + "#bytes #iterations t_avg[usec]\n2 1000 1.5\n", 4, "lost its title"},
		{halfIMB, 9, "cut short"},
		{header, 1, "no row"},
		{header + "bcast,8,1\nbcast,1", 3, "cut short"},
		{header + "bcast,8,1,5\n", 2, "4 cells"},
		{header + "bcast,8,\"1,234\"\n", 2, "decimals or thousands"},
		{header + "bcast,8,-1\n", 2, "no time"},
		{header + "bcast,,1\n", 2, "bytes"},
		{header + "bcast,8,\"1\n", 2, "quote"},
		{"op,bytes,ranks\nbcast,8,2\n", 1, "no column usec"},
		{"op,bytes,usec,usec\nbcast,8,2,3\n", 1, "two columns"},
		{"op,bytes,usec,statistic\nbcast,8,2,median\n", 2, "statistic"},
		{sample(t, "result.json")[:120], 5, "cut short"},
		{`{"version": 99, "rows": [{}]}`, 1, "version 99"},
	} {
		_, err := Read("f", strings.NewReader(c.text), Setup{})
		if e, ok := errors.AsType[*scenario.Error](err); !ok || e.Line != c.line || !strings.Contains(e.Message, c.cause) {
			t.Errorf("%q: %v, want line %d and %q", c.text, err, c.line, c.cause)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range []string{"job.log", "imb.out", "imb-transfers.out", "perftest.out", "osu-datatypes.out", "measured.csv", "result.json"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Read("f", strings.NewReader(text), Setup{})
		if err != nil {
			if _, placed := errors.AsType[*scenario.Error](err); !placed {
				t.Fatalf("%v has no place", err)
			}
			return
		}
		for _, row := range file.Rows {
			if row.Line < 1 || row.Bytes < 0 || row.Unusable == "" && !(row.Micros > 0) || len(row.Cells) != len(file.Columns) {
				t.Fatalf("%+v", row)
			}
		}
	})
}
