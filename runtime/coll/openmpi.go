package coll

import (
	_ "embed"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/simrun/simrun/runtime/internal/algorithm"
	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
)

// OpenMPI stands for the algorithm that Open MPI's component coll/tuned picks for a call when it has no rules.
const OpenMPI = "ompi-4.1"

//go:embed openmpi.txt
var openMPIText string

// decision is a choice of Open MPI's, from so many ranks and bytes.
type decision struct {
	ranks     int
	bytes     int64
	algorithm string
}

var openMPITable = sync.OnceValue(func() map[string][]decision {
	table := map[string][]decision{}
	for line := range strings.Lines(openMPIText) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		ranks, err := strconv.Atoi(words[1])
		var bytes int64
		for i := 2; i < len(words) && err == nil; i += 2 {
			table[words[0]] = append(table[words[0]], decision{ranks, bytes, words[i]})
			if i+1 < len(words) {
				bytes, err = param.ParseSize(words[i+1])
			}
		}
		if err != nil {
			panic(err)
		}
	}
	return table
})

// openMPIPicks returns the name of Open MPI's algorithm. The scans, which have no table, are linear.
func openMPIPicks(op schedule.Op, ranks int, bytes int64) string {
	if op == schedule.ReduceScatter {
		bytes *= int64(ranks)
	}
	for _, d := range slices.Backward(openMPITable()[op.String()]) {
		if d.ranks <= max(ranks, 2) && d.bytes <= bytes {
			return d.algorithm
		}
	}
	return "linear"
}

// openMPIChoice returns what runs for Open MPI's pick, and whether it sends the same messages.
func (p *Plan) openMPIChoice(op schedule.Op, picked string) (c choice, exact bool) {
	name, exact := picked, true
	switch picked {
	case "segmented_ring": // Open MPI gives it no segment
		name = "ring"
	case "binomial":
		if op == schedule.Reduce {
			return choice{algorithm: openMPIReduce}, true
		}
	case "linear_sync":
		name, exact = "linear", op == schedule.Alltoall
	case "two_proc":
		name = "ring"
		if op == schedule.Alltoall {
			name = "pairwise"
		}
	case "butterfly": // which pairs the ranks beyond a power of two in another way
		name = "exchange"
		exact = bits.OnesCount(uint(p.group.size)) == 1
		c.radix = binary
	case "nonoverlapping":
		if op == schedule.Allreduce {
			// A reduce and a bcast by their own tables. The first has binomial at nearly all these sizes.
			c, _ = p.openMPIChoice(schedule.Bcast, openMPIPicks(schedule.Bcast, p.group.size, p.request.Bytes))
			c.algorithm = algorithm.Nonoverlapping(c.algorithm)
			return c, openMPIPicks(schedule.Reduce, p.group.size, p.request.Bytes) == "binomial"
		}
		name, exact = "recursive_halving", false
	case "knomial":
		c.radix = openMPIRadix
	case "chain":
		c.radix = oneChain
	case "bruck":
		c.radix = binary
	}
	c.algorithm = p.group.settings.catalog.find(op, name)
	c.radixOut = c.radix
	return c, exact
}

var openMPIReduce, openMPILinearReduce = algorithm.OpenMPIReduce(), algorithm.OpenMPILinearReduce()

var openMPIRadix, oneChain = schedule.Radices{4}, schedule.Radices{1}

func (p *Plan) planOpenMPI() error {
	r := &p.request
	picked := openMPIPicks(r.Op, p.group.size, r.Bytes)
	c, exact := p.openMPIChoice(r.Op, picked)
	// Each rank of a call with unequal blocks has its own size, so they could disagree.
	if r.Unequal || r.unsuited(c.algorithm) != "" {
		name := p.auto()
		if name == "" {
			return refuse("algorithm", "no %s algorithm can serve this call", r.Op)
		}
		p.substitution = fmt.Sprintf("%s has no table for a %s like this one, so %s ran", OpenMPI, r.Op, name)
		return p.planFlat(p.group.settings.catalog.find(r.Op, name))
	}
	if !exact {
		p.substitution = fmt.Sprintf("%s picks %s for the %s, which simrun lacks, so %s ran", OpenMPI, picked, p, c.algorithm.Name)
	}
	if len(r.Radix) > 0 {
		return p.planFlat(c.algorithm)
	}
	// Its fallbacks are a part of Open MPI's choice, and so need no note.
	for i, segment := range [...]int64{0, p.segments - 1} {
		_, bytes := p.cut(segment)
		p.flat[i] = flatChoice{c, p.flatCall(0, bytes)}
		p.applyFallbacks(&p.flat[i].choice, &p.flat[i].call)
	}
	return nil
}

// openMPILevel returns the reduce and the bcast that han runs within a node, by Open MPI's picks for its size.
func (p *Plan) openMPILevel(ranks int) (plan levelPlan) {
	for direction, op := range [...]schedule.Op{up: schedule.Reduce, down: schedule.Bcast} {
		if p.request.Op == op || roundTrip(p.request.Op) {
			plan[direction], _ = p.openMPIChoice(op, openMPIPicks(op, ranks, p.segment))
		}
	}
	return plan
}

// OpenMPIBarrier names the barrier that Open MPI picks on so many ranks.
func OpenMPIBarrier(ranks int) string { return openMPIPicks(schedule.Barrier, ranks, 0) }
