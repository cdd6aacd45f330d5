package ompirules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const site = `2 # collectives
7
2
4
2
0 7 0 0
1024 2 0 512 # one chain
16
1
0 0 0 0
3
1
0
3
0 3 0 0
0x1000 4 0 0
65536 2 0 0
`

func described(t *testing.T, text string) (lines []string) {
	t.Helper()
	f, err := Parse(text)
	if err != nil || !Is(text) {
		t.Fatal(err, text)
	}
	rules, remarks := f.Rules()
	for _, r := range rules {
		lines = append(lines, fmt.Sprint(r, ": ", r.Method))
	}
	for _, r := range remarks {
		lines = append(lines, r.In("f"))
	}
	return lines
}

func TestRowsBecomeRules(t *testing.T) {
	want := []string{
		"bcast below 1KiB on 1 to 15 ranks: knomial 4",
		"bcast from 1KiB on 1 to 15 ranks: chain 1; segment 512B",
		"alltoall below 4KiB in all: bruck 2",
		"alltoall from 64KiB in all: pairwise",
		"f:16: simrun has no alltoall linear_sync, so this row is left out",
	}
	for _, text := range []string{
		site,
		strings.ReplaceAll(site, "\n", "\r\n"),
		strings.ReplaceAll(site, " ", "\t"),
		strings.ReplaceAll(site, " 0 0\n", ", 0, 0 bytes\n"),
		"rule-file-version-2 " + strings.ReplaceAll(site, "0 7 0 0", "0 7 0 0 16"),
	} {
		if diff := cmp.Diff(want, described(t, text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestTextBeyondTheCountsIsReported(t *testing.T) {
	if got := described(t, "1"+site[1:]); !strings.HasPrefix(got[len(got)-1], "f:11: Open MPI reads nothing from here on") {
		t.Errorf("got %q", got)
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"0 7 0 0", "8 7 0 0", "line 6: a block's first row is from 8 bytes"},
		{"0 7 0 0", "0 10 0 0", "line 6: the algorithm of bcast is 10"},
		{"1024", "1KiB", `line 7: Open MPI would misread "1KiB"`},
		{"\n16\n", "\n2\n", "line 8: the block for 2 ranks follows that for 4"},
		{"\n3\n1\n", "\n7\n1\n", "line 11: bcast comes a second time"},
		{"65536", "64", "line 17: the row from 64 bytes follows"},
		{"65536 2 0 0", "65536 2", "line 17: the file ends before a row's fan-out"},
		{"7\n2\n", "7\n99999999\n", "line 3: the number of sizes of communicator is 99999999"},
	} {
		if _, err := Parse(strings.Replace(site, c.old, c.new, 1)); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("with %q: %v", c.new, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(site)
	f.Add("rule-file-version-2\n1 14 1 0 2 0 1 0 0 8\n64 2 0 0")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(file.String())
		if err != nil {
			t.Fatalf("%q is written as %q: %v", text, file, err)
		}
		want, _ := file.Rules()
		got, _ := again.Rules()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	})
}
