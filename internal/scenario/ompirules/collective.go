// Package ompirules reads and writes the rules file of Open MPI's component coll/tuned.
package ompirules

import (
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
)

// Collective is the number that the file has for one. The numbers of collectives and
// algorithms are the same in Open MPI 4.1 and 5.0.
type Collective int

// collectives has each one's name and its algorithms, which count from 1. An algorithm
// has simrun's name if simrun has one of its shape.
var collectives = [...]struct {
	name       string
	algorithms []string
}{
	{"allgather", []string{"basic_linear", "bruck", "recursive_doubling", "ring", "neighbor", "two_proc", "sparbit"}},
	{"allgatherv", []string{"default", "bruck", "ring", "neighbor", "two_proc", "sparbit"}},
	{"allreduce", []string{"linear", "nonoverlapping", "recursive_doubling", "ring", "segmented_ring", "rabenseifner"}},
	{"alltoall", []string{"linear", "pairwise", "bruck", "linear_sync", "two_proc"}},
	{"alltoallv", []string{"linear", "pairwise"}},
	{name: "alltoallw"},
	{"barrier", []string{"linear", "double_ring", "recursive_doubling", "bruck", "two_proc", "tree"}},
	{"bcast", []string{"linear", "chain", "pipeline", "split_binary_tree", "binary_tree", "binomial", "knomial", "scatter_allgather", "scatter_allgather_ring"}},
	{"exscan", []string{"linear", "recursive_doubling"}},
	{"gather", []string{"linear", "binomial", "linear_sync"}},
	{name: "gatherv"},
	{"reduce", []string{"linear", "chain", "pipeline", "binary_tree", "binomial", "in_order_binary", "rabenseifner"}},
	{"reduce_scatter", []string{"nonoverlapping", "recursive_halving", "ring", "butterfly"}},
	{"reduce_scatter_block", []string{"linear", "recursive_doubling", "recursive_halving", "butterfly"}},
	{"scan", []string{"linear", "recursive_doubling"}},
	{"scatter", []string{"linear", "binomial", "linear_nb"}},
	{name: "scatterv"},
}

// Of returns the collective that is an op.
func Of(op schedule.Op) Collective {
	var c Collective
	for c.String() != op.String() {
		c++
	}
	return c
}

func (c Collective) String() string { return collectives[c].name }

// Op returns simrun's op for the collective, if it has one.
func (c Collective) Op() (schedule.Op, bool) {
	ops := schedule.Ops()
	if i := slices.IndexFunc(ops, func(op schedule.Op) bool { return op.String() == c.String() }); i >= 0 {
		return ops[i], true
	}
	return 0, false
}

// Algorithms returns the names of the collective's algorithms.
func (c Collective) Algorithms() []string { return collectives[c].algorithms }

// Simulated reports whether simrun has an algorithm of the same name and shape.
func (c Collective) Simulated(algorithm string) bool {
	_, known := c.Op()
	return known && !slices.Contains([]string{
		"basic_linear", "two_proc", "sparbit", "nonoverlapping", "segmented_ring", "linear_sync", "butterfly",
	}, algorithm)
}

// Segments reports whether simrun's segments are those of an algorithm.
func (c Collective) Segments(algorithm string) bool {
	return (c == Of(schedule.Bcast) || c == Of(schedule.Reduce)) &&
		slices.Contains([]string{"chain", "pipeline", "binary_tree", "binomial", "knomial", "in_order_binary"}, algorithm)
}

// Open MPI's limit on the chains of the algorithm chain, and the radix of knomial unless a variable sets it.
const (
	MostChains   = 32
	KnomialRadix = 4
)
