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

// mpich describes MPICH's collectives above its devices.
func mpich() *Target {
	return &Target{name: "mpich", write: writeMPICH, natives: []native{
		{op: schedule.Barrier, algorithm: "dissemination", id: "k_dissemination", radix: true, nearly: fullLastRound},
		{op: schedule.Barrier, algorithm: "exchange", id: "recexch", radix: true, powers: true},
		{op: schedule.Bcast, algorithm: "kary", id: "tree", radix: true, segments: true},
		{op: schedule.Bcast, algorithm: "knomial", id: "tree", radix: true, segments: true},
		{op: schedule.Bcast, algorithm: "scatter_allgather", id: "scatter_recursive_doubling_allgather", powers: true},
		{op: schedule.Bcast, algorithm: "scatter_allgather_ring", id: "scatter_ring_allgather"},
		{op: schedule.Reduce, algorithm: "binomial", id: "binomial"},
		{op: schedule.Reduce, algorithm: "rabenseifner", id: "reduce_scatter_gather", nearly: foldsExtrasOtherwise},
		{op: schedule.Allreduce, algorithm: "recursive_doubling", id: "recursive_doubling"},
		{op: schedule.Allreduce, algorithm: "rabenseifner", id: "reduce_scatter_allgather", nearly: foldsExtrasOtherwise},
		{op: schedule.Allreduce, algorithm: "ring", id: "ring"},
		{op: schedule.Allreduce, algorithm: "kary", id: "tree", radix: true, segments: true},
		{op: schedule.Allreduce, algorithm: "knomial", id: "tree", radix: true, segments: true},
		{op: schedule.Allreduce, algorithm: "exchange", id: "recexch", radix: true, powers: true},
		{op: schedule.Allgather, algorithm: "bruck", id: "brucks"},
		{op: schedule.Allgather, algorithm: "ring", id: "ring"},
		{op: schedule.Allgather, algorithm: "recursive_doubling", id: "recursive_doubling", powers: true},
		{op: schedule.Alltoall, algorithm: "pairwise", id: "pairwise"},
		{op: schedule.Alltoall, algorithm: "bruck", id: "brucks"},
		{op: schedule.Gather, algorithm: "binomial", id: "binomial"},
		{op: schedule.Scatter, algorithm: "binomial", id: "binomial"},
	}}
}

func fullLastRound(c *choice) string {
	if power := c.power(); c.radix == 2 || c.Ranks > 0 && (power == c.Ranks || power == 1 || (c.radix-1)*power <= c.Ranks) {
		return ""
	}
	return "signals more ranks in the last round than it needs to, so its time may differ"
}

func writeMPICH(e *exporter) ([]File, error) {
	defer bypassDevice(e)
	if e.Base != "" {
		return writeMPICHTable(e)
	}
	if slices.ContainsFunc(e.kept(), func(c *choice) bool { return c.Ranks > 0 || c.From > 0 || c.Below > 0 }) {
		e.caveats = append(e.caveats, "without --base, each op's choice serves every size of message and communicator; give --base MPICH's libmpi.so to keep the rules' bounds")
	}
	for _, op := range schedule.Ops() {
		if choices := e.keptFor(op); len(choices) > 0 {
			setMPICH(e, keepFirst(choices, "without --base, MPICH has one choice for each op"))
		}
	}
	return nil, nil
}

// bypassDevice keeps MPICH's device from running an op before its rules are looked at.
// The other ops stay with the device, which knows about nodes.
func bypassDevice(e *exporter) {
	e.set("MPIR_CVAR_DEVICE_COLLECTIVES", "percoll")
	for _, op := range schedule.Ops() {
		if len(e.keptFor(op)) > 0 {
			e.set(mpichPrefix(op)+"DEVICE_COLLECTIVE", "0")
		}
	}
}

func mpichPrefix(op schedule.Op) string { return "MPIR_CVAR_" + strings.ToUpper(op.String()) + "_" }

