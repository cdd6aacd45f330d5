package export

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/schedule"
)

const mpichTable = "mpich-tuning.json"

func writeMPICHTable(e *exporter) ([]File, error) {
	table, err := readTable(e.Base)
	if err != nil {
		return nil, err
	}
	for _, op := range schedule.Ops() {
		blocks := e.blocks(op)
		if len(blocks) == 0 || op == schedule.Gather || op == schedule.Scatter { // MPICH has no other
			continue
		}
		own := table.child("collective=" + op.String()).child("comm_type=intra")
		if own == nil {
			return nil, fmt.Errorf("%s has no entry for %s within a communicator; give MPICH's whole generic.json", e.Base, op)
		}
		own.children = byRanks(blocks, own.children)
	}
	if slices.ContainsFunc(e.kept(), func(c *choice) bool {
		return c.native.algorithm == "knomial" || len(c.levels) > 1 && c.levels[1].Algorithm == "knomial"
	}) {
		e.caveats = append(e.caveats, mpichTable+" is for MPICH 4.3; for 4.2, change tree_type=knomial_2 in it to tree_type=2, or its k-nomial trees become k-ary")
	}
	e.set("MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE", filepath.Join(e.Folder, mpichTable))
	var text bytes.Buffer
	err = json.Indent(&text, table.appendJSON(nil), "", "  ")
	return []File{{mpichTable, text.String() + "\n"}}, err
}

// byRanks returns the tests of a communicator's size. MPICH takes the first that holds,
// and where no rule applies its own entry stays.
func byRanks(blocks []block, own []*node) (tests []*node) {
	if len(blocks) == 1 {
		return bySize(blocks[0].rows, own)
	}
	for _, b := range blocks {
		tests = append(tests, &node{atMost("comm_size", int64(b.most), b.most == 0), bySize(b.rows, own)})
	}
	return tests
}

func atMost(key string, bound int64, last bool) string {
	if last {
		return key + "=any"
	}
	return fmt.Sprint(key, "<=", bound)
}

func bySize(rows []row, own []*node) (tests []*node) {
	choices := choicesOf(rows)
	if len(choices) == 0 {
		return own
	} else if choices[0].Op == schedule.Barrier {
		return choices[0].leaf(own)
	}
	key := "avg_msg_size"
	if choices[0].inAll {
		key = "total_msg_size"
	}
	// MPICH reads a bound as an int.
	for _, r := range rows {
		if r.choice != nil && max(r.from, r.below) > math.MaxInt32 {
			r.change("MPICH has no bound above 2 GiB in all")
		}
		if r.from <= math.MaxInt32 {
			tests = append(tests, &node{atMost(key, r.below-1, r.below == 0 || r.below > math.MaxInt32), r.leaf(own)})
		}
	}
	return tests
}

// leaf returns a choice's algorithm, behind tests of what that takes for granted.
func (c *choice) leaf(own []*node) []*node {
	if c == nil || c.native == hierarchical {
		return own
	}
	op := c.Op.String()
	algorithm := &node{key: fmt.Sprintf("algorithm=MPIR_%s%s_intra_%s", strings.ToUpper(op[:1]), op[1:], c.mpichName())}
	setting := func(name string, value any) {
		algorithm.children = append(algorithm.children, &node{key: fmt.Sprint(name, "=", value)})
	}
	if c.native.radix {
		setting("k", c.radix)
	}
	switch c.native.id {
	case "recexch":
		setting("single_phase_recv", 0)
	case "tree":
		// MPICH 4.3 reads a name here, and 4.2 a number. Each takes the other's spelling for kary.
		setting("tree_type", mpichTree(c.native.algorithm))
		setting("chunk_size", c.segment)
		if c.Op == schedule.Bcast {
			setting("is_non_blocking", 1)
			setting("recv_pre_posted", 0)
		} else {
			setting("buffer_per_child", 1)
		}
	}
	tests := []*node{algorithm}
	only := func(holds, otherwise string) { tests = []*node{{holds, tests}, {otherwise, own}} }
	switch {
	case c.native.algorithm == "rabenseifner":
		tests = []*node{{"count<pow2", own}, {"count=any", tests}}
		only("is_op_built_in=yes", "is_op_built_in=no")
	case c.Op.Reduces() && c.native.id != "binomial" && c.native.id != "recursive_doubling":
		only("is_commutative=yes", "is_commutative=no")
	case c.native.powers && !c.native.radix:
		only("comm_size=pow2", "comm_size=any")
	case c.Op == schedule.Alltoall:
		only("is_sendbuf_inplace=no", "is_sendbuf_inplace=yes")
	}
	return tests
}
