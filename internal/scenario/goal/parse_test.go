package goal

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/sim"
)

func mustParse(t testing.TB, text string) *Schedule {
	t.Helper()
	s, err := Parse("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const sample = `num_ranks 2
rank 0 {
l1: send 8b to 1 tag 3 cpu 1 nic 2
l2: calc 100 cpu 1
l2 requires l1
}
rank 1 {
l1: recv 8b from -1 tag -1
l2: calc 5
l2 irequires l1
}
`

func TestAScheduleIsReadWithAllItsFields(t *testing.T) {
	want := &Schedule{
		File: "f", sends: 1, CPUs: 2, NICs: 3,
		ranks: []rank{{end: 2, line: 2, largest: 8}, {first: 2, end: 4, line: 7, largest: 8}},
		ops: []op{
			{kind: send, size: 8, peer: 1, tag: 3, cpu: 1, nic: 2, line: 3},
			{kind: calc, size: 100, cpu: 1, line: 4, needs: 1, firstEdge: 1},
			{kind: recv, size: 8, peer: wildcard, tag: wildcard, line: 8, firstEdge: 1},
			{kind: calc, size: 5, line: 9, needs: 1, firstEdge: 2},
			{firstEdge: 2},
		},
		edges: []edge{2*1 + edge(done), 2*3 + edge(started)},
	}
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(sample)
	for how, text := range map[string]string{
		"plain":          sample,
		"bare CRs":       strings.ReplaceAll(sample, "\n", "\r"),
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":         utf16,
		"capitals":       strings.ToUpper(strings.TrimSpace(sample)),
		"spaces":         strings.NewReplacer(" ", "\t\u00a0", "8b", "8 b", ":", " : ").Replace(sample),
		"comments":       strings.NewReplacer("\n", " // } \n", "{", "/* a */{/*/ b */").Replace(sample),
		"other labels":   strings.NewReplacer("l1", "l01", "l2", "send_2").Replace(sample),
	} {
		if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", how, got, want)
		}
	}
}

func TestLabelsMayComeLaterAndBlocksInAnyOrder(t *testing.T) {
	s := mustParse(t, "num_ranks 2 /* two\nlines */\nrank 1\n{ }\nrank 0 { a requires b\na: calc 1\nb: calc 2\ncalc 3 }")
	if got := fmt.Sprint(s.ops[0].needs, s.edgesFrom(1), s.ranks[0].end); got != "1 [1] 3" {
		t.Errorf("needs, edges and operations are %s", got)
	}
}

// The two tags agree in their lower 32 bits, and each calc has a cpu of its own.
const atlahs = `num_ranks 2
rank 0 {
l1: send 8b to 1 tag 04294967301 cpu 300nic 1
l2: calc 700 cpu 44
l3: calc 700 cpu 556
}
rank 1 {
l4: recv 8b from 0 tag %d cpu 300 nic 1
}`

func TestLongTagsAndManyCPUsStayApart(t *testing.T) {
	for tag, stalls := range map[int64]bool{1<<32 + 5: false, 2<<32 + 5: true, 5: true} {
		out, err := mustParse(t, fmt.Sprintf(atlahs, tag)).ReplayLogGP(t.Context(), &model.LogGP{Overhead: 1, EagerLimit: 64})
		if err != nil || (out.Waits != nil) != stalls || out.Finish[0] != 700*sim.Nanosecond {
			t.Errorf("a receive for tag %d: %+v, %v", tag, out, err)
		}
	}
	out, _ := mustParse(t, "num_ranks 1 rank 0 { send 1b to 0 tag 12345678901 }").ReplayLogGP(t.Context(), &model.LogGP{EagerLimit: 64})
	if !strings.Contains(fmt.Sprint(out.Waits), "tag 12345678901") {
		t.Errorf("the stall does not name the tag as written: %v", out.Waits)
	}
}

func TestBadSchedulesGetLineAndCause(t *testing.T) {
	const start = "num_ranks 1\nrank 0 {\n"
	for text, want := range map[string]string{
		"":                                 "f:1: there is no schedule",
		"rank 0 {":                         `f:1: found "rank"; write num_ranks`,
		"num_ranks 1000000000000":          `f:1: found "1000000000000"`,
		"num_ranks 2\nrank 0 {\n}":         "f:3: the file ends without a block for rank 1",
		start + "calc 1":                   "f:3: the file ends inside the block that starts on line 2",
		start + "}\nrank 0 {":              "f:4: rank 0 has a block on line 2",
		start + "rank 1 {":                 "f:3: the block that starts on line 2 is still open",
		start + "/* }\n":                   "f:3: this comment never ends",
		start + "a: sned 8b to 0":          `f:3: found "sned"; write send, recv or calc`,
		start + "send 8 to 0":              `f:3: found "to"; write b after the size`,
		start + "send 8b from 0":           `f:3: found "from"; write to`,
		start + "send 8b to 1":             `f:3: found "1"; write a rank, a whole number from 0 to 0`,
		start + "send 8b to -1":            `f:3: found "-1"`,
		start + "recv 8b from":             "f:3: the line ends too soon",
		start + "calc 1.5":                 `f:3: found "1.5"`,
		start + "calc 1 nic 0":             `f:3: found "nic"`,
		start + "a: calc 1\na: calc 1":     "f:4: the label a was given on line 3",
		start + "a: calc 1\na requires b}": "f:4: this rank has no operation labelled b",
		start + "a: calc 1\nb: calc 1\nc: calc 1\nb irequires b\nc requires b\nb requires a\n}": "f:6: this dependency is part of a cycle: the operation on line 4",
		"num_ranks 2\nrank 0 { l1: calc 1 }\nrank 1 { l2: calc 1\nl2 requires l1 }":             "f:4: this rank has no operation labelled l1",
		strings.Repeat(" ", 2*maxLine): "f:1: the line is longer",
	} {
		if _, err := Parse("f", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(fmt.Sprintf(atlahs, 5))
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse("f", strings.NewReader(text))
		if _, ok := errors.AsType[*tree.Error](err); err != nil && !ok {
			t.Fatalf("the error has no line: %v", err)
		}
		if err != nil {
			return
		}
		if out, err := s.ReplayLogGP(t.Context(), &model.LogGP{Overhead: 1, EagerLimit: 4}); err == nil && len(out.Finish) != s.Ranks() {
			t.Fatalf("%d times for %d ranks", len(out.Finish), s.Ranks())
		}
	})
}

// dissemination is the barrier that LogGOPSim's schedgen writes.
func dissemination(ranks int) string {
	var b strings.Builder
	fmt.Fprintln(&b, "num_ranks", ranks)
	for r := range ranks {
		fmt.Fprintf(&b, "rank %d {\n", r)
		for l, d := 1, 1; d < ranks; l, d = l+2, 2*d {
			fmt.Fprintf(&b, "l%d: send 1b to %d tag 0\nl%d: recv 1b from %d tag 0\n", l, (r+d)%ranks, l+1, (r-d+ranks)%ranks)
			if d > 1 {
				fmt.Fprintf(&b, "l%d requires l%d\n", l, l-1)
			}
		}
		b.WriteString("}\n")
	}
	return b.String()
}

func BenchmarkParse(b *testing.B) {
	text := dissemination(4096)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		mustParse(b, text)
	}
}
