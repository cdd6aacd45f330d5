package suite

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newProblem(text string) *junitProblem {
	first, _, _ := strings.Cut(text, "\n")
	return &junitProblem{Message: first, Text: text}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

// WriteJUnit writes a suite for each file. A file that could not run is an error, and a run
// that went otherwise than expected a failure. Characters that XML forbids become U+FFFD.
func WriteJUnit(w io.Writer, files []*File) error {
	report := junitReport{junitCounts: junitCounts{Name: "simrun"}}
	var total time.Duration
	for _, f := range files {
		s := junitSuite{junitCounts: junitCounts{Name: f.Path, Failures: f.Failures(), Time: seconds(f.elapsed())}}
		if f.Err != nil {
			s.Cases = []junitCase{{Name: f.Path, Class: f.Path, File: f.Path, Time: seconds(0), Error: newProblem(f.Err.Error())}}
			s.Errors = 1
		}
		for _, c := range f.Cases {
			entry := junitCase{Name: c.Name, Class: f.Path, File: f.Path, Time: seconds(c.Elapsed)}
			if !c.Passed {
				entry.Failure = newProblem(c.summary() + "\nreplay: " + c.Replay)
			}
			s.Cases = append(s.Cases, entry)
		}
		total += f.elapsed()
		s.Tests = len(s.Cases)
		report.Tests += s.Tests
		report.Failures += s.Failures
		report.Errors += s.Errors
		report.Suites = append(report.Suites, s)
	}
	report.Time = seconds(total)
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
