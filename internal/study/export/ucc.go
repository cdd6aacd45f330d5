package export

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// ucc describes the team layer tl/ucp, and cl/hier, which calls it for each level.
func ucc() *Target {
	knomial := func(op schedule.Op, algorithm string) native {
		n := native{op: op, algorithm: algorithm, id: "knomial", radix: true, jobWide: "UCC_TL_UCP_" + strings.ToUpper(op.String()) + "_KN_RADIX"}
		if algorithm == "exchange" {
			n.nearly = uccExchange
		}
		return n
	}
	levels := twoLevels{ops: []schedule.Op{schedule.Barrier, schedule.Bcast, schedule.Reduce, schedule.Allreduce}, tree: uccTree}
	return &Target{name: "ucc", write: writeUCC, twoLevels: levels, natives: []native{
		knomial(schedule.Barrier, "exchange"),
		knomial(schedule.Bcast, "knomial"),
		{op: schedule.Bcast, algorithm: "scatter_allgather", id: "sag_knomial", fixed: 2, nearly: uccScatter, jobWide: "UCC_TL_UCP_BCAST_SAG_KN_RADIX"},
		knomial(schedule.Reduce, "knomial"),
		knomial(schedule.Allreduce, "exchange"),
		{op: schedule.Allreduce, algorithm: "rabenseifner", id: "sra_knomial", fixed: 2, nearly: foldsExtrasOtherwise, jobWide: "UCC_TL_UCP_ALLREDUCE_SRA_KN_RADIX"},
		knomial(schedule.Gather, "knomial"),
		{op: schedule.Allgather, algorithm: "ring", id: "ring"},
		{op: schedule.Allgather, algorithm: "neighbor", id: "neighbor"},
		{op: schedule.Allgather, algorithm: "bruck", id: "bruck"},
		{op: schedule.Alltoall, algorithm: "pairwise", id: "pairwise"},
		{op: schedule.Alltoall, algorithm: "bruck", id: "bruck"},
		{op: schedule.ReduceScatter, algorithm: "ring", id: "ring"},
	}}
}

// uccExchange differs only where a short last round meets ranks that are left over.
func uccExchange(c *choice) string {
	if c.radix == 2 || c.Ranks/c.power() == 1 {
		return ""
	}
	return foldsExtrasOtherwise(c)
}

func uccScatter(*choice) string {
	return "scatters to the nearest rank first, and sends no rank what it has, so its time may differ"
}

// uccTree translates a barrier's way through a node. Those of the other ops are UCC's flat reduce and bcast.
func uccTree(c *choice, w way, node *coll.Level) bool {
	if c.Op != schedule.Barrier {
		return false
	}
	if node.Algorithm != "knomial" {
		c.change("ucc has only k-nomial trees")
		node.Algorithm = "knomial"
	}
	name := "UCC_TL_UCP_FANIN_KN_RADIX"
	if w.op == schedule.Bcast {
		name = "UCC_TL_UCP_FANOUT_KN_RADIX"
	}
	c.settings = append(c.settings, radixSetting(name, c.treeRadix(w, node), w.putInNode))
	return true
}

func writeUCC(e *exporter) ([]File, error) {
	var flat, layered []string
	for _, op := range schedule.Ops() {
		for _, b := range e.blocks(op) {
			for _, r := range b.rows {
				switch {
				case r.choice == nil:
				case r.native != hierarchical:
					flat = append(flat, uccRule(b, r, r.native.id))
				case op == schedule.Allreduce:
					layered = append(layered, uccRule(b, r, "rab"))
				default:
					layered = append(layered, uccRule(b, r, "2step"))
				}
			}
		}
	}
	if len(e.keptFor(schedule.ReduceScatter)) > 0 {
		// Otherwise half of each block goes round the other way.
		e.set("UCC_TL_UCP_REDUCE_SCATTER_RING_BIDIRECTIONAL", "n")
	}
	if len(flat) > 0 {
		e.set("UCC_TL_UCP_TUNE", strings.Join(flat, "#"))
	}
	if len(layered) > 0 {
		e.set("UCC_CLS", "basic,hier")
		e.set("UCC_CL_HIER_TUNE", strings.Join(layered, "#"))
	}
	enableInOpenMPI(e)
	return nil, nil
}

// uccRule has ranges that hold both of their ends, and the score inf, which puts its layer before the others.
func uccRule(b block, r row, algorithm string) string {
	bound := func(last int64) string {
		if last < 0 {
			return "inf"
		}
		return fmt.Sprint(last)
	}
	fields := []string{r.Op.String()}
	if r.from > 0 || r.below > 0 {
		fields = append(fields, fmt.Sprintf("%d-%s", r.from, bound(r.below-1)))
	}
	if b.least > 1 || b.most > 0 {
		fields = append(fields, fmt.Sprintf("[%d-%s]", b.least, bound(int64(cmp.Or(b.most, -1)))))
	}
	fields = append(fields, "inf")
	// A barrier or gather has one algorithm, and naming it makes UCC ignore all the rules.
	if r.Op != schedule.Barrier && r.Op != schedule.Gather {
		fields = append(fields, "@"+algorithm)
	}
	return strings.Join(fields, ":")
}

// enableInOpenMPI has Open MPI hand UCC the ops that have rules, where that is safe. Each rank keeps
// back a call with a derived datatype, so only the ops whose ranks all pass the same one are.
func enableInOpenMPI(e *exporter) {
	var handed, kept []string
	for _, op := range schedule.Ops() {
		switch {
		case len(e.keptFor(op)) == 0:
		case op == schedule.Barrier || op.Reduces() || slices.Contains(e.assumed, SameTypes):
			handed = append(handed, op.String())
		default:
			kept = append(kept, op.String())
		}
	}
	if slices.Contains(handed, schedule.ReduceScatter.String()) {
		handed = append(handed, "reduce_scatter_block")
	}
	if len(handed) > 0 {
		e.set("OMPI_MCA_coll_ucc_enable", "1")
		e.set("OMPI_MCA_coll_ucc_priority", "100")
		e.set("OMPI_MCA_coll_ucc_cts", strings.Join(handed, ","))
	}
	if len(kept) > 0 {
		e.caveats = append(e.caveats, fmt.Sprintf("the rules for %s serve only programs that call UCC themselves: %s", strings.Join(kept, ", "),
			&hazard{"Open MPI is not told to hand it these calls, as it would hang if the ranks' datatypes differ", SameTypes}))
	}
}
