package algorithm

import (
	"github.com/simrun/simrun/runtime/internal/pattern"
	"github.com/simrun/simrun/runtime/schedule"
)

func bcasts() []*schedule.Algorithm {
	return []*schedule.Algorithm{
		{
			Name: "linear", Summary: "the root sends to everyone",
			Round:  func(c *call, i int, r *round) bool { return i == 0 && linearBcast(c, c.Root, r) },
			Phases: onePhase, Messages: treeEdges, Nonblocking: true,
		},
		treeBcast("chain", "down several chains of consecutive ranks", pattern.Chains, schedule.Chains),
		treeBcast("pipeline", "down one chain", pattern.Line, schedule.NoRadix),
		treeBcast("binary_tree", "down a binary tree", pattern.Dealt, schedule.NoRadix),
		{
			Name: "split_binary_tree", Summary: "one half down each side of a binary tree, then neighbours swap",
			Round: splitBinaryBcast, Messages: twiceTreeEdges,
			Fallback: func(c *call) (name, why string) {
				if elements(c) < 2 {
					return "pipeline", "fewer than two elements cannot be split"
				}
				return "", ""
			},
		},
		treeBcast("binomial", "down a binomial tree, the nearest child first", pattern.HighBinomial, schedule.NoRadix),
		treeBcast("knomial", "down a k-nomial tree, the farthest children first", pattern.Knomial, schedule.PerRound),
		treeBcast("kary", "down a k-ary heap", pattern.Heap, schedule.PerRound),
		{
			Name: "scatter_allgather", Summary: "a binomial scatter, then a recursive-doubling allgather",
			Round: scatterThen(roundedUpPieces, pattern.LowBinomial, doublePieces), Fallback: fewerElementsThanRanks("linear"),
			Messages: func(c *call) int64 { return treeEdges(c) + bruckMessages(c) },
		},
		{
			Name: "scatter_allgather_ring", Summary: "a binomial scatter, then a ring allgather",
			Round: scatterThen(roundedUpPieces, pattern.LowBinomial, circulatePieces), Fallback: fewerElementsThanRanks("linear"),
			Messages: func(c *call) int64 { return treeEdges(c) + allPairs(c) },
		},
		{
			Name: "scatter_allgather_kary", Summary: "a k-ary scatter, then an allgather at doubling distances",
			Round: scatterThen(evenPieces, pattern.Contiguous, spreadPieces), Fallback: fewerElementsThanRanks("kary"),
			Radix: schedule.PerRound, Messages: func(c *call) int64 { return treeEdges(c) + bruckMessages(c) },
		},
	}
}

func treeBcast(name, summary string, tree pattern.Tree, radix schedule.RadixUse) *schedule.Algorithm {
	return &schedule.Algorithm{
		Name: name, Summary: summary, Radix: radix, Phases: onePhase, Messages: treeEdges, Nonblocking: true,
		Round: func(c *call, i int, r *round) bool {
			if i > 1 {
				return false
			}
			node := tree(relative(c), c.Size, c.Radix)
			return fanOut(c, &node, c.Root, c.Out(), i, r)
		},
	}
}

// linearBcast adds the only round, and reports whether there is one.
func linearBcast(c *call, root int, r *round) bool {
	if c.Rank != root {
		r.Recv(root, c.Out())
		return true
	}
	for rank := range c.Size {
		if rank != root {
			r.Send(rank, c.Out())
		}
	}
	return c.Size > 1
}

// splitBinaryBcast gives odd nodes the first half, and even nodes the second.
func splitBinaryBcast(c *call, i int, r *round) bool {
	cut := (elements(c) + 1) / 2 * c.Elem
	halves := [2]region{c.Out().Slice(cut, c.Bytes-cut), c.Out().Slice(0, cut)}
	v, at := relative(c), cursor(i)
	node := pattern.Dealt(v, c.Size, nil)
	if v > 0 && at.here() {
		r.Recv(absolute(c, node.Parent), halves[v%2])
		return true
	}
	if j, ok := at.within(node.Children); ok {
		child := node.Child(j)
		r.Send(absolute(c, child), halves[child%2])
		return true
	}
	switch last := c.Size - 1; {
	case !at.here(), v == 0 && last%2 == 0:
		return false
	case v == 0:
		r.Send(absolute(c, last), halves[0])
	case v%2 == 0:
		swap(r, absolute(c, v-1), halves[0], halves[1])
	case v == last:
		r.Recv(c.Root, halves[0])
	default:
		swap(r, absolute(c, v+1), halves[1], halves[0])
	}
	return true
}

