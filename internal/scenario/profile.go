package scenario

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/hw/host"
)

// Profile says that a workload is the calls of a program: its iterations count them.
// What the header of the profile leaves out is 0.
type Profile struct {
	// Ranks and Nodes are those of the job that was profiled, and Time is how long it took.
	Ranks, Nodes int
	Time         host.Time
}

var profileHeader = regexp.MustCompile(`\x{FEFF}?# Profiled by simrun on (\d{1,8}) ranks of (\d{1,8}) nodes[^\r\n]*(?:\s*# The program took (\d{1,12}(?:\.\d+)?) us)?`)

// WithProgramTime adds the time to the header of a profile's text.
func WithProgramTime(profile []byte, micros float64) []byte {
	header, steps, _ := bytes.Cut(profile, []byte("\n"))
	return slices.Concat(header, fmt.Appendf(nil, "\n# The program took %.3f us.\n", micros), steps)
}

// profileOf reads the header, wherever it stands in a file. It returns nil if there is none.
func profileOf(text []byte) *Profile {
	fields := profileHeader.FindSubmatch(text)
	if fields == nil {
		return nil
	}
	ranks, _ := strconv.Atoi(string(fields[1]))
	nodes, _ := strconv.Atoi(string(fields[2]))
	micros, _ := strconv.ParseFloat(string(fields[3]), 64)
	return &Profile{ranks, nodes, host.Time(micros * float64(host.Microsecond))}
}

// WithProfile returns the document with the workload of a profile's file, and without its own
// workload's sweeps and expectations.
func (d *Document) WithProfile(path string) (*Document, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, &Error{File: path, Message: fmt.Sprintf("%v; name the file that mpirun --profile wrote", cause(err))}
	}
	p, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	return d.withWorkloadOf(p)
}

// parseAppended reads a scenario that a profile was appended to, whose workload replaces the
// scenario's own. It returns nil for any other text.
func parseAppended(name string, text []byte) *Document {
	header := profileHeader.FindIndex(text)
	if header == nil {
		return nil
	}
	before, after := text[:header[0]], bytes.TrimPrefix(text[header[0]:], []byte("\ufeff"))
	site, err := parseText(name, before)
	if err != nil {
		return nil
	}
	// Empty lines keep the profile's where they are in the file.
	p, err := parseText(name, slices.Concat(bytes.Repeat([]byte("\n"), bytes.Count(before, []byte("\n"))), after))
	if err != nil {
		return nil
	}
	both, _ := site.withWorkloadOf(p)
	return both
}

func (d *Document) withWorkloadOf(p *Document) (_ *Document, err error) {
	workload := p.root.Get("workload")
	if workload == nil || len(p.root.Fields) > 1 {
		return nil, p.root.Pos.Errorf("", "a profile has a workload and no other key; name the file that mpirun --profile wrote")
	}
	for _, a := range d.axes {
		if !strings.HasPrefix(a.target.key, "workload") {
			continue
		}
		if d, err = d.edit(a.target, nil); err != nil {
			return nil, err
		}
	}
	next := *d
	next.profile = cmp.Or(p.profile, new(Profile))
	return next.with(d.root.With("expect", nil).With("workload", workload))
}
