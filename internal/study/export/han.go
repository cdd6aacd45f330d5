package export

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

const hanRules = "ompi-han.rules"

// hanOps are the collectives that han takes on a communicator of several nodes, beside allgatherv, which it passes on.
var hanOps = []schedule.Op{schedule.Barrier, schedule.Bcast, schedule.Reduce, schedule.Allreduce, schedule.Allgather, schedule.Gather, schedule.Scatter}

// guardLevels keeps the levels of a bcast from Open MPI's own choice where that is unsafe, as it is on
// a few sizes of communicator. The call may have been safe before han made those, and a job's nodes
// need not be like the rule's.
func guardLevels(e *exporter) {
	unsafe := []coll.Rule{
		{FromRanks: 16, BelowRanks: 32, From: 1 << 20},
		{FromRanks: 256, BelowRanks: 1024, From: 16 << 10, Below: 32 << 10},
		{FromRanks: 1024, From: 256 << 10},
	}
	for _, c := range e.keptFor(schedule.Bcast) {
		for _, r := range unsafe {
			if c.native != hierarchical || r.FromRanks > c.Ranks || !r.Overlaps(c.Rule) || slices.Contains(e.assumed, SameTypes) {
				continue
			}
			r.Op = c.Op
			r.From = max(r.From, c.From)
			r.BelowRanks = min(cmp.Or(r.BelowRanks, math.MaxInt), c.Ranks+1)
			if r.Below == 0 || c.Below > 0 && c.Below < r.Below {
				r.Below = c.Below
			}
			e.guards = append(e.guards, &choice{Rule: r, native: e.find(c.Op, "binomial"), whole: c})
		}
	}
}

// writeHan has han keep the calls of rules on two levels, and hand those of flat rules to tuned.
// Calls with no rule go where they went before: to han if it is first by default, else to tuned.
func writeHan(e *exporter, hanFirst bool) []File {
	if !hanFirst && !slices.ContainsFunc(e.kept(), func(c *choice) bool { return c.native == hierarchical }) {
		e.set("OMPI_MCA_coll_han_priority", "0")
		return nil
	}
	// The simple form runs one level after the other, each by tuned. 4.1 picks it for all calls of an op.
	// There han also crashes if it is told to give an allreduce to tuned; but a call for a component
	// that the communicator lacks, as it does self, goes back to the one that had it before han.
	usual, flat, twoLevels := "self", "self", "han"
	if hanFirst {
		usual, flat, twoLevels = "han", "tuned", "han @simple"
	} else {
		e.set("OMPI_MCA_coll_han_priority", "35")
		for _, op := range e.twoLevels.ops {
			e.set("OMPI_MCA_coll_han_use_simple_"+op.String(), "1")
		}
	}
	e.set("OMPI_MCA_coll_han_use_dynamic_file_rules", "1")
	e.set("OMPI_MCA_coll_han_dynamic_rules_filename", filepath.Join(e.Folder, hanRules))
	component := func(c *choice) string {
		switch {
		case c == nil || c.whole != nil || c.native.algorithm == coll.OpenMPI:
			return usual
		case c.native == hierarchical:
			return twoLevels
		}
		return flat
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# Rules for Open MPI's coll/han, from simrun export.\n# A row is: from bytes, component.\n%d # collectives\n", len(hanOps))
	for _, op := range hanOps {
		blocks := e.blocks(op)
		if blocks == nil {
			blocks = []block{{least: 1, rows: []row{{}}}}
		}
		fmt.Fprintf(&text, "\n%s\n1 # levels\n2 # the whole communicator\n%d # sizes of communicator\n", op, len(blocks))
		for _, b := range blocks {
			if choices := choicesOf(b.rows); op.Blockwise() && len(choices) > 0 {
				b.rows = []row{{choice: choices[0]}} // han has another measure of their size
			}
			fmt.Fprintf(&text, "%d # ranks and more\n%d # rows\n", b.least, len(b.rows))
			for _, r := range b.rows {
				fmt.Fprintf(&text, "%d %s\n", r.from, component(r.choice))
			}
		}
	}
	return []File{{hanRules, text.String()}}
}
