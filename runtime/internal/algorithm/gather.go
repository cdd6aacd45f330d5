package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

func gathers() []*schedule.Algorithm {
	return rootedBlockwise("the root receives from each in turn", "up", linearGather, treeGather, outRow)
}

func scatters() []*schedule.Algorithm {
	return append(rootedBlockwise("the root sends to each in turn", "down", linearScatter, treeScatter, inRow), &schedule.Algorithm{
		Name: "linear_nb", Summary: "the root sends to all at once", Round: scatterAtOnce, Messages: treeEdges, UnequalBlocks: true, AdjacentBlocks: true,
	})
}

func rootedBlockwise(
	linearSummary, direction string,
	linear func(*call, int, *round) bool,
	alongTree func(*call, subtree, int, *round) bool,
	rowOf func(*call) row,
) []*schedule.Algorithm {
	onTree := func(name, shape string, tree pattern.Tree, radix schedule.RadixUse) *schedule.Algorithm {
		return &schedule.Algorithm{
			Name: name, Summary: direction + " a " + shape, Radix: radix, Messages: treeEdges, AdjacentBlocks: true,
			Round: func(c *call, i int, r *round) bool { return alongTree(c, newSubtree(c, tree, rowOf(c)), i, r) },
			Scratch: func(c *call) int64 {
				if s := newSubtree(c, tree, rowOf(c)); !s.leaf() {
					return scratchNeeded(s.blocks)
				}
				return 0
			},
		}
	}
	return []*schedule.Algorithm{
		{Name: "linear", Summary: linearSummary, Round: linear, Messages: treeEdges, UnequalBlocks: true, AdjacentBlocks: true},
		onTree("binomial", "binomial tree", pattern.LowBinomial, schedule.NoRadix),
		onTree("knomial", "k-nomial tree", pattern.Knomial, schedule.PerRound),
		onTree("kary", "k-ary tree whose subtrees are runs of ranks", pattern.Contiguous, schedule.PerRound),
	}
}

func linearGather(c *call, i int, r *round) bool {
	switch {
	case c.Rank != c.Root && i == 0:
		r.Send(c.Root, c.In())
	case c.Rank != c.Root || i >= c.Size:
		return false
	case i == c.Root:
		move(r, c.OutBlock(i), c.In())
	default:
		r.Recv(i, c.OutBlock(i))
	}
	return true
}

func linearScatter(c *call, i int, r *round) bool {
	switch {
	case c.Rank != c.Root && i == 0:
		r.Recv(c.Root, c.Out())
	case c.Rank != c.Root || i >= c.Size:
		return false
	case i == c.Root:
		move(r, c.Out(), c.InBlock(i))
	default:
		r.Send(i, c.InBlock(i))
	}
	return true
}

func scatterAtOnce(c *call, i int, r *round) bool {
	if c.Rank != c.Root || i > 0 {
		return i == 0 && linearScatter(c, i, r)
	}
	for rank := range c.Size {
		linearScatter(c, rank, r)
	}
	return true
}

// subtree is a node of a gather or scatter, with the blocks that pass through it.
type subtree struct {
	pattern.Node
	v   int
	row row
	// blocks holds the node's own block, then those of its descendants.
	blocks region
}

func newSubtree(c *call, tree pattern.Tree, w row) subtree {
	s := subtree{v: relative(c), row: w}
	s.Node = tree(s.v, c.Size, c.Radix)
	s.blocks = w.rotated(c.Rank, s.End-s.v, s.v == 0)
	return s
}

func (s *subtree) leaf() bool { return s.Children == 0 && s.Parent >= 0 }

// child returns the rank of child j, and its subtree's part of the blocks.
func (s *subtree) child(c *call, j int) (rank int, blocks region) {
	v, end := s.Subtree(j)
	rank = absolute(c, v)
	return rank, s.blocks.Slice(s.row.run(c.Rank, v-s.v), s.row.run(rank, end-v))
}

// treeGather takes one tier of children at a time, the nearest first.
func treeGather(c *call, s subtree, i int, r *round) bool {
	if s.leaf() {
		s.blocks = c.In()
	} else if i == 0 {
		move(r, s.blocks.Slice(0, c.Bytes), c.In())
	}
	at := cursor(i)
	if t, ok := at.within(s.Tiers()); ok {
		for j, hi := s.Tier(t); j < hi; j++ {
			r.Recv(s.child(c, j))
		}
		return true
	}
	switch {
	case !at.here():
		return false
	case s.Parent >= 0:
		r.Send(absolute(c, s.Parent), s.blocks)
	case c.Root != 0:
		s.row.unrotate(c.Root, r)
	default:
		return i == 0
	}
	return true
}

// treeScatter serves one tier of children at a time, the farthest first.
func treeScatter(c *call, s subtree, i int, r *round) bool {
	if s.leaf() {
		s.blocks = c.Out()
	}
	at := cursor(i)
	if s.Parent >= 0 && at.here() {
		r.Recv(absolute(c, s.Parent), s.blocks)
		return true
	}
	if s.leaf() {
		return false
	}
	if at == 0 {
		if s.Parent < 0 && c.Root != 0 {
			s.row.rotate(c.Root, r)
		}
		move(r, c.Out(), s.blocks.Slice(0, c.Bytes))
	}
	if t := s.Tiers() - 1 - int(at); t >= 0 {
		for j, hi := s.Tier(t); j < hi; j++ {
			r.Send(s.child(c, j))
		}
		return true
	}
	return i == 0
}
