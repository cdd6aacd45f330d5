package export

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/simrun/simrun/runtime/schedule"
)

// ucc describes the team layer tl/ucp.
func ucc() *Target {
	knomial := func(op schedule.Op, algorithm string) native {
		n := native{op: op, algorithm: algorithm, id: "knomial", radix: true, jobWide: "UCC_TL_UCP_" + strings.ToUpper(op.String()) + "_KN_RADIX"}
		if algorithm == "exchange" {
			n.nearly = uccExchange
		}
		return n
	}
	return &Target{name: "ucc", write: writeUCC, natives: []native{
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

func writeUCC(e *exporter) ([]File, error) {
	e.needRanks(schedule.Allgather, schedule.Alltoall, schedule.Gather, schedule.ReduceScatter)
	var rules []string
	for _, op := range schedule.Ops() {
		for _, b := range e.blocks(op) {
			for _, c := range b.choices {
				from, below := c.From, c.Below
				if op.Blockwise() {
					from, below = c.total(from), c.total(below)
				}
				fields := []string{op.String()}
				if from > 0 || below > 0 {
					// A range holds both of its ends.
					fields = append(fields, fmt.Sprintf("%d-%s", from, cmp.Or(uccBound(below), "inf")))
				}
				if b.most > 0 {
					fields = append(fields, fmt.Sprintf("[%d-%d]", b.least, b.most))
				}
				// The score inf puts tl/ucp before other layers. A barrier or gather has one
				// algorithm, and naming it makes UCC ignore all the rules.
				if fields = append(fields, "inf"); op != schedule.Barrier && op != schedule.Gather {
					fields = append(fields, "@"+c.native.id)
				}
				rules = append(rules, strings.Join(fields, ":"))
			}
		}
	}
	if len(e.keptFor(schedule.ReduceScatter)) > 0 {
		// Otherwise half of each block goes round the other way.
		e.set("UCC_TL_UCP_REDUCE_SCATTER_RING_BIDIRECTIONAL", "n")
	}
	if len(rules) > 0 {
		e.set("UCC_TL_UCP_TUNE", strings.Join(rules, "#"))
	}
	return nil, nil
}

func uccBound(below int64) string {
	if below == 0 {
		return ""
	}
	return fmt.Sprint(below - 1)
}
