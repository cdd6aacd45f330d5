package tune

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// split is some small jobs that stand for a large one under a hierarchy.
type split struct {
	// nodes is all ranks of two nodes, and leaders those of the job that work between nodes.
	// What one has taken serves with every choice for the other's levels.
	nodes, leaders *sample
	// both is the ranks that are in the two.
	both *sample
	// follows says which ranks are no leaders.
	follows []bool
	// pipelines holds the estimates of pipelines by the identity of their first segment, which many names can share.
	pipelines map[uint64]estimate
}

// A job is split from so many nodes, and ranks unless its messages are long. Below, simulating it whole costs little more.
const leastSplitRanks, leastSplitNodes = 128, 4

// splitFor returns the split that serves a method, or nil if the job must be simulated whole:
// blocks grow with the ranks, faults and containers name them, and slices make all of them leaders.
func (e *estimator) splitFor(m coll.Method, plan *coll.Plan) *split {
	job, local := e.whole.job, localLevels(m)
	if local == 0 || e.op.Blockwise() || job.Size() < leastSplitRanks && !e.large() || job.Placement.Nodes < leastSplitNodes ||
		len(job.Faults) > 0 || len(job.Job.Containers) > 0 || plan.Slices() > 1 {
		return nil
	}
	key := fmt.Sprint(mapped(m.Levels[:local], func(l coll.Level) string { return l.Grouper }))
	if e.splits[key] == nil {
		e.splits[key] = e.newSplit(plan)
	}
	return e.splits[key]
}

// localLevels counts the levels of a method that lie within a node.
func localLevels(m coll.Method) int {
	return max(0, slices.IndexFunc(m.Levels, func(l coll.Level) bool {
		groupers, err := subgroup.ParseGroupers([]string{l.Grouper})
		return err != nil || groupers[0].Level > subgroup.Node
	}))
}

func (e *estimator) newSplit(plan *coll.Plan) *split {
	slots, root := e.whole.job.Placement.Slots, e.whole.root
	follows, leader := make([]bool, len(slots)), root
	for part := range plan.Parts {
		if part.Group.Level > subgroup.Node {
			continue
		}
		for _, rank := range part.Group.Members[1:] {
			follows[rank] = true
			if int(rank) == leader {
				leader = int(part.Group.Members[0])
			}
		}
	}
	other := fullestNode(slots, slots[root].Node)
	inNodes := func(rank int) bool { return slots[rank].Node == slots[root].Node || slots[rank].Node == other }
	return &split{
		nodes:   e.subset(root, inNodes),
		leaders: e.subset(leader, func(rank int) bool { return !follows[rank] }),
		both:    e.subset(leader, func(rank int) bool { return !follows[rank] && inNodes(rank) }),
		follows: follows, pipelines: map[uint64]estimate{},
	}
}

// loadedLeaders is how many leaders of a paceSample have followers to serve.
const loadedLeaders = 4

// paceSample returns the sample that sets the pace of a pipeline: all leaders, and the whole nodes of
// the root and of the busiest others. A node with only some of its followers keeps another pace.
func (e *estimator) paceSample(s *split, plan *coll.Plan) *sample {
	slots, root := e.whole.job.Placement.Slots, e.whole.root
	busiest := slices.DeleteFunc(busiestNodes(plan, slots), func(node int32) bool { return node == slots[root].Node })
	busiest = busiest[:min(len(busiest), loadedLeaders)]
	return e.subset(root, func(rank int) bool {
		return !s.follows[rank] || slots[rank].Node == slots[root].Node || slices.Contains(busiest, slots[rank].Node)
	})
}

// busiestNodes orders the nodes by the steps that their leaders take between nodes.
func busiestNodes(plan *coll.Plan, slots []scenario.Slot) []int32 {
	steps := map[int32]int{}
	var round schedule.Round
	for part := range plan.Parts {
		if part.Group.Level <= subgroup.Node {
			continue
		}
		call := part.Call
		for call.Rank = range call.Size {
			for i := 0; part.Algorithm.Round(&call, i, &round); i++ {
				steps[slots[part.Group.Members[call.Rank]].Node] += len(round.Steps)
				round.Reset()
			}
			round.Reset()
		}
	}
	nodes := slices.Sorted(maps.Keys(steps))
	sortBy(nodes, func(node int32) float64 { return -float64(steps[node]) })
	return nodes
}

// fullestNode returns the node with the most ranks, but for one.
func fullestNode(slots []scenario.Slot, except int32) (fullest int32) {
	counts, most := map[int32]int{}, 0
	for _, slot := range slots {
		counts[slot.Node]++
		if slot.Node != except && counts[slot.Node] > most {
			fullest, most = slot.Node, counts[slot.Node]
		}
	}
	return fullest
}

// subset returns a job of some of the ranks, which stay on their cores.
func (e *estimator) subset(root int, has func(rank int) bool) *sample {
	job, nodes := *e.whole.job, map[int32]bool{}
	job.Placement.Slots = nil
	s := newSample(&job, 0)
	for rank, slot := range e.whole.job.Placement.Slots {
		if rank == root {
			s.root = len(job.Placement.Slots)
		}
		if has(rank) {
			job.Placement.Slots = append(job.Placement.Slots, slot)
			nodes[slot.Node] = true
		}
	}
	job.Placement.Nodes = len(nodes)
	return s
}

// compose estimates a hierarchy from its parts. The first segment passes through the levels in
// turn. The others follow at the pace of the busiest leader, who serves all levels at once.
func (e *estimator) compose(s *split, m coll.Method, plan *coll.Plan, limit float64) (estimate, error) {
	local, segment := localLevels(m), e.segment(m)
	link := coll.Level{Grouper: subgroup.Network.String(), Shape: coll.Shape{Algorithm: "kary"}}
	found := estimate{composed: true, pipelined: segment < e.bytes}
	var failure error
	first := func(on *sample, limit float64, levels ...coll.Level) float64 {
		part, err := e.simulate(on, coll.Method{Shape: m.Shape, Levels: levels}, segment, limit)
		failure = cmp.Or(failure, err)
		found.identity = mix(found.identity, part.identity)
		return part.time
	}
	within := first(s.nodes, limit, append(slices.Clone(m.Levels[:local]), link)...)
	between := first(s.leaders, limit, m.Levels[local:]...)
	if failure != nil || max(within, between) == never {
		return estimate{time: never}, failure
	}
	between -= first(s.both, never, link)
	if e.objective == result.Avg && e.op == schedule.Reduce {
		// Only the leaders wait for the network.
		between *= float64(s.leaders.job.Size()) / float64(e.whole.job.Size())
	}
	found.time = max(within+between, 1)
	if !found.pipelined || failure != nil {
		return found, failure
	}
	key := mix(found.identity, uint64(segment))
	if known, ok := s.pipelines[key]; ok && known.answers(limit) {
		return known, nil
	}
	paceSample := e.paceSample(s, plan)
	all, err := e.extrapolate(paceSample, m, limit)
	switch {
	case err != nil:
		return all, err
	case all.time == never:
		found = estimate{time: never, limit: limit}
	default:
		found.time += max(all.time-first(paceSample, never, m.Levels...), 0)
		found.identity = mix(found.identity, all.identity)
		found.extrapolated = all.extrapolated
	}
	s.pipelines[key] = found
	return found, failure
}
