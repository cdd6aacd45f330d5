package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

// fanOut passes data from the root of a tree down to every rank.
func fanOut(c *call, node *pattern.Node, root int, data region, i int, r *round) bool {
	if node.Parent >= 0 {
		if i == 0 {
			r.Recv(pattern.Wrap(node.Parent+root, c.Size), data)
			return true
		}
		i--
	}
	if i > 0 || node.Children == 0 {
		return false
	}
	for j := range node.Children {
		r.Send(pattern.Wrap(node.FanOutChild(j)+root, c.Size), data)
	}
	return true
}

// signalUp is the fan-in of a barrier. It reports whether it holds the round.
func signalUp(node *pattern.Node, at *cursor, r *round) bool {
	if node.Children > 0 && at.here() {
		for j := range node.Children {
			r.Recv(node.Child(j), region{})
		}
		return true
	}
	if node.Parent >= 0 && at.here() {
		r.Send(node.Parent, region{})
		return true
	}
	return false
}

// fanIn is one rank's part in a reduction up a tree.
//
// Small data comes from all children at once. Large data comes from one child while
// the one before is folded in, so three buffers serve any radix.
type fanIn struct {
	pattern.Node
	root int
	// own is the rank's contribution, and sum is where its subtree's builds up.
	own, sum region
	// descending says that the children stand for lower ranks, the nearest first.
	descending bool
	// inTurn says that it takes them one at a time.
	inTurn bool
}

// newFanIn sums in Out if the rank has one, else at the start of Scratch.
func newFanIn(c *call, node pattern.Node, root int, hasOut bool) fanIn {
	large := c.Bytes > schedule.MaxPhaseBytes
	if hasOut {
		return fanIn{Node: node, root: root, own: input(c), sum: c.Out(), inTurn: large}
	}
	return fanIn{Node: node, root: root, own: c.In(), sum: c.Scratch(0), inTurn: large}
}

// opening returns how many children the first round takes. Two that are equally deep
// are due together, and Open MPI keeps two receives posted.
func (f *fanIn) opening() int {
	if !f.inTurn || f.Children == 0 {
		return f.Children
	}
	_, equals := f.Tier(0)
	return min(equals, 2)
}

// landing returns where a child's data arrives: the first child's in sum, if that is free.
func (f *fanIn) landing(c *call, child int) region {
	buffers := 3
	if f.own != f.sum {
		if child == 0 {
			return f.sum
		}
		child, buffers = child-1, 2
	}
	if f.inTurn {
		child %= buffers
	}
	if f.sum.Space == schedule.Scratch {
		child++
	}
	return c.Scratch(child)
}

func (f *fanIn) scratch(c *call) int64 {
	children := f.Children
	if f.inTurn {
		children = min(children, 3)
	}
	if children == 0 {
		return 0
	}
	if last := f.landing(c, children-1); last.Space == schedule.Scratch {
		return last.Off + last.Len
	}
	return 0
}

// round reports whether the fan-in holds the round. The root's last folds are left
// in the round that follows, for the caller to add to.
func (f *fanIn) round(c *call, at *cursor, r *round) bool {
	opening, rounds := f.opening(), 0
	if f.Children > 0 {
		rounds = 1 + f.Children - opening
	}
	i, receiving := at.within(rounds)
	switch {
	case i == 0:
		f.receive(c, 0, opening, r)
	case i == 1:
		f.receive(c, opening, min(opening+1, f.Children), r)
		f.fold(c, 0, opening, r)
	case i <= rounds:
		next := opening + i - 1
		f.receive(c, next, min(next+1, f.Children), r)
		f.fold(c, next-1, next, r)
	}
	if receiving || f.Parent < 0 || !at.here() {
		return receiving
	}
	result := f.sum
	if f.Children == 0 {
		result = f.own
	}
	r.Send(pattern.Wrap(f.Parent+f.root, c.Size), result)
	return true
}

func (f *fanIn) receive(c *call, lo, hi int, r *round) {
	for j := lo; j < hi; j++ {
		r.Recv(pattern.Wrap(f.Child(j)+f.root, c.Size), f.landing(c, j))
	}
}

func (f *fanIn) fold(c *call, lo, hi int, r *round) {
	for j := lo; j < hi; j++ {
		left, right := f.sum, f.landing(c, j)
		if j == 0 {
			left = f.own
		}
		if f.descending {
			left, right = right, left
		}
		combine(r, f.sum, left, right)
	}
}
