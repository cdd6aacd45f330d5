// Package export writes rules in the forms that Open MPI, MPICH, UCC and MVAPICH2 read, and knows
// what each of them can run without harm to any legal program.
package export

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Options say where an export goes.
type Options struct {
	// Folder is the absolute path at which the files will be found.
	Folder string
	// Base is a file that holds MPICH's own table.
	Base string
}

// Export is a library's files, and a line for each rule that they do not hold as it was.
type Export struct {
	// Files end with env.sh, which names the others.
	Files []File
	// Variables are those that env.sh sets.
	Variables []Variable
	Changes   []string
	// Caveats are about rules that the library follows, but not quite as simrun does.
	Caveats []string
}

// File is a file in the export's folder.
type File struct{ Name, Text string }

// Variable is an environment variable.
type Variable struct{ Name, Value string }

// exporter is the state of one export.
type exporter struct {
	*Target
	Options

	choices []*choice
	// guards serve the calls that no choice does.
	guards    []*choice
	variables []Variable
	caveats   []string
}

// Export translates rules.
func (t *Target) Export(rules []coll.Rule, o Options) (*Export, error) {
	if o.Base != "" && t.name != "mpich" {
		return nil, errors.New("--base is for mpich alone; leave it out")
	}
	e := &exporter{Target: t, Options: o}
	for _, r := range rules {
		e.choices = append(e.choices, t.translate(r))
	}
	e.dropRivals()
	e.shareSettings()
	files, err := t.write(e)
	if err != nil {
		return nil, err
	}
	if len(e.kept()) == 0 {
		e.variables = nil
		e.caveats = append(e.caveats, fmt.Sprintf("%s can follow none of these rules, so the export tunes nothing; use those of tune --for %[1]s", t.name))
	}
	out := &Export{Files: append(files, File{"env.sh", e.script()}), Variables: e.variables, Caveats: e.caveats}
	for i, c := range e.choices {
		if len(c.reasons) > 0 {
			out.Changes = append(out.Changes, fmt.Sprintf("rule %d, %s: %s %s: %s", i+1, c.Rule, c.Method, c.outcome(), strings.Join(c.reasons, "; ")))
		} else if caveat := c.caveat(); caveat != "" {
			out.Caveats = append(out.Caveats, fmt.Sprintf("rule %d, %s: %s stays, but %s %s", i+1, c.Rule, c.Method, t.name, caveat))
		}
	}
	return out, nil
}

func (e *exporter) script() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Collective choices for %s, from simrun export. Source this before the job starts.\n", e.name)
	for _, assumed := range e.assumed {
		fmt.Fprintf(&text, "# Only for programs that meet --assume %s.\n", assumed)
	}
	for _, v := range e.variables {
		// Within single quotes, a shell gives meaning to nothing but their end.
		fmt.Fprintf(&text, "export %s='%s'\n", v.Name, strings.ReplaceAll(v.Value, "'", `'\''`))
	}
	return text.String()
}

// set adds a variable to env.sh, once.
func (e *exporter) set(name, value string) {
	if v := (Variable{name, value}); !slices.Contains(e.variables, v) {
		e.variables = append(e.variables, v)
	}
}

// kept returns the choices that the library can follow.
func (e *exporter) kept() []*choice {
	return slices.DeleteFunc(slices.Clone(e.choices), func(c *choice) bool { return c.native == nil })
}

func (e *exporter) keptFor(op schedule.Op) []*choice {
	return slices.DeleteFunc(e.kept(), func(c *choice) bool { return c.Op != op })
}

// dropRivals keeps one of the rules that a library could not tell apart: it sees neither
// nodes nor a call that names its algorithm.
func (e *exporter) dropRivals() {
	named := func(c *choice) bool { return c.Named }
	unnamed := func(c *choice) bool { return !c.Named }
	ranked := append(slices.DeleteFunc(e.kept(), named), slices.DeleteFunc(e.kept(), unnamed)...)
	for i, c := range ranked {
		for _, first := range ranked[:i] {
			if first.native != nil && first.Op == c.Op && first.Ranks == c.Ranks && c.Overlaps(first.Rule) {
				c.drop("the library cannot tell its calls from those of %s", first.Rule)
				break
			}
		}
	}
}

// keepFirst is for a library that cannot choose an op's algorithm by size.
func keepFirst(choices []*choice, why string) *choice {
	first := choices[0]
	if len(choices) > 1 || first.From > 0 || first.Below > 0 {
		for _, c := range choices {
			if !c.sameAs(first) {
				c.native, c.radix, c.segment = first.native, first.radix, first.segment
				c.change("%s", why)
			}
		}
		first.widened = true
		first.change("%s", why)
	}
	return first
}
