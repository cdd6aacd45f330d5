package scenario

import (
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/scenario/bind"
	"github.com/simrun/simrun/internal/scenario/tree"
	"github.com/simrun/simrun/model"
)

// maxOverrideSpans bounds the ranges of nodes that overrides name, which are searched in turn.
const maxOverrideSpans = 4096

// run is a stretch of nodes that the same overrides name.
type run struct {
	model.Span
	spec *model.NodeSpec
}

// readOverrides decodes each entry over what its nodes were before it, so an entry
// that overlaps earlier ones gives several overrides. No two of them share a node.
func (r *reader) readOverrides(shape *bind.Shape, list *tree.Node) []model.Override {
	c, before := r.cluster, r.Len()
	sets := r.overriddenSets(shape, list)
	if r.Len() > before {
		return nil
	}
	runs := cutRuns(sets, c)
	whole, decoded := (*tree.Node)(nil).With("overrides", list), 0
	for i, n := range list.Elements() {
		path := "overrides." + strconv.Itoa(i)
		derived := map[*model.NodeSpec]*model.NodeSpec{}
		for at, old := range runs {
			if !sets[i].Contains(old.First) {
				continue
			}
			if derived[old.spec] == nil {
				decoded++
				if decoded > 4*maxOverrideSpans {
					r.refuse(whole, path, "the overrides overlap in more than %d ways; name each node in fewer of them", 4*maxOverrideSpans)
					return nil
				}
				o := model.Override{NodeSpec: *old.spec}
				r.Over(&o, shape, n, "cluster."+path)
				derived[old.spec] = &o.NodeSpec
				if r.Len() == before {
					r.checkNode(&o.NodeSpec, whole, path)
				}
			}
			runs[at].spec = derived[old.spec]
		}
	}
	return gather(runs, &c.Node)
}

// overriddenSets returns the nodes of each entry.
func (r *reader) overriddenSets(shape *bind.Shape, list *tree.Node) []model.Set {
	var sets []model.Set
	spans := 0
	for i, n := range list.Elements() {
		path := "cluster.overrides." + strconv.Itoa(i)
		var set model.Set
		nodes := n.Get("nodes")
		switch {
		case !r.IsMap(n, path):
		case nodes == nil:
			r.Add(n.Pos.Errorf(path, `the key "nodes" is missing; add it, as in nodes: "3,8-9"`))
		default:
			r.Fresh(&set, shape.Key("nodes").Shape, nodes, path+".nodes")
		}
		if last := lastOf(set); last >= r.cluster.Nodes {
			r.Add(nodes.Pos.Errorf(path+".nodes", "there is no node %d; the nodes are 0 to %d", last, r.cluster.Nodes-1))
		}
		spans += len(set)
		if spans > maxOverrideSpans {
			r.Add(nodes.Pos.Errorf(path+".nodes", "more than the limit of %d ranges of nodes; join some", maxOverrideSpans))
			break
		}
		sets = append(sets, set)
	}
	return sets
}

// lastOf returns the greatest member of a set, or -1.
func lastOf(set model.Set) int {
	last := -1
	for _, span := range set {
		last = max(last, span.Last)
	}
	return last
}

// cutRuns cuts the nodes wherever a set starts or ends.
func cutRuns(sets []model.Set, c *model.Cluster) []run {
	var cuts []int
	for _, span := range slices.Concat(sets...) {
		cuts = append(cuts, span.First, span.Last+1)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	var runs []run
	for i := 1; i < len(cuts); i++ {
		runs = append(runs, run{model.Span{First: cuts[i-1], Last: cuts[i] - 1}, &c.Node})
	}
	return runs
}

// gather makes one override of all the runs that share a description.
func gather(runs []run, base *model.NodeSpec) []model.Override {
	var overrides []model.Override
	index := map[*model.NodeSpec]int{}
	for _, r := range runs {
		if r.spec == base {
			continue
		}
		if _, seen := index[r.spec]; !seen {
			index[r.spec] = len(overrides)
			overrides = append(overrides, model.Override{NodeSpec: *r.spec})
		}
		o := &overrides[index[r.spec]]
		o.Nodes = append(o.Nodes, r.Span)
	}
	return overrides
}