// allgatherOfPieces runs round i for node v, which starts with piece v.
type allgatherOfPieces func(c *call, p pieces, v, i int, r *round) bool

func scatterThen(cut func(*call) pieces, tree pattern.Tree, allgather allgatherOfPieces) func(*call, int, *round) bool {
	return func(c *call, i int, r *round) bool {
		p, v, at := cut(c), relative(c), cursor(i)
		node := tree(v, c.Size, c.Radix)
		if mine := p.span(v, node.End); v > 0 && mine.Len > 0 && at.here() {
			r.Recv(absolute(c, node.Parent), mine)
			return true
		}
		for t := node.Tiers() - 1; t >= 0; t-- {
			lo, hi := node.Tier(t)
			if p.span(node.Child(lo), node.End).Len > 0 && at.here() {
				for j := lo; j < hi; j++ {
					child, end := node.Subtree(j)
					sendAny(r, absolute(c, child), p.span(child, end))
				}
				return true
			}
		}
		return allgather(c, p, v, int(at), r)
	}
}

// sendAny and recvAny leave out empty messages.
func sendAny(r *round, to int, data region) {
	if data.Len > 0 {
		r.Send(to, data)
	}
}

func recvAny(r *round, from int, into region) {
	if into.Len > 0 {
		r.Recv(from, into)
	}
}

func circulatePieces(c *call, p pieces, v, i int, r *round) bool {
	if i >= c.Size-1 {
		return false
	}
	out, in := pattern.Wrap(v-i, c.Size), pattern.Wrap(v-i-1, c.Size)
	r.Recv(ahead(c, -1), p.of(in))
	r.Send(ahead(c, 1), p.of(out))
	return true
}

// doublePieces joins blocks of nodes pairwise. Where the upper block is cut short,
// the lower nodes that had a partner pass its pieces on to those that had none.
func doublePieces(c *call, p pieces, v, i int, r *round) bool {
	at := cursor(i)
	for width := 1; width < c.Size; width *= 2 {
		mine := v &^ (width - 1)
		other := mine ^ width
		theirs := p.span(other, other+width)
		if v^width < c.Size && at.here() {
			swap(r, absolute(c, v^width), p.span(mine, mine+width), theirs)
			return true
		}
		served := c.Size - other
		for half := width / 2; served > 0 && 2*half > served; half /= 2 {
			place := v & (2*half - 1)
			if low, high := place&^half, place|half; low >= served || high < served || !at.here() {
				continue
			}
			if place < half {
				r.Send(absolute(c, v+half), theirs)
			} else {
				r.Recv(absolute(c, v-half), theirs)
			}
			return true
		}
	}
	return false
}

// spreadPieces is Bruck's allgather in place, for any number of nodes. A run of
// pieces that wraps round goes as two messages, and the root is sent nothing.
func spreadPieces(c *call, p pieces, v, i int, r *round) bool {
	distance, k := pattern.Stride(c.Size, pattern.Binary(), i)
	if k < 2 {
		return false
	}
	n := min(distance, c.Size-distance)
	if from := pattern.Wrap(v+distance, c.Size); v != 0 {
		recvAny(r, absolute(c, from), p.span(from, from+n))
		recvAny(r, absolute(c, from), p.span(0, max(0, from+n-c.Size)))
	}
	if to := pattern.Wrap(v-distance, c.Size); to != 0 {
		sendAny(r, absolute(c, to), p.span(v, v+n))
		sendAny(r, absolute(c, to), p.span(0, max(0, v+n-c.Size)))
	}
	return true
}
