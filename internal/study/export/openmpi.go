package export

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/schedule"
)

const ompiRules = "ompi-tuned.rules"

// openMPI describes the component coll/tuned. Its ids are the same in 4.1 and 5.0.
func openMPI(name string) *Target {
	t := &Target{name: name, mostChains: 32}
	// Ids count from 1. A blank is an algorithm that simrun has no twin for.
	for op, algorithms := range [...][]string{
		schedule.Barrier:       {"linear", "double_ring", "recursive_doubling", "bruck", "", "tree"},
		schedule.Bcast:         {"linear", "chain", "pipeline", "split_binary_tree", "binary_tree", "binomial", "knomial", "scatter_allgather", "scatter_allgather_ring"},
		schedule.Reduce:        {"linear", "chain", "pipeline", "binary_tree", "binomial", "in_order_binary", "rabenseifner"},
		schedule.Allreduce:     {"linear", "", "recursive_doubling", "ring", "", "rabenseifner"},
		schedule.Allgather:     {"", "bruck", "recursive_doubling", "ring", "neighbor"},
		schedule.Alltoall:      {"linear", "pairwise", "bruck"},
		schedule.Gather:        {"linear", "binomial"},
		schedule.Scatter:       {"linear", "binomial"},
		schedule.ReduceScatter: {"", "recursive_halving", "ring"},
		schedule.Scan:          {"linear", "recursive_doubling"},
		schedule.Exscan:        {"linear", "recursive_doubling"},
	} {
		for i, algorithm := range algorithms {
			n := native{op: schedule.Op(op), algorithm: algorithm, id: fmt.Sprint(i + 1)}
			switch algorithm {
			case "":
				continue
			case "knomial":
				n.radix, n.segments, n.jobWide = true, true, "OMPI_MCA_coll_tuned_bcast_algorithm_knomial_radix"
			case "chain", "pipeline", "binary_tree", "binomial", "in_order_binary":
				n.radix, n.segments = algorithm == "chain", !n.op.Blockwise()
			case "scatter_allgather":
				n.powers = true
			}
			if algorithm == "in_order_binary" {
				n.nearly = lastHopIsWhole
			}
			t.natives = append(t.natives, n)
		}
	}
	t.write = func(e *exporter) ([]File, error) {
		if name != "ompi-4.1" {
			// From 5.0 han outranks tuned on more than one node, and reads none of these rules for them all.
			e.set("OMPI_MCA_coll_han_priority", "0")
		}
		e.set("OMPI_MCA_coll_tuned_use_dynamic_rules", "1")
		e.set("OMPI_MCA_coll_tuned_dynamic_rules_filename", filepath.Join(e.Folder, ompiRules))
		text := ompiFile(e)
		warnOfReordering(e)
		return []File{{ompiRules, text}}, nil
	}
	return t
}

// warnOfReordering lists the rules that Open MPI, unlike its own choice, applies even to an operator that does not commute.
func warnOfReordering(e *exporter) {
	var rules []string
	for i, c := range e.choices {
		if c.native != nil && c.Op.Reduces() && !slices.Contains([]string{"linear", "in_order_binary", "recursive_doubling", "rabenseifner"}, c.native.algorithm) {
			rules = append(rules, fmt.Sprintf("rule %d (%s %s)", i+1, c.Op, c.native.algorithm))
		}
	}
	if rules != nil {
		e.caveats = append(e.caveats, "Open MPI gives wrong results for an MPI_Op that does not commute with "+strings.Join(rules, ", ")+
			"; MPI's own operators are safe, but take those rules out for a program that has such a one")
	}
}

func lastHopIsWhole(c *choice) string {
	if c.segment == 0 {
		return ""
	}
	return "sends the result to the root in one piece, so its time may differ"
}

// ompiFile has no version line, at which releases before 4.1.8 silently drop all rules.
func ompiFile(e *exporter) string {
	ids := [...]int{
		schedule.Allgather: 0, schedule.Allreduce: 2, schedule.Alltoall: 3, schedule.Barrier: 6, schedule.Bcast: 7, schedule.Exscan: 8,
		schedule.Gather: 9, schedule.Reduce: 11, schedule.ReduceScatter: 12, schedule.Scan: 14, schedule.Scatter: 15,
	}
	e.needRanks(schedule.Allgather, schedule.Alltoall, schedule.Gather, schedule.Scatter, schedule.ReduceScatter)
	var collectives []string
	for _, op := range schedule.Ops() {
		// The first block also catches smaller communicators, and the last all larger ones.
		var sections []string
		next := 1
		for _, b := range e.blocks(op) {
			if b.least > next {
				sections = append(sections, ompiSection(next, nil))
			}
			sections, next = append(sections, ompiSection(b.least, ompiRows(op, b.choices))), b.most+1
		}
		if next > 1 {
			sections = append(sections, ompiSection(next, nil))
		}
		if len(sections) > 0 {
			collectives = append(collectives, fmt.Sprintf("\n%d # %s\n%d # sizes of communicator\n%s", ids[op], op, len(sections), strings.Join(sections, "")))
		}
	}
	return fmt.Sprintf("# Rules for Open MPI's coll/tuned, from simrun export.\n# A row is: from bytes, algorithm, chains, segment.\n%d # collectives\n%s",
		len(collectives), strings.Join(collectives, ""))
}

const ompiOwnChoice = "%d 0 0 0 # Open MPI's own choice"

func ompiSection(ranks int, rows []string) string {
	if rows == nil {
		rows = []string{fmt.Sprintf(ompiOwnChoice, 0)}
	}
	return fmt.Sprintf("%d # ranks and more\n%d # rows\n%s\n", ranks, len(rows), strings.Join(rows, "\n"))
}

// ompiRows starts at 0 bytes, without which Open MPI ignores the file.
func ompiRows(op schedule.Op, choices []*choice) (rows []string) {
	row := func(from int64, c *choice) {
		chains := 0
		if c.native.algorithm == "chain" {
			chains = c.radix
		}
		rows = append(rows, fmt.Sprintf("%d %s %d %d # %s", from, c.native.id, chains, c.segment, c.native.algorithm))
	}
	if op == schedule.Scan || op == schedule.Exscan {
		row(0, keepFirst(choices, "Open MPI does not choose a scan by its size"))
		return rows
	}
	var next int64
	for _, c := range choices {
		from, below := c.From, c.Below
		if op.Blockwise() {
			from, below = c.total(from), c.total(below)
		}
		if from > next {
			rows = append(rows, fmt.Sprintf(ompiOwnChoice, next))
		}
		row(from, c)
		next = below
	}
	if next > 0 {
		rows = append(rows, fmt.Sprintf(ompiOwnChoice, next))
	}
	return rows
}