func writeMPICHTable(e *exporter) ([]File, error) {
	table, err := readTable(e.Base)
	if err != nil {
		return nil, err
	}
	e.needRanks(schedule.Allgather)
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
	if slices.ContainsFunc(e.kept(), func(c *choice) bool { return c.native.algorithm == "knomial" }) {
		e.caveats = append(e.caveats, mpichTable+" is for MPICH 4.3; for 4.2, change tree_type=knomial_2 in it to tree_type=2, or its k-nomial trees become k-ary")
	}
	e.set("MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE", filepath.Join(e.Folder, mpichTable))
	var text bytes.Buffer
	err = json.Indent(&text, table.appendJSON(nil), "", "  ")
	return []File{{mpichTable, text.String() + "\n"}}, err
}

// mpichName returns the name of a choice's algorithm, which for a bcast says whether it is cut up.
func (c *choice) mpichName() string {
	if c.Op == schedule.Bcast && c.segment > 0 {
		return "pipelined_tree"
	}
	return c.native.id
}

// mpichTree returns the type of a choice's tree. MPICH's knomial_1 numbers its ranks in another order than simrun's knomial.
func (c *choice) mpichTree() string {
	if c.native.algorithm == "knomial" {
		return "knomial_2"
	}
	return "kary"
}

func setMPICH(e *exporter, c *choice) {
	prefix := mpichPrefix(c.Op)
	e.set(prefix+"INTRA_ALGORITHM", c.mpichName())
	switch c.native.id {
	case "tree":
		e.set(prefix+"TREE_TYPE", c.mpichTree())
		e.set(prefix+"TREE_KVAL", fmt.Sprint(c.radix))
		e.set(prefix+"TREE_PIPELINE_CHUNK_SIZE", fmt.Sprint(c.segment))
	case "k_dissemination":
		e.set(prefix+"DISSEM_KVAL", fmt.Sprint(c.radix))
	case "recexch":
		e.set(prefix+"RECEXCH_KVAL", fmt.Sprint(c.radix))
	}
}

// byRanks returns the tests of a communicator's size. MPICH takes the first that holds,
// and where no rule applies its own entry stays.
func byRanks(blocks []block, own []*node) (tests []*node) {
	next := 1
	for _, b := range blocks {
		if b.most == 0 {
			return bySize(b.choices, own)
		}
		if b.least > next {
			tests = append(tests, &node{fmt.Sprint("comm_size<=", b.least-1), own})
		}
		tests, next = append(tests, &node{fmt.Sprint("comm_size<=", b.most), bySize(b.choices, own)}), b.most+1
	}
	return append(tests, &node{"comm_size=any", own})
}

func bySize(choices []*choice, own []*node) (tests []*node) {
	if choices[0].Op == schedule.Barrier {
		return choices[0].leaf(own)
	}
	key := "avg_msg_size"
	if choices[0].Op == schedule.Allgather {
		key = "total_msg_size"
	}
	var next int64
	for _, c := range choices {
		from, below := c.From, c.Below
		if c.Op == schedule.Allgather {
			from, below = c.total(from), c.total(below)
		}
		if max(from, below) > math.MaxInt32 {
			c.change("MPICH has no bound above 2 GiB in all, so it serves sizes beyond its own")
		}
		if from > next {
			tests = append(tests, &node{fmt.Sprint(key, "<=", min(from-1, math.MaxInt32)), own})
		}
		// MPICH reads a bound as an int.
		if next = below; below == 0 || below > math.MaxInt32 {
			return append(tests, &node{key + "=any", c.leaf(own)})
		}
		tests = append(tests, &node{fmt.Sprint(key, "<=", below-1), c.leaf(own)})
	}
	return append(tests, &node{key + "=any", own})
}

// leaf returns a choice's algorithm, behind tests of what that takes for granted.
func (c *choice) leaf(own []*node) []*node {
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
		setting("tree_type", c.mpichTree())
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
