package coll

import (
	"errors"
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/internal/algorithm"
	"github.com/simrun/simrun/runtime/schedule"
)

// The two names that stand for no single algorithm.
const (
	// Auto leaves the choice to a table; see [Group.AutoRules].
	Auto = "auto"
	// Hierarchical runs one algorithm at each level of the hierarchy.
	Hierarchical = "hierarchical"
)

// catalog lists the algorithms of each op.
type catalog [schedule.Exscan + 1][]*schedule.Algorithm

func newCatalog(own []*schedule.Algorithm) (c catalog, err error) {
	for _, a := range slices.Concat(algorithm.All(), own) {
		switch {
		case a == nil || a.Name == "" || a.Round == nil || int(a.Op) >= len(c):
			return c, errors.New("an algorithm needs an Op, a Name and a Round")
		case a.Fans && a.Radix != schedule.PerRound:
			return c, fmt.Errorf("%s algorithm %s has Fans, and so needs Radix: schedule.PerRound", a.Op, a.Name)
		case a.WithRadix != nil && (a.Radix != schedule.NoRadix || a.WithRadix.Op != a.Op || a.WithRadix.Radix != schedule.PerRound):
			return c, fmt.Errorf("%s algorithm %s has WithRadix, which must have the same Op and alone take radices", a.Op, a.Name)
		case a.Name == Auto || a.Name == Hierarchical || a.Name == InSwitch || c.find(a.Op, a.Name) != nil:
			return c, fmt.Errorf("%s already has an algorithm named %s", a.Op, a.Name)
		}
		c[a.Op] = append(c[a.Op], a)
	}
	return c, nil
}

func (c *catalog) find(op schedule.Op, name string) *schedule.Algorithm {
	for _, a := range c[op] {
		if a.Name == name {
			return a
		}
	}
	return nil
}

func (c *catalog) names(ops ...schedule.Op) []string {
	var names []string
	for _, op := range ops {
		for _, a := range c[op] {
			names = append(names, a.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Algorithms returns the flat algorithms of an op.
func (s *Settings) Algorithms(op schedule.Op) []*schedule.Algorithm { return s.catalog[op] }

// LevelAlgorithms returns the names that may serve at some level of a hierarchical op.
func (s *Settings) LevelAlgorithms(op schedule.Op) []string {
	return slices.DeleteFunc(s.catalog.names(schedule.Ops()...), func(name string) bool { return s.LevelAlgorithm(op, name) == nil })
}

// LevelAlgorithm returns the first algorithm that a level of op runs under a name, or nil.
func (s *Settings) LevelAlgorithm(op schedule.Op, name string) *schedule.Algorithm {
	if name == InSwitch {
		return inSwitch[op]
	}
	c := &s.catalog
	if ways, ok := treeWays[op]; ok && c.find(ways[up], name) != nil && c.find(ways[down], name) != nil {
		return c.find(ways[up], name)
	}
	return c.find(op, name)
}

// treeWays has the ops that go up and down a level's tree, for those that need both.
var treeWays = map[schedule.Op][2]schedule.Op{
	schedule.Barrier:       {schedule.Reduce, schedule.Bcast},
	schedule.Allreduce:     {schedule.Reduce, schedule.Bcast},
	schedule.Allgather:     {schedule.Gather, schedule.Bcast},
	schedule.Alltoall:      {schedule.Gather, schedule.Scatter},
	schedule.ReduceScatter: {schedule.Reduce, schedule.Scatter},
}

// HasHierarchy reports whether [Hierarchical] serves an op.
func HasHierarchy(op schedule.Op) bool { return op <= schedule.ReduceScatter }

// choice is an algorithm with its radices.
type choice struct {
	algorithm       *schedule.Algorithm
	radix, radixOut schedule.Radices
}

// radices returns what the parameters of a level give an algorithm that takes part in op.
func (l *levelSettings) radices(a *schedule.Algorithm, op schedule.Op) (in, out schedule.Radices) {
	in, out = l.reduction, l.read
	if op == schedule.Barrier {
		in, out = l.fanIn, l.fanOut
	}
	switch {
	case a.Radix == schedule.NoRadix:
		return nil, nil
	case a.Radix == schedule.Chains:
		in = fourChains
	case a.Fans && (a.Op == schedule.Bcast || a.Op == schedule.Scatter):
		in = out
	case a.Fans:
		return in, out
	case a.Name == rabenseifner && len(l.rabenseifner) > 0:
		in = l.rabenseifner
	case a.Op == schedule.Alltoall || a.Name == rabenseifner:
		in = binary
	case a.Op == schedule.Scatter || a.Name == scatterAllgather:
		in = l.scatter
	case a.Op == schedule.Bcast && roundTrip(op):
		in = out
	case a.Op == schedule.Reduce:
		return in, out
	default:
		in = l.knomial
	}
	return in, in
}

func roundTrip(op schedule.Op) bool { return op == schedule.Barrier || op == schedule.Allreduce }

const scatterAllgather, rabenseifner = "scatter_allgather_kary", "rabenseifner"

// Open MPI's defaults, where no parameter applies.
var fourChains, binary = schedule.Radices{4}, schedule.Radices{2}
