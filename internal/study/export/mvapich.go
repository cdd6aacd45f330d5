package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

const (
	// MVAPICH2 has a variable for the radix of a reduce within a node, but runs both levels by this one (reduce_osu.c).
	mvapichReduceRadix = "MV2_USE_INTER_KNOMIAL_REDUCE_FACTOR"
	// It cuts a bcast's radices down to this (coll_shmem.h).
	mvapichWidestBcast = 8
)

// mvapich2 describes release 2.3.7. It follows a radix only once MV2_INTER_*_TUNING has replaced its table for
// the op, by one row for all sizes. The ids are those of bcast_tuning.c and common_tuning.h.
func mvapich2() *Target {
	ops := []schedule.Op{schedule.Bcast, schedule.Reduce}
	return &Target{
		name: "mvapich2", write: writeMVAPICH, oneSize: ops, wholeOps: true,
		twoLevels: twoLevels{ops: ops, exclusive: true, tree: mvapichTree},
		natives: []native{
			{op: schedule.Bcast, algorithm: "knomial", id: "8", radix: true, widest: mvapichWidestBcast, jobWide: "MV2_KNOMIAL_INTER_NODE_FACTOR", leadersOnly: true},
			{op: schedule.Bcast, algorithm: "scatter_allgather", id: "4", powers: true, leadersOnly: true},
			{op: schedule.Bcast, algorithm: "scatter_allgather_ring", id: "6", leadersOnly: true},
			{op: schedule.Reduce, algorithm: "binomial", id: "1"},
			{op: schedule.Reduce, algorithm: "knomial", id: "2", radix: true, jobWide: mvapichReduceRadix},
		},
	}
}

// mvapichTree translates a way through a node, which is a k-nomial tree of messages.
func mvapichTree(c *choice, w way, node *coll.Level) bool {
	if node.Algorithm != "knomial" {
		c.change("mvapich2 takes a radix only for a k-nomial tree")
		node.Algorithm = "knomial"
	}
	name, radix := mvapichReduceRadix, c.treeRadix(w, node)
	if c.Op == schedule.Bcast {
		name = "MV2_KNOMIAL_INTRA_NODE_FACTOR"
		radix = c.narrowed(radix, mvapichWidestBcast)
		w.put(&node.Shape, []int{radix})
	}
	c.settings = append(c.settings, radixSetting(name, radix, w.putInNode))
	return true
}

func writeMVAPICH(e *exporter) ([]File, error) {
	for _, op := range e.twoLevels.ops {
		choices := slices.DeleteFunc(e.keptFor(op), func(c *choice) bool {
			if c.between().native == nil {
				c.drop("mvapich2 needs an algorithm for both levels")
			}
			return c.native == nil
		})
		if len(choices) == 0 {
			continue
		}
		first, name := choices[0], strings.ToUpper(op.String())
		for _, c := range choices {
			if c.between().native != first.between().native {
				c.drop("mvapich2 has one %s for the whole job, and that is %s", op, first.method())
			}
		}
		e.set("MV2_INTER_"+name+"_TUNING", first.between().native.id)
		if op == schedule.Bcast {
			e.set("MV2_INTRA_BCAST_TUNING", "1")
		} else {
			// Without a choice for the node, it leaves the number of levels undefined.
			e.set("MV2_INTRA_REDUCE_TUNING", "3")
		}
		if op == schedule.Reduce && first.native == hierarchical {
			e.set("MV2_INTER_REDUCE_TUNING_TWO_LEVEL", "1")
			e.set("MV2_USE_ZCOPY_REDUCE", "0") // or short ones take another way
		}
		e.caveats = append(e.caveats, fmt.Sprintf("MVAPICH2 runs every %s so, at all sizes and on all communicators, in place of its own table", op))
	}
	return nil, nil
}

// between returns the choice that serves between nodes.
func (c *choice) between() *choice {
	if c.native == hierarchical {
		return c.parts[len(c.parts)-1]
	}
	return c
}
