// Package export writes rules in the forms that Open MPI, MPICH and UCC read, and knows
// what each of them can run.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Target is a library.
type Target struct {
	name    string
	natives []native
	// mostChains is the limit on the radix of chain.
	mostChains int
	write      func(e *exporter) ([]File, error)
}

// native is one of a library's algorithms, under the name of simrun's of the same shape.
type native struct {
	op        schedule.Op
	algorithm string
	// id is the library's word for it.
	id string
	// radix says that it takes one. If jobWide names a setting, that holds it for all calls.
	radix   bool
	jobWide string
	// fixed is the radix that gives the library's algorithm the shape of one that has none.
	fixed int
	// powers says that the shapes are alike only on a power of the radix.
	powers   bool
	segments bool
	// nearly, if set, says how the messages of a choice differ from simrun's, or returns "".
	// The difference is small enough that a search loses more by leaving the algorithm out.
	nearly func(c *choice) string
}

func targets() []*Target { return []*Target{openMPI("ompi-4.1"), openMPI("ompi-5.0"), mpich(), ucc()} }

// Names returns the names of the targets.
func Names() (names []string) {
	for _, t := range targets() {
		names = append(names, t.name)
	}
	return names
}

// Named returns the target with one of the [Names].
func Named(name string) *Target { return targets()[slices.Index(Names(), name)] }

// Name returns the target's name.
func (t *Target) Name() string { return t.name }

func (t *Target) find(op schedule.Op, algorithm string) *native {
	if i := slices.IndexFunc(t.natives, func(n native) bool { return n.op == op && n.algorithm == algorithm }); i >= 0 {
		return &t.natives[i]
	}
	return nil
}

// Runs reports whether the library can run a method on so many ranks without a change.
func (t *Target) Runs(op schedule.Op, ranks int, m coll.Method) bool {
	c := t.translate(coll.Rule{Op: op, Ranks: ranks, Method: m})
	return len(c.reasons) == 0 && c.native.algorithm == m.Algorithm
}

// JobWide names the setting for a method's radix, if that has one value for all calls.
func (t *Target) JobWide(op schedule.Op, m coll.Method) string {
	if n := t.find(op, m.Algorithm); n != nil && n.radix {
		return n.jobWide
	}
	return ""
}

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
	Files   []File
	Changes []string
	// Caveats are about rules that the library follows, but not quite as simrun does.
	Caveats []string
}

// File is a file in the export's folder.
type File struct{ Name, Text string }

// exporter is the state of one export.
type exporter struct {
	Options

	choices []*choice
	env     []string
	caveats []string
}

// Export translates rules.
func (t *Target) Export(rules []coll.Rule, o Options) (*Export, error) {
	if o.Base != "" && t.name != "mpich" {
		return nil, errors.New("--base is for mpich alone; leave it out")
	}
	e := &exporter{Options: o}
	for _, r := range rules {
		e.choices = append(e.choices, t.translate(r))
	}
	e.dropRivals()
	e.shareRadices()
	files, err := t.write(e)
	if err != nil {
		return nil, err
	}
	if len(e.kept()) == 0 {
		e.caveats = append(e.caveats, fmt.Sprintf("%s can follow none of these rules, so the export tunes nothing; use those of tune --for %[1]s", t.name))
	}
	script := fmt.Sprintf("# Collective choices for %s, from simrun export. Source this before the job starts.\n%s", t.name, strings.Join(e.env, ""))
	out := &Export{Files: append(files, File{"env.sh", script}), Caveats: e.caveats}
	for i, c := range e.choices {
		if len(c.reasons) > 0 {
			out.Changes = append(out.Changes, fmt.Sprintf("rule %d, %s: %s %s: %s", i+1, c.Rule, c.Method, c.outcome(), strings.Join(c.reasons, "; ")))
		} else if caveat := c.caveat(); caveat != "" {
			out.Caveats = append(out.Caveats, fmt.Sprintf("rule %d, %s: %s stays, but %s %s", i+1, c.Rule, c.Method, t.name, caveat))
		}
	}
	return out, nil
}

// set adds a variable to env.sh. Within single quotes, a shell gives meaning to nothing but their end.
func (e *exporter) set(name, value string) {
	e.env = append(e.env, fmt.Sprintf("export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`)))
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
	ranked := e.kept()
	slices.SortStableFunc(ranked, func(a, b *choice) int {
		if a.Named == b.Named {
			return 0
		} else if a.Named {
			return 1
		}
		return -1
	})
	for i, c := range ranked {
		for _, first := range ranked[:i] {
			from := max(c.From, first.From)
			if first.native != nil && first.Op == c.Op && first.Ranks == c.Ranks && c.Covers(from) && first.Covers(from) {
				c.drop("the library cannot tell its calls from those of %s", first.Rule)
				break
			}
		}
	}
}

// shareRadices gives each job-wide radix the value that most of its rules have.
func (e *exporter) shareRadices() {
	var names []string
	users := map[string][]*choice{}
	for _, c := range e.kept() {
		if name := c.native.jobWide; name != "" {
			if users[name] = append(users[name], c); len(users[name]) == 1 {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		votes := map[int]int{}
		for _, c := range users[name] {
			votes[c.radix]++
		}
		radix := slices.MaxFunc(users[name], func(a, b *choice) int { return cmp.Compare(votes[a.radix], votes[b.radix]) }).radix
		for _, c := range users[name] {
			if c.radix != radix {
				c.radix = radix
				c.change("%s is one radix for the whole job", name)
			}
		}
		e.set(name, fmt.Sprint(radix))
	}
}

// block is one op's choices, by size, for the communicators from least to most ranks. A most of 0 is no bound.
type block struct {
	least, most int
	choices     []*choice
}

// blocks returns an op's blocks, ascending. Each layout serves the sizes nearest to it, as far as [coll.Reach].
func (e *exporter) blocks(op schedule.Op) []block {
	var blocks []block
	choices := e.keptFor(op)
	slices.SortStableFunc(choices, func(a, b *choice) int { return cmp.Or(a.Ranks-b.Ranks, cmp.Compare(a.From, b.From)) })
	for i, c := range choices {
		n := len(blocks)
		switch {
		case c.Ranks == 0 && choices[len(choices)-1].Ranks > 0:
			c.drop("it is for any layout, and other rules for %s name theirs", op)
			continue
		case n == 0 || c.Ranks != choices[i-1].Ranks:
			next := block{least: max(1, (c.Ranks+coll.Reach-1)/coll.Reach), most: c.Ranks * coll.Reach}
			if n > 0 && blocks[n-1].most >= next.least {
				before := choices[i-1].Ranks
				next.least = max(next.least, min((before+c.Ranks)/2, blocks[n-1].most)+1)
				blocks[n-1].most = next.least - 1
			}
			blocks = append(blocks, next)
		}
		last := &blocks[len(blocks)-1]
		last.choices = append(last.choices, c)
	}
	return blocks
}

// keepFirst is for a library that cannot choose an op's algorithm by size.
func keepFirst(choices []*choice, why string) *choice {
	first := choices[0]
	if len(choices) > 1 || first.From > 0 || first.Below > 0 {
		for _, c := range choices {
			if c.native != first.native || c.radix != first.radix || c.segment != first.segment {
				c.native, c.radix, c.segment = first.native, first.radix, first.segment
				c.change("%s", why)
			}
		}
		first.widened = true
		first.change("%s", why)
	}
	return first
}
