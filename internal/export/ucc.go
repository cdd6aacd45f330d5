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
		return native{op: op, algorithm: algorithm, id: "knomial", radix: true, jobWide: "UCC_TL_UCP_" + strings.ToUpper(op.String()) + "_KN_RADIX"}
	}
	return &Target{name: "ucc", write: writeUCC, natives: []native{
		knomial(schedule.Barrier, "exchange"),
		knomial(schedule.Bcast, "knomial"),
		{op: schedule.Bcast, algorithm: "scatter_allgather", id: "sag_knomial", fixed: 2, powers: true, jobWide: "UCC_TL_UCP_BCAST_SAG_KN_RADIX"},
		knomial(schedule.Reduce, "knomial"),
		knomial(schedule.Allreduce, "exchange"),
		{op: schedule.Allreduce, algorithm: "rabenseifner", id: "sra_knomial", fixed: 2, powers: true, jobWide: "UCC_TL_UCP_ALLREDUCE_SRA_KN_RADIX"},
		{op: schedule.Allgather, algorithm: "ring", id: "ring"},
		{op: schedule.Allgather, algorithm: "neighbor", id: "neighbor"},
		{op: schedule.Allgather, algorithm: "bruck", id: "bruck"},
		{op: schedule.Alltoall, algorithm: "pairwise", id: "pairwise"},
		{op: schedule.Alltoall, algorithm: "bruck", id: "bruck"},
		{op: schedule.ReduceScatter, algorithm: "ring", id: "ring"},
	}}
}

func writeUCC(e *exporter) ([]File, error) {
	e.needRanks(schedule.Allgather, schedule.Alltoall, schedule.ReduceScatter)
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
				// The score inf puts tl/ucp before other layers. A barrier has no algorithm to name.
				if fields = append(fields, "inf"); op != schedule.Barrier {
					fields = append(fields, "@"+c.native.id)
				}
				rules = append(rules, strings.Join(fields, ":"))
			}
		}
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
