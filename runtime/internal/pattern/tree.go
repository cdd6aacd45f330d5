// Package pattern is the arithmetic of who talks to whom: parents, children and
// partners. It knows nothing of buffers or transports, and allocates nothing.
//
// A list of radices gives one for each round or depth, and its last serves the rest.
package pattern

import "math/bits"

// Tree returns node v of a tree of n nodes. The root is node 0, unless said otherwise.
type Tree func(v, n int, radices []int) Node

// Node is one node's view of a tree.
type Node struct {
	// Parent is negative at the root.
	Parent int
	// Children is their number.
	Children int
	// End is one past the last descendant, in trees whose subtrees are runs of
	// consecutive nodes: [Knomial] and [Contiguous].
	End int

	// Child i is first + i*step + min(i, longer), unless digits is set. Then the
	// children come in tiers of radix-1, counted from first, and step grows by the
	// radix from tier to tier.
	first, step, longer int
	digits              []int
	largestLast         bool
}

var radixTwo = []int{2}

// Binary returns the list of radices that is 2 throughout. It must not be changed.
func Binary() []int { return radixTwo }

// radixAt caps the radix at what n nodes can use, which keeps products in range.
func radixAt(radices []int, i, n int) int { return min(radices[min(i, len(radices)-1)], max(n, 2)) }

// Child returns child i, in the order in which a fan-in takes them.
func (n *Node) Child(i int) int {
	if n.digits == nil {
		return n.first + i*n.step + min(i, n.longer)
	}
	lo, _, step := n.tierOf(i)
	return n.first + (i-lo+1)*step
}

// FanOutChild returns child i in the order of a fan-out, which starts with the largest subtree.
func (n *Node) FanOutChild(i int) int {
	if !n.largestLast {
		return n.Child(i)
	}
	i = n.Children - 1 - i
	if n.digits == nil {
		return n.Child(i)
	}
	_, hi, step := n.tierOf(i)
	return n.first + (hi-i)*step
}

// Tiers counts the runs of children whose subtrees are about equally deep.
func (n *Node) Tiers() int {
	tiers := 0
	for hi := 0; hi < n.Children; tiers++ {
		_, hi, _ = n.tierOf(hi)
	}
	return tiers
}

// Tier returns the indices, from lo up to hi, of the children in tier t.
func (n *Node) Tier(t int) (lo, hi int) {
	for ; t >= 0; t-- {
		lo, hi, _ = n.tierOf(hi)
	}
	return lo, hi
}

func (n *Node) tierOf(child int) (lo, hi, step int) {
	if n.digits == nil {
		return 0, n.Children, n.step
	}
	if len(n.digits) == 1 && n.digits[0] == 2 {
		return child, child + 1, n.step << child
	}
	step = n.step
	for t := 0; ; t++ {
		k := radixAt(n.digits, t, n.Children+2)
		hi = lo + k - 1
		if child < hi {
			return lo, min(hi, n.Children), step
		}
		lo, step = hi, step*k
	}
}

// Subtree returns child i and the [Node.End] of its subtree.
func (n *Node) Subtree(i int) (child, end int) {
	if i+1 == n.Children {
		return n.Child(i), n.End
	}
	return n.Child(i), n.Child(i + 1)
}

// Flat makes every other node a child of the root.
func Flat(v, n int, _ []int) Node {
	if v > 0 {
		return Node{}
	}
	return Node{Parent: -1, Children: n - 1, first: 1, step: 1}
}

// Heap fills a tree depth by depth, with one radix for each depth from the root. So the
// last child has the smallest subtree, and a fan-in starts with it.
//
//	n=6, k=2: 0→1,2  1→3,4  2→5
func Heap(v, n int, radices []int) Node {
	var first int
	parent, k := -1, radixAt(radices, 0, n)
	if len(radices) == 1 {
		first = v*k + 1
		if v > 0 {
			parent = quotient(v-1, k)
		}
	} else {
		start, width := 0, 1
		for depth := 1; v >= start+width; depth++ {
			parent = start + quotient(v-start-width, k)
			start += width
			width *= k
			k = radixAt(radices, depth, n)
		}
		first = start + width + (v-start)*k
	}
	children := max(0, min(k, n-first))
	return Node{Parent: parent, Children: children, first: first + children - 1, step: -1, largestLast: true}
}

