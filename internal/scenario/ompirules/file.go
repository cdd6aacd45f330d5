package ompirules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// File is a rules file.
type File struct {
	Sections []Section
	// Unread is the line from which Open MPI reads no more, as the counts are used up, or 0.
	Unread int
}

// Section is one collective's blocks, by ascending ranks. The first also serves smaller communicators.
type Section struct {
	Collective Collective
	Blocks     []Block
}

// Block is the rows for communicators from so many ranks, by ascending size. The first is from 0 bytes.
type Block struct {
	Ranks int
	Rows  []Row
}

// Row is the choice for calls from so many bytes, which for a blockwise op are those of all blocks.
type Row struct {
	From int64
	// Algorithm is "" for Open MPI's own choice.
	Algorithm string
	Chains    int
	Segment   int64
	// Line is where it was read.
	Line int
}

// String gives the file's text. It has no version line, at which releases before 4.1.8 silently drop all rules.
func (f *File) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "# A row is: from bytes, algorithm, chains, segment.\n%d # collectives\n", len(f.Sections))
	for _, s := range f.Sections {
		fmt.Fprintf(&text, "\n%d # %[1]s\n%d # sizes of communicator\n", s.Collective, len(s.Blocks))
		for _, b := range s.Blocks {
			fmt.Fprintf(&text, "%d # ranks and more\n%d # rows\n", b.Ranks, len(b.Rows))
			for _, r := range b.Rows {
				id := slices.Index(s.Collective.Algorithms(), r.Algorithm) + 1
				fmt.Fprintf(&text, "%d %d %d %d # %s\n", r.From, id, r.Chains, r.Segment, cmp.Or(r.Algorithm, "Open MPI's own choice"))
			}
		}
	}
	return text.String()
}

// Remark is something that a user should know about a line.
type Remark struct {
	Line int
	Text string
}

// In gives the remark as a message about a file.
func (r Remark) In(file string) string { return fmt.Sprintf("%s:%d: %s", file, r.Line, r.Text) }

// Rules returns the rows as rules, and a remark on each that simrun cannot run as Open MPI would.
func (f *File) Rules() (rules []coll.Rule, remarks []Remark) {
	for _, s := range f.Sections {
		for i, b := range s.Blocks {
			var reach coll.Rule
			if i > 0 {
				reach.FromRanks = b.Ranks
			}
			if i+1 < len(s.Blocks) {
				reach.BelowRanks = s.Blocks[i+1].Ranks
				if reach.BelowRanks <= max(reach.FromRanks, 1) {
					continue
				}
			}
			more, notes := b.rules(s.Collective, reach)
			rules = append(rules, more...)
			remarks = append(remarks, notes...)
		}
	}
	return rules, append(remarks, f.Leftover()...)
}

// Leftover returns a remark on the text that Open MPI does not read, if there is any.
func (f *File) Leftover() []Remark {
	if f.Unread == 0 {
		return nil
	}
	return []Remark{{f.Unread, "Open MPI reads nothing from here on, as the counts above are used up; raise the count that is too small"}}
}

func (b *Block) rules(c Collective, reach coll.Rule) (rules []coll.Rule, remarks []Remark) {
	op, _ := c.Op()
	sizeless := op == schedule.Barrier || op == schedule.Scan || op == schedule.Exscan
	for i, row := range b.Rows {
		remark := func(format string, args ...any) {
			remarks = append(remarks, Remark{row.Line, fmt.Sprintf(format, args...)})
		}
		r := reach
		r.AllBlocks = op.Blockwise()
		r.Op = op
		r.From = row.From
		r.Algorithm = row.Algorithm
		if i+1 < len(b.Rows) {
			r.Below = b.Rows[i+1].From
		}
		switch {
		case row.Algorithm == "" || i+1 < len(b.Rows) && r.Below == r.From:
			continue
		case !c.Simulated(row.Algorithm):
			remark("simrun has no %s %s, so this row is left out", c, row.Algorithm)
			continue
		case sizeless && row.From > 0:
			remark("Open MPI does not choose a %s by the size of its message, so this row is left out", c)
			continue
		case sizeless:
			r.Below = 0
		case row.Algorithm == "chain":
			r.Radix = []int{min(max(row.Chains, 1), MostChains)}
		case row.Algorithm == "knomial":
			r.Radix = []int{KnomialRadix}
		case op == schedule.Alltoall && row.Algorithm == "bruck":
			r.Radix = []int{2}
		case row.Algorithm == "split_binary_tree" && row.Segment > 0:
			remark("simrun runs split_binary_tree without this row's segment")
		}
		if c.Segments(row.Algorithm) {
			r.Segment = row.Segment
		}
		rules = append(rules, r)
	}
	return rules, remarks
}
