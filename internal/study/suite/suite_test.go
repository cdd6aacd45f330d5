package suite_test

import (
	"bytes"
	"encoding/xml"
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/suite"
)

func TestJUnitIsValidWhateverANameHolds(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"]]>", "<a>", "&amp;", `"'`, "\x00", "\x1b", "\xff\xfe", "\uffff", "\r\n", "-->"}))
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOf(pieces).Draw(t, "name"), "")
		var out bytes.Buffer
		cases := []suite.Case{{Name: name, Passed: true}, {Name: name, Problems: []string{name}, Replay: name}}
		if err := suite.WriteJUnit(&out, []*suite.File{{Path: name, Cases: cases}, {Path: name, Err: &scenario.Error{Message: name}}}); err != nil {
			t.Fatal(err)
		}
		var report struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
			Errors   int `xml:"errors,attr"`
			Cases    []struct {
				Name string `xml:"name,attr"`
			} `xml:"testsuite>testcase"`
		}
		if err := xml.Unmarshal(out.Bytes(), &report); err != nil || !utf8.Valid(out.Bytes()) {
			t.Fatalf("%v in\n%s", err, &out)
		}
		want := strings.Map(func(r rune) rune {
			if r < ' ' && !strings.ContainsRune("\t\r\n", r) || r == 0xfffe || r == 0xffff {
				return utf8.RuneError
			}
			return r
		}, name)
		if report.Tests != 3 || report.Failures != 1 || report.Errors != 1 || len(report.Cases) != 3 || report.Cases[0].Name != want {
			t.Fatalf("got %+v", report)
		}
	})
}

func TestAShellSplitsAReplayIntoTheSameWords(t *testing.T) {
	const path, flag = "it's a $HOME `x` *;\\.yaml", "name=~ \"q\" (x)"
	s := suite.Suite{
		Seeds: 2, Program: "simrun", Flags: []string{"--set", flag}, Out: new(bytes.Buffer),
		Open: func(string) (*scenario.Document, error) {
			return scenario.Parse(path, []byte("seed: 7\ncluster: {nodes: 1}\nworkload: [{op: barrier, algorithm: kary}]\n"+
				"sweep: {workload.0.radix: [[4, 8]]}\nexpect: {outcome: stall}"))
		},
	}
	files, err := s.Run(t.Context(), []string{path})
	if err != nil || files[0].Failures() != 2 {
		t.Fatal(err, files[0])
	}
	words, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s|' `+files[0].Cases[1].Replay).Output()
	if want := "simrun|run|" + path + "|--set|" + flag + "|--set|workload.0.radix=[4, 8]|--set|seed=8|--set|shuffle=true|"; string(words) != want {
		t.Errorf("got %s (%v), want %s", words, err, want)
	}
}