// Knomial finds a parent by zeroing the lowest digit that is not zero. The first
// radix is that of the lowest digit.
//
//	n=8, k=3: 0→1,2,3,6  3→4,5  6→7
func Knomial(v, n int, radices []int) Node {
	node := Node{Parent: -1, first: v, step: 1, digits: radices, largestLast: true}
	span := 1
	for t := 0; span < n; t++ {
		k := radixAt(radices, t, n)
		if rest := remainder(v, span*k); rest != 0 {
			node.Parent = v - rest
			break
		}
		if v+span*k <= n {
			node.Children += k - 1
		} else {
			node.Children += quotient(n-1-v, span)
		}
		span *= k
	}
	node.End = min(n, v+span)
	return node
}

// LowBinomial is [Knomial] of radix 2.
func LowBinomial(v, n int, _ []int) Node { return Knomial(v, n, radixTwo) }

// HighBinomial finds a parent by clearing the highest bit.
//
//	n=7: 0→1,2,4  1→3,5  2→6
func HighBinomial(v, n int, _ []int) Node {
	width := bits.Len(uint(v))
	node := Node{Parent: -1, first: v, step: 1 << width, digits: radixTwo}
	node.Children = max(0, bits.Len(uint(n-1-v))-width)
	if v > 0 {
		node.Parent = v - node.step/2
	}
	return node
}

// Dealt is the binary tree whose nodes at depth d have the children v+2^d and v+2·2^d.
//
//	n=7: 0→1,2  1→3,5  2→4,6
func Dealt(v, n int, _ []int) Node {
	depth := bits.Len(uint(v+1)) - 1
	width := 1 << depth
	node := Node{Parent: -1, Children: min(2, (n-1-v)>>depth), first: v + width, step: width}
	if v > 0 {
		above := width / 2
		node.Parent = above - 1 + (v+1)&(above-1)
	}
	return node
}

// Chains hangs radices[0] runs of consecutive nodes from the root, longer ones first.
//
//	n=7, 4 chains: 0→1,3,5,6  1→2  3→4
func Chains(v, n int, radices []int) Node {
	root := fork(0, n, radices[0])
	if v == 0 {
		return root
	}
	head, end := root.Subtree(root.runOf(v))
	node := Node{Parent: v - 1, Children: min(1, end-v-1), first: v + 1}
	if v == head {
		node.Parent = 0
	}
	return node
}

// Line is a single chain.
func Line(v, n int, _ []int) Node { return Node{Parent: v - 1, Children: min(1, n-v-1), first: v + 1} }

// Contiguous splits a node's descendants into k runs, longer ones first. The first
// node of each run is a child.
//
//	n=10, k=4: 0→1,4,6,8  1→2,3  4→5  6→7  8→9
func Contiguous(v, n int, radices []int) Node {
	parent, at, end := -1, 0, n
	for depth := 0; ; depth++ {
		node := fork(at, end, radixAt(radices, depth, n))
		if at == v {
			node.Parent = parent
			return node
		}
		parent = at
		at, end = node.Subtree(node.runOf(v))
	}
}

// fork splits the nodes after v and before end into at most k runs.
func fork(v, end, k int) Node {
	below := end - v - 1
	node := Node{Parent: -1, Children: min(k, below), End: end, first: v + 1}
	if below > 0 {
		node.step = quotient(below, node.Children)
		node.longer = below - node.step*node.Children
	}
	return node
}

// runOf returns the index of the run of a fork that holds v.
func (n *Node) runOf(v int) int {
	v -= n.first
	if v < n.longer*(n.step+1) {
		return quotient(v, n.step+1)
	}
	return quotient(v-n.longer, n.step)
}

// InOrder is the binary tree whose root is the last node, and in which each subtree
// is a run that ends at its own root. The child with the higher run comes first.
//
//	n=7: 6→5,2  5→4,3  2→1,0
func InOrder(v, n int, _ []int) Node {
	parent, lo, top := -1, 0, n-1
	for {
		lowTop := lo + (top-lo+1)/2 - 1
		if v == top {
			return Node{Parent: parent, Children: min(2, top-lo), first: top - 1, step: lowTop - (top - 1)}
		}
		parent = top
		if v <= lowTop {
			top = lowTop
		} else {
			lo, top = lowTop+1, top-1
		}
	}
}

// quotient and remainder spare powers of two the division.
func quotient(a, b int) int {
	if b&(b-1) == 0 {
		return a >> bits.TrailingZeros(uint(b))
	}
	return a / b
}

func remainder(a, b int) int {
	if b&(b-1) == 0 {
		return a & (b - 1)
	}
	return a % b
}
