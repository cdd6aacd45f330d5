package site

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/model/topology"
)

// Report is what an import has to tell, in the order found.
type Report []Finding

// Finding is one line of a [Report].
type Finding struct {
	// Warning marks what was assumed, left out or looks faulty.
	Warning bool
	Text    string
}

func (f Finding) String() string {
	if f.Warning {
		return "warning: " + f.Text
	}
	return f.Text
}

func (r *Report) found(format string, args ...any) { r.add(false, fmt.Sprintf(format, args...)) }
func (r *Report) warn(format string, args ...any)  { r.add(true, fmt.Sprintf(format, args...)) }

// add keeps a finding to one printable line, whatever the files held: it goes to a
// terminal and into a comment.
func (r *Report) add(warning bool, text string) {
	*r = append(*r, Finding{warning, strings.Map(func(c rune) rune {
		if !unicode.IsPrint(c) {
			return ' '
		}
		return c
	}, text)})
}

// some names the first few of a list.
func some(names []string) string {
	const few = 8
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}

// hostList names all of some hosts, briefly.
func hostList(hosts []*host) string {
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.name
	}
	return topology.FoldHosts(names)
}

// skippedLines collects the lines that are no part of a file's format, such as a shell's prompt.
type skippedLines struct {
	first place
	text  string
	n     int
}

func (s *skippedLines) add(at place, line string) {
	s.n++
	if s.n == 1 {
		s.first, s.text = at, line
	}
}

func (s *skippedLines) tell(r *Report) {
	if s.n > 0 {
		r.warn("%s: skipped %s of other text, starting with %.60q", s.first, words.Count(s.n, "line"), s.text)
	}
}
