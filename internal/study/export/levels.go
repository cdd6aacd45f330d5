package export

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// twoLevels describes how a library runs an op within each node, and between one rank of each.
// It runs the flat algorithms there, on a communicator of the nodes.
type twoLevels struct {
	ops []schedule.Op
	// shared says that the level of the node runs on shared memory. If not, it sends messages
	// on a communicator of its own, which the library knows only by its size.
	shared bool
	// exclusive says that an op has two levels in all calls of a job, or in none.
	exclusive bool
	// even says that all nodes must have the same number of ranks.
	even bool
	// tree, if set, translates the ways through a node that the library has a tree of its own for.
	// It reports whether this is one.
	tree func(c *choice, w way, node *coll.Level) bool
}

// way is one direction through the level of the node.
type way struct {
	// op is Reduce on the way up, and Bcast on the way down.
	op schedule.Op
	// radix returns the way's radices in a shape, and put sets them.
	radix func(s coll.Shape) []int
	put   func(s *coll.Shape, radix []int)
}

func waysOf(op schedule.Op) []way {
	radix := func(s coll.Shape) []int { return s.Radix }
	if op == schedule.Bcast || op == schedule.Reduce {
		return []way{{op, radix, func(s *coll.Shape, k []int) { s.Radix = k }}}
	}
	both := func(s *coll.Shape, in, out []int) {
		s.Radix, s.RadixOut = in, out
		if slices.Equal(in, out) {
			s.RadixOut = nil
		}
	}
	return []way{
		{schedule.Reduce, radix, func(s *coll.Shape, k []int) { both(s, k, s.Out()) }},
		{schedule.Bcast, coll.Shape.Out, func(s *coll.Shape, k []int) { both(s, s.Radix, k) }},
	}
}

// putInNode is put for a method on two levels.
func (w way) putInNode(m *coll.Method, radix []int) { w.put(&m.Levels[0].Shape, radix) }

// hierarchical is the native of every choice on two levels.
var hierarchical = &native{algorithm: coll.Hierarchical}

// TwoLevels reports whether the library can run an op within and between nodes, and whether
// it sends messages within a node, as opposed to sharing memory.
func (t *Target) TwoLevels(op schedule.Op) (has, messages bool) {
	return slices.Contains(t.twoLevels.ops, op), !t.twoLevels.shared
}

// translateLevels finds the library's nearest choice for a hierarchical rule.
func (t *Target) translateLevels(c *choice) {
	node, network := t.nodeAndNetwork(c)
	if node == nil {
		return
	}
	c.native = hierarchical
	if node.Messages && t.twoLevels.shared {
		c.note("shares memory within a node, so its time may differ")
	} else if !node.Messages && !t.twoLevels.shared {
		c.note("sends messages within a node, so its time may differ")
	}
	c.levels = []coll.Level{t.translateNode(c, *node)}
	if network != nil {
		part := t.addPart(c, c.Op, c.Nodes, network.Shape, func(m *coll.Method, radix []int) {
			m.Levels[1].Radix, m.Levels[1].RadixOut = radix, nil
		})
		c.levels = append(c.levels, coll.Level{Grouper: subgroup.Network.String()})
		if part.native != nil {
			c.levels[1].Shape = part.method().Shape
		}
		if first := c.parts[0]; first.Op == part.Op && first.Ranks == part.Ranks && !first.sameAs(part) {
			c.drop("%s knows a level by its size, and both have %d ranks", t.name, part.Ranks)
		}
	}
	for _, s := range c.settings {
		if slices.ContainsFunc(c.settings, s.Contradicts) {
			c.change("%s is one value for both levels and ways", s.Name)
		}
	}
}

