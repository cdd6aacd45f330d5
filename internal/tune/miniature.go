package tune

import (
	"cmp"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch"
)

// Work is counted in messages and fragments, of which a core simulates somewhat under a million a second.
const (
	// allowance is what the search of one case may take, unless it is forced.
	allowance = 9e6
	// A job of leastNodes or more whose defaults take more than costly is first searched in miniature.
	costly     = 100e3
	leastNodes = 8
	// The usual size of a fragment in shared memory, and how many of one message are simulated.
	fragment, mostFragments = 4 << 10, 96
)

// work estimates what a run of a plan takes.
func (b *bench) work(plan *coll.Plan, segment int64) float64 {
	work := plan.Messages()
	if segment = cmp.Or(b.step.Segment, segment); segment == 0 || segment > b.bytes {
		segment = max(b.bytes, 1)
	}
	for part := range plan.Parts {
		if part.Shared {
			work += float64(part.Call.Size) * float64(b.bytes/segment) * float64(min(part.Call.Bytes/fragment, mostFragments))
		}
	}
	return work
}

// miniature searches the case on fewer ranks, or returns nil if they cannot be placed.
func (s *search) miniature(a ask, ranks int, perNode []int) *search {
	small, at, step := *s.scenario, *s.site, *s.step
	small.Job.Ranks, small.Job.RanksPerNode, small.Job.Containers, small.Faults, step.Root = ranks, perNode, nil, nil, 0
	small.Workload, at.scenario, at.searchRepeats = []scenarios.Step{step}, &small, 1
	var err error
	if at.layout, err = launch.Layout(&small, at.launch); err != nil {
		return nil
	}
	b := newBench(&at, s.index, &step, s.bytes)
	plan := b.plan(&coll.Method{})
	if plan == nil {
		return nil
	}
	b.mostMessages, b.allowance = s.mostMessages, allowance/2
	m := newSearch(b)
	m.explore(a, plan)
	s.runs += b.runs
	return m
}

// exploreLarge is explore for a job on which few runs can be afforded. The levels within
// a node are searched on two nodes, and the network with one rank on each. It reports
// false if the job is not one of those.
func (s *search) exploreLarge(a ask, defaults *coll.Plan) bool {
	perNode := s.layout.Size() / s.nodes
	if s.scenario.Backend == scenarios.Real || s.scenario.Job.MapBy == scenarios.ByNode || s.launch.Force || s.target != nil || s.op.Blockwise() ||
		s.nodes < leastNodes || perNode < 2 || defaults.Algorithm() != coll.Hierarchical || s.work(defaults, 0) < costly {
		return false
	}
	var within, across *search
	together(a, func(a ask) { within = s.miniature(a, 2*perNode, s.scenario.Job.RanksPerNode) },
		func(a ask) { across = s.miniature(a, s.nodes, []int{1}) })
	if within == nil || across == nil {
		return false
	}
	if at, ok := s.settingOf(defaults); ok {
		s.measure(a, at)
	}
	var joined []setting
	for _, segmented := range []bool{false, true} {
		lower, ok := within.bestOf(segmented, true)
		upper, found := across.bestOf(segmented, false)
		if !ok || !found {
			continue
		}
		// The miniature's top may be at a level that the whole job has no use for.
		lower.Levels = append(lower.Levels[:len(lower.Levels)-1:len(lower.Levels)-1], coll.Level{Grouper: subgroup.Network.String(), Shape: upper.Shape})
		for _, segment := range []int64{lower.Segment, upper.Segment} {
			lower.Segment = segment
			if at, ok := s.settingFor(lower); ok {
				joined = append(joined, at)
			}
		}
	}
	starts := s.measure(a, joined...)
	// Flat runs are the cheaper, and get half of what is left.
	whole := s.allowance
	s.allowance = (s.spent + whole) / 2
	if flat := s.structures[0]; flat.flat {
		for _, segment := range s.firstSegments() {
			s.descend(a, point{setting{flat, []coll.Shape{s.firstShape(&flat.tiers[0], defaults)}, segment}, never})
		}
	}
	s.allowance = whole
	for _, start := range leading(starts, worthLadder, s.best.time, 1) {
		start = s.improveSegment(a, start)
		for key, shapes := range within.rivals {
			if !key.top {
				s.rivals[key] = shapes
			}
		}
		s.descend(a, start)
	}
	return true
}

// bestOf returns the fastest method that is in segments or not, and has levels below the top or not.
func (s *search) bestOf(segmented, layered bool) (coll.Method, bool) {
	for _, e := range s.ranked() {
		m := e.method
		if m.Segment > 0 != segmented || len(m.Levels) > 1 != layered {
			continue
		}
		if len(m.Levels) == 1 {
			m.Shape = m.Levels[0].Shape
		}
		return m, true
	}
	return coll.Method{}, false
}
