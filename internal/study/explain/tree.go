package explain

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Level is what a collective runs at one level of its hierarchy.
type Level struct {
	// Name is "all" for a flat algorithm.
	Name   string `json:"level"`
	Groups int    `json:"groups"`
	// Smallest and Largest are the sizes of the groups. The rest describes the first of the largest.
	Smallest int    `json:"smallest"`
	Largest  int    `json:"largest"`
	Steps    []Step `json:"steps"`
	// In and Out are the trees that its messages went up and came down, if they made any.
	In  *Tree `json:"fan_in,omitempty"`
	Out *Tree `json:"fan_out,omitempty"`
	// Peers is the most ranks that one member sent to.
	Peers int `json:"peers"`

	group    *subgroup.Group
	radixOut []int // of a step that fans in and then out
	// release is the bcast that follows another step, if there is one.
	release *coll.Part
}

// Step is an algorithm that a group runs.
type Step struct {
	Op        string `json:"op"`
	Algorithm string `json:"algorithm"`
	Radix     []int  `json:"radix,omitempty"`
	// Shared says that it ran on flags and buffers in shared memory, not on messages.
	Shared bool `json:"shared_memory"`
}

// Tree is a rank and those beneath it.
type Tree struct {
	Rank     int32   `json:"rank"`
	Children []*Tree `json:"children,omitempty"`
}

// maxDepth keeps the nesting of a chain within what readers of JSON accept.
const maxDepth = 200

// Widths returns how many ranks there are at each depth.
func (t *Tree) Widths() (widths []int) {
	for tier := []*Tree{t}; len(tier) > 0; {
		widths = append(widths, len(tier))
		var next []*Tree
		for _, node := range tier {
			next = append(next, node.Children...)
		}
		tier = next
	}
	return widths
}

func levelsOf(r *backend.RecordedRow) (levels []Level) {
	plan := r.Work.Plan()
	if plan == nil {
		return nil
	}
	var last *subgroup.Group
	for part := range plan.Parts {
		name, size := "all", part.Call.Size
		if part.Group != nil {
			name = part.Group.Level.String()
		}
		if len(levels) == 0 || levels[len(levels)-1].Name != name {
			levels = append(levels, Level{Name: name, Smallest: size})
		}
		l := &levels[len(levels)-1]
		if size > l.Largest {
			l.Largest = size
			l.group = part.Group
			l.Steps = nil
			l.release = nil
		}
		if part.Group == l.group {
			step := stepOf(part)
			l.Steps = append(l.Steps, step)
			if step.Radix != nil {
				l.radixOut = slices.Clone(part.Call.RadixOut)
			}
			if len(l.Steps) > 1 && part.Algorithm.Op == schedule.Bcast {
				l.release = new(*part)
			}
		}
		if part.Group != last || last == nil {
			l.Groups, l.Smallest, last = l.Groups+part.Slices, min(l.Smallest, size), part.Group
		}
	}
	for i := range levels {
		levels[i].observe(r.Pairs, plan.Request().Op)
	}
	return levels
}

func stepOf(part *coll.Part) Step {
	a := part.Algorithm
	s := Step{Op: part.Op.String(), Algorithm: a.Name, Shared: part.Shared}
	if a.Radix != schedule.NoRadix {
		s.Radix = slices.Clone(part.Call.Radix)
	}
	return s
}

type edge struct{ child, parent int32 }

// observe finds the level's trees in the messages that were sent.
func (l *Level) observe(pairs [][2]int32, op schedule.Op) {
	member := func(rank int32) bool {
		if l.group == nil {
			return true
		}
		_, found := slices.BinarySearch(l.group.Members, rank)
		return found
	}
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p [2]int32) bool { return !member(p[0]) || !member(p[1]) })
	slices.SortFunc(pairs, func(a, b [2]int32) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
	pairs = slices.Compact(pairs)
	var up, down []edge
	peers := 0
	for i, p := range pairs {
		peers++
		if i > 0 && p[0] != pairs[i-1][0] {
			peers = 1
		}
		l.Peers = max(l.Peers, peers)
		// Without a root, trees hang from the lowest rank.
		if op == schedule.Reduce || op == schedule.Gather || !op.Rooted() && p[0] > p[1] {
			up = append(up, edge{p[0], p[1]})
		} else {
			down = append(down, edge{p[1], p[0]})
		}
	}
	l.In, l.Out = newTree(up, l.Largest), newTree(down, l.Largest)
	if l.In == nil && up != nil || l.Out == nil && down != nil || op == schedule.Alltoall && len(l.Steps) == 1 {
		l.In, l.Out = nil, nil
	}
	if l.In == nil && l.Out == nil && l.release != nil {
		l.Out = newTree(sendsOf(l.release), l.Largest)
	}
}

// sendsOf asks a group's algorithm for its messages, which the record cannot tell from those of an exchange before it.
func sendsOf(part *coll.Part) (edges []edge) {
	members, call := part.Group.Members, part.Call
	var round schedule.Round
	for rank := range members {
		call.Rank = rank
		// More than a tree's worth makes no tree, and a ring would have very many.
		for i := 0; len(edges) < len(members) && part.Algorithm.Round(&call, i, &round); i++ {
			for _, step := range round.Steps {
				if step.Kind == schedule.SendStep || step.Kind == schedule.SyncSendStep {
					edges = append(edges, edge{members[step.Peer], members[rank]})
				}
			}
			round.Reset()
		}
		round.Reset()
	}
	return edges
}

// newTree returns nil unless the edges make one tree of that size.
func newTree(edges []edge, size int) *Tree {
	if len(edges) != size-1 || size < 2 {
		return nil
	}
	nodes := make(map[int32]*Tree, size)
	for _, e := range edges {
		if nodes[e.child] != nil {
			return nil
		}
		nodes[e.child] = &Tree{Rank: e.child}
	}
	var root *Tree
	for _, e := range edges {
		if nodes[e.parent] == nil {
			root = &Tree{Rank: e.parent}
			nodes[e.parent] = root
		}
		nodes[e.parent].Children = append(nodes[e.parent].Children, nodes[e.child])
	}
	if root == nil {
		return nil
	}
	widths, reached := root.Widths(), 0
	for _, width := range widths {
		reached += width
	}
	if reached != size || len(widths) > maxDepth {
		return nil
	}
	return root
}
