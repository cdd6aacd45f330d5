package export

import (
	"path/filepath"
	"slices"

	"github.com/simrun/simrun/internal/scenario/ompirules"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

const (
	ompiRules = "ompi-tuned.rules"
	ompiRadix = "OMPI_MCA_coll_tuned_bcast_algorithm_knomial_radix"
)

// In Open MPI 4.1 han is off until a variable raises its priority. From 5.0 it takes calls before tuned.
func openMPI4() *Target { return openMPI("ompi-4.1", false) }
func openMPI5() *Target { return openMPI("ompi-5.0", true) }

// openMPI describes the component coll/tuned, and coll/han, which calls it for each level.
func openMPI(name string, hanFirst bool) *Target {
	ignored := &hazard{"Open MPI takes the size from arguments that MPI ignores, so ranks can pick different rows and lose data", SameTypes}
	t := &Target{
		name: name, own: coll.OpenMPI, mostChains: ompirules.MostChains,
		hazard: func(op schedule.Op, algorithm string, segment int64) *hazard {
			return ompiHazard(op.String(), algorithm, segment)
		},
		oneSize:     []schedule.Op{schedule.Scan, schedule.Exscan},
		sizeHazards: map[schedule.Op]*hazard{schedule.Scatter: ignored, schedule.Gather: ignored, schedule.Allgather: ignored},
		// Han's barrier is a whole barrier in the node both before and after that of the nodes, which no hierarchy here is.
		twoLevels: twoLevels{ops: []schedule.Op{schedule.Bcast, schedule.Reduce, schedule.Allreduce}, even: true},
		write: func(e *exporter) ([]File, error) {
			guardLevels(e)
			return append([]File{writeTuned(e)}, writeHan(e, hanFirst)...), nil
		},
	}
	if hanFirst {
		t.ownLevels = slices.DeleteFunc(slices.Clone(hanOps), func(op schedule.Op) bool { return slices.Contains(t.twoLevels.ops, op) })
	}
	for _, op := range schedule.Ops() {
		t.natives = append(t.natives, ompiNative(op, coll.OpenMPI))
		for _, algorithm := range ompirules.Of(op).Algorithms() {
			if ompirules.Of(op).Simulated(algorithm) {
				t.natives = append(t.natives, ompiNative(op, algorithm))
			}
		}
	}
	return t
}

func ompiNative(op schedule.Op, algorithm string) native {
	n := native{op: op, algorithm: algorithm, id: algorithm, segments: ompirules.Of(op).Segments(algorithm)}
	switch algorithm {
	case "knomial":
		n.radix, n.jobWide = true, ompiRadix
	case coll.OpenMPI:
		if op == schedule.Bcast {
			n.fixed, n.jobWide = ompirules.KnomialRadix, ompiRadix
		}
	case "chain":
		n.radix = true
	case "in_order_binary":
		n.nearly = lastHopIsWhole
	case "rabenseifner":
		n.fewest = powerOfTwo
	case "scatter_allgather", "scatter_allgather_ring":
		n.powers, n.fewest = algorithm == "scatter_allgather", oneForEachRank
	}
	return n
}

func lastHopIsWhole(c *choice) string {
	if c.segment == 0 {
		return ""
	}
	return "sends the result to the root in one piece, so its time may differ"
}

// ompiHazard knows the algorithms that tuned's own choice avoids for some calls, but a rule does not.
// Its names are those of [ompirules].
func ompiHazard(collective, algorithm string, segment int64) *hazard {
	among := func(names ...string) bool { return slices.Contains(names, algorithm) }
	switch {
	case collective == "reduce" && among("chain", "pipeline", "binary_tree", "binomial"),
		collective == "allreduce" && among("ring", "segmented_ring"),
		collective == "reduce_scatter" && among("recursive_halving", "ring"),
		collective == "reduce_scatter_block" && among("recursive_halving"):
		return &hazard{"Open MPI's " + collective + " " + algorithm + " gives wrong results for an MPI_Op that does not commute", Commutative}
	case collective == "bcast" && among("split_binary_tree", "scatter_allgather", "scatter_allgather_ring"),
		collective == "bcast" && segment > 0 && !among("linear"),
		collective == "gather" && among("linear_sync"):
		return &hazard{"Open MPI cuts this " + collective + " by each rank's own datatype, and aborts or hangs if they differ", SameTypes}
	}
	return nil
}

func writeTuned(e *exporter) File {
	// Where they are built in and enabled, these two take calls before tuned.
	e.set("OMPI_MCA_coll_hcoll_enable", "0")
	e.set("OMPI_MCA_coll_ucc_enable", "0")
	e.set("OMPI_MCA_coll_tuned_use_dynamic_rules", "1")
	e.set("OMPI_MCA_coll_tuned_dynamic_rules_filename", filepath.Join(e.Folder, ompiRules))
	var f ompirules.File
	for _, op := range schedule.Ops() {
		s := ompirules.Section{Collective: ompirules.Of(op)}
		for _, b := range e.blocks(op) {
			if slices.Contains(e.oneSize, op) {
				b.rows = oneRow(b.rows, "Open MPI does not choose a scan by its size")
			}
			s.Blocks = append(s.Blocks, ompirules.Block{Ranks: b.least, Rows: tunedRows(b.rows)})
		}
		if len(s.Blocks) > 0 {
			f.Sections = append(f.Sections, s)
		}
	}
	return File{ompiRules, "# Rules for Open MPI's coll/tuned, from simrun export.\n" + f.String()}
}

func oneRow(rows []row, why string) []row {
	if choices := choicesOf(rows); len(choices) > 0 {
		return []row{{choice: keepFirst(choices, why)}}
	}
	return rows
}

func choicesOf(rows []row) (choices []*choice) {
	for _, r := range rows {
		if r.choice != nil {
			choices = append(choices, r.choice)
		}
	}
	return choices
}

// tunedRows leaves to tuned's own choice the calls on two levels that han hands back.
func tunedRows(rows []row) (written []ompirules.Row) {
	for _, r := range rows {
		next := ompirules.Row{From: r.from}
		if r.choice != nil && r.native != hierarchical && r.native.algorithm != coll.OpenMPI {
			next.Algorithm, next.Segment = r.native.algorithm, r.segment
		}
		if next.Algorithm == "chain" {
			next.Chains = r.radix
		}
		written = append(written, next)
	}
	return written
}
