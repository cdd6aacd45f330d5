package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// mpich describes MPICH's collectives above its devices.
func mpich() *Target {
	levels := twoLevels{ops: []schedule.Op{schedule.Barrier, schedule.Bcast, schedule.Reduce, schedule.Allreduce}, shared: true, exclusive: true, tree: releaseGather}
	perBlock := []schedule.Op{schedule.Alltoall, schedule.Gather, schedule.Scatter}
	return &Target{name: "mpich", write: writeMPICH, perBlock: perBlock, twoLevels: levels, natives: []native{
		{op: schedule.Barrier, algorithm: "dissemination", id: "k_dissemination", radix: true, nearly: fullLastRound},
		{op: schedule.Barrier, algorithm: "exchange", id: "recexch", radix: true, powers: true},
		{op: schedule.Bcast, algorithm: "kary", id: "tree", radix: true, segments: true},
		{op: schedule.Bcast, algorithm: "knomial", id: "tree", radix: true, segments: true},
		{op: schedule.Bcast, algorithm: "scatter_allgather", id: "scatter_recursive_doubling_allgather", powers: true},
		{op: schedule.Bcast, algorithm: "scatter_allgather_ring", id: "scatter_ring_allgather"},
		{op: schedule.Reduce, algorithm: "binomial", id: "binomial"},
		{op: schedule.Reduce, algorithm: "rabenseifner", id: "reduce_scatter_gather", fewest: powerOfTwo, nearly: foldsExtrasOtherwise},
		{op: schedule.Allreduce, algorithm: "recursive_doubling", id: "recursive_doubling"},
		{op: schedule.Allreduce, algorithm: "rabenseifner", id: "reduce_scatter_allgather", fewest: powerOfTwo, nearly: foldsExtrasOtherwise},
		{op: schedule.Allreduce, algorithm: "ring", id: "ring"},
		{op: schedule.Allreduce, algorithm: "kary", id: "tree", radix: true, segments: true},
		{op: schedule.Allreduce, algorithm: "knomial", id: "tree", radix: true, segments: true},
		{op: schedule.Allreduce, algorithm: "exchange", id: "recexch", radix: true, powers: true},
		{op: schedule.Allgather, algorithm: "bruck", id: "brucks"},
		{op: schedule.Allgather, algorithm: "ring", id: "ring"},
		{op: schedule.Allgather, algorithm: "recursive_doubling", id: "recursive_doubling", powers: true},
		{op: schedule.Alltoall, algorithm: "linear", id: "scattered"},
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

// releaseGather translates a way through a node to MPICH's trees in shared memory. A barrier takes the bcast's both ways.
func releaseGather(c *choice, w way, node *coll.Level) bool {
	if node.Algorithm != "kary" && node.Algorithm != "knomial" {
		c.change("mpich has only k-ary and k-nomial trees within a node")
		node.Algorithm = "kary"
	}
	prefix := mpichPrefix(w.op)
	if c.Op == schedule.Barrier {
		prefix = mpichPrefix(schedule.Bcast)
		if c.Nodes != 1 {
			c.note("releases each node twice, so its time may differ")
		}
	}
	suffixes := []string{""}
	if prefix == mpichPrefix(schedule.Reduce) {
		suffixes = append(suffixes, "_LARGE")
	}
	radix := c.treeRadix(w, node)
	for _, suffix := range suffixes {
		c.settings = append(c.settings, Setting{
			Name: prefix + "INTRANODE_TREE_TYPE" + suffix, Value: mpichTree(node.Algorithm), variable: true,
			part: coll.Method{Shape: coll.Shape{Algorithm: node.Algorithm}},
			put:  func(m *coll.Method, part coll.Method) { m.Levels[0].Algorithm = part.Algorithm },
		}, radixSetting(prefix+"INTRANODE_TREE_KVAL"+suffix, radix, w.putInNode))
	}
	return true
}

func writeMPICH(e *exporter) ([]File, error) {
	defer routeThroughDevice(e)
	if e.Base != "" {
		return writeMPICHTable(e)
	}
	dropBounded(e)
	if slices.ContainsFunc(e.kept(), func(c *choice) bool { return c.Ranks+c.FromRanks+c.BelowRanks > 0 }) {
		e.caveats = append(e.caveats, "without --base, each op's choice serves every size of communicator; give --base MPICH's libmpi.so to keep the rules' bounds")
	}
	const why = "without --base, MPICH has one choice for each op"
	for _, op := range schedule.Ops() {
		var flat []*choice
		for _, c := range e.keptFor(op) {
			if c.native != hierarchical {
				flat = append(flat, c)
			}
			flat = append(flat, slices.DeleteFunc(slices.Clone(c.parts), func(part *choice) bool { return part.native == nil })...)
		}
		if len(flat) == 0 {
			continue
		}
		setMPICH(e, keepFirst(flat, why))
		for _, part := range flat {
			if part.whole != nil && slices.Contains(part.reasons, why) {
				part.whole.levels[1].Shape = part.method().Shape
				part.whole.widened = part.widened
				part.whole.change(why)
			}
		}
	}
	return nil, nil
}

// dropBounded leaves to MPICH the algorithms that are meant for some sizes only. Its variables would run them
// at all sizes, where they can take three times as long as its own choice.
func dropBounded(e *exporter) {
	const why = "without --base, MPICH would run it at all sizes; give --base its libmpi.so"
	for _, c := range e.kept() {
		switch {
		case c.From == 0 && c.Below == 0:
		case c.native != hierarchical:
			c.drop(why)
		case len(c.parts) > 0:
			c.parts, c.levels[1].Shape = nil, coll.Shape{}
			c.change("the level of the network is left to mpich: %s", why)
		}
	}
}

// routeThroughDevice keeps MPICH's device from running an op before its flat rules are looked at,
// and has it run an op on two levels by its first composition. The other ops stay as they were.
func routeThroughDevice(e *exporter) {
	e.set("MPIR_CVAR_DEVICE_COLLECTIVES", "percoll")
	for _, op := range schedule.Ops() {
		choices := e.keptFor(op)
		if len(choices) == 0 {
			continue
		}
		if choices[0].native != hierarchical {
			e.set(mpichPrefix(op)+"DEVICE_COLLECTIVE", "0")
			continue
		}
		e.set(mpichPrefix(op)+"COMPOSITION", "1")
		e.set("MPIR_CVAR_ENABLE_INTRANODE_TOPOLOGY_AWARE_TREES", "0")
		e.set("MPIR_CVAR_POSIX_NUM_COLLS_THRESHOLD", "0")
		for _, w := range waysOf(op) {
			step := w.op
			if op == schedule.Barrier && step == schedule.Reduce {
				step = op
			}
			e.set(mpichPrefix(step)+"POSIX_INTRA_ALGORITHM", "release_gather")
		}
		if op != schedule.Barrier {
			e.caveats = append(e.caveats, fmt.Sprintf("MPICH runs every %s on two levels, also beyond the sizes of the rules", op))
		}
	}
}

func mpichPrefix(op schedule.Op) string { return "MPIR_CVAR_" + strings.ToUpper(op.String()) + "_" }

// mpichName returns the name of a choice's algorithm, which for a bcast says whether it is cut up.
func (c *choice) mpichName() string {
	if c.Op == schedule.Bcast && c.segment > 0 {
		return "pipelined_tree"
	}
	return c.native.id
}

// mpichTree returns the type of a tree. MPICH's knomial_1 numbers its ranks in another order than simrun's knomial.
func mpichTree(algorithm string) string {
	if algorithm == "knomial" {
		return "knomial_2"
	}
	return "kary"
}

func setMPICH(e *exporter, c *choice) {
	prefix := mpichPrefix(c.Op)
	e.set(prefix+"INTRA_ALGORITHM", c.mpichName())
	switch c.native.id {
	case "tree":
		e.set(prefix+"TREE_TYPE", mpichTree(c.native.algorithm))
		e.set(prefix+"TREE_KVAL", fmt.Sprint(c.radix))
		e.set(prefix+"TREE_PIPELINE_CHUNK_SIZE", fmt.Sprint(c.segment))
	case "k_dissemination":
		e.set(prefix+"DISSEM_KVAL", fmt.Sprint(c.radix))
	case "recexch":
		e.set(prefix+"RECEXCH_KVAL", fmt.Sprint(c.radix))
	}
}