// nodeAndNetwork returns the two levels of a rule that stand for the library's. It drops a rule that has none.
func (t *Target) nodeAndNetwork(c *choice) (node, network *coll.Level) {
	var local, remote []*coll.Level
	for i, level := range c.Levels {
		groupers, err := subgroup.ParseGroupers([]string{level.Grouper})
		switch {
		case err != nil || level.Algorithm == "":
		case groupers[0].Level <= subgroup.Node:
			local = append(local, &c.Levels[i])
		default:
			remote = append(remote, &c.Levels[i])
		}
	}
	two := &t.twoLevels
	switch {
	case !slices.Contains(two.ops, c.Op):
		c.drop("%s takes no algorithm for each level of a %s; tune --for %[1]s searches what it can run", t.name, c.Op)
	case c.Segment > 0 && !c.Op.Blockwise():
		c.drop("%s does not pipeline its levels, which the rule needs to be fast", t.name)
	case len(local) == 0 || len(remote) == 0 && c.Nodes != 1:
		c.drop("%s needs an algorithm for the node and one for the network", t.name)
	case slices.ContainsFunc(local, func(l *coll.Level) bool { return cutsByRadices(c.Op, l.Shape) }):
		c.drop("%s has one leader on a node, and cannot cut the message into slices there", t.name)
	case !two.shared && (c.Nodes < 2 || c.Nodes == c.Ranks):
		c.drop("%s has levels only on several nodes with several ranks, which the rule must name", t.name)
	case two.even && c.Ranks%c.Nodes != 0:
		c.drop("%s has levels only on nodes with equal numbers of ranks", t.name)
	}
	if len(c.reasons) > 0 {
		return nil, nil
	}
	node = local[0]
	if c.Nodes != 1 {
		network = remote[len(remote)-1]
	}
	if len(local) > 1 || len(remote) > 1 || node.Grouper != subgroup.Node.String() {
		c.change("%s has only the levels node and network", t.name)
	}
	return node, network
}

// translateNode returns the level as the library will run it. It has no algorithm if that is the library's choice.
func (t *Target) translateNode(c *choice, node coll.Level) coll.Level {
	node.Grouper = subgroup.Node.String()
	node.Messages = !t.twoLevels.shared
	asked := node.Shape
	for _, w := range waysOf(c.Op) {
		if t.twoLevels.tree != nil && t.twoLevels.tree(c, w, &node) {
			continue
		}
		shape := coll.Shape{Algorithm: asked.Algorithm, Radix: w.radix(asked)}
		part := t.addPart(c, w.op, (c.Ranks+c.Nodes-1)/c.Nodes, shape, w.putInNode)
		if part.native == nil {
			continue
		}
		node.Algorithm = part.native.algorithm
		if part.native.radix {
			w.put(&node.Shape, []int{part.radix})
		} else {
			node.Radix, node.RadixOut = nil, nil
		}
	}
	if len(c.parts) > 0 && !slices.ContainsFunc(c.parts, func(part *choice) bool { return part.native != nil }) {
		node.Shape = coll.Shape{}
	}
	return node
}

var unsafePicks = &hazard{"on some sizes of node, Open MPI's own bcast aborts or hangs if the ranks' datatypes differ", SameTypes}

// addPart gives a choice on two levels the flat choice for one of the library's communicators.
func (t *Target) addPart(c *choice, op schedule.Op, ranks int, shape coll.Shape, put func(m *coll.Method, radix []int)) *choice {
	part := &choice{Rule: coll.Rule{Op: op, Ranks: ranks, From: c.From, Below: c.Below, Method: coll.Method{Shape: shape}}, whole: c}
	t.translateFlat(part, put)
	if c.Op == schedule.Bcast && shape.Algorithm == t.own && t.fears(unsafePicks) {
		part.drop("%s", unsafePicks)
	}
	for _, reason := range part.reasons {
		c.change("%s", reason)
	}
	if part.native == nil {
		c.change("the %s of that level is left to %s", op, t.name)
	}
	c.parts = append(c.parts, part)
	c.settings = append(c.settings, part.settings...)
	return part
}

// treeRadix returns the radix of a way through a library's own tree, and leaves only that in the level.
func (c *choice) treeRadix(w way, node *coll.Level) int {
	given, radix := w.radix(node.Shape), usualRadix
	if len(given) == 0 {
		c.change("the rule gives no radix for the node")
	} else {
		radix = max(given[0], 2)
	}
	if slices.ContainsFunc(given, func(k int) bool { return k != radix }) {
		c.change("the library has one radix for each way through a node")
	}
	w.put(&node.Shape, []int{radix})
	return radix
}
