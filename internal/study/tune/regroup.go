package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
)

// mostStructures is the most that are all explored. Each level of a machine doubles their number.
const mostStructures = 9

// firstStructures returns those that the search begins with: all, if that is cheap or a filter thins them, and else the
// flat one and the plainest hierarchy, from which it goes on a level at a time.
func (s *search) firstStructures() []*structure {
	all := slices.DeleteFunc(slices.Clone(s.structures), s.tooCostly)
	if len(all) <= mostStructures && !s.large() || s.only != nil {
		return all
	}
	var first []*structure
	var plainest *structure
	for _, shape := range all {
		switch {
		case shape.flat || shape.starts != nil:
			first = append(first, shape)
		case plainest == nil || slices.Compare(shape.plainness(), plainest.plainness()) > 0:
			plainest = shape
		}
	}
	if plainest != nil {
		first = append(first, plainest)
	}
	return first
}

// plainness is greatest for one level of whole nodes under the network.
func (s *structure) plainness() []int {
	var shared int
	if s.tiers[0].local() {
		shared = s.tiers[0].size
	}
	return []int{shared, -len(s.tiers)}
}

func (t *tier) local() bool { return t.level <= subgroup.Node }

func (s *structure) find(grouper string) int {
	return slices.IndexFunc(s.tiers, func(t tier) bool { return t.grouper == grouper })
}

// adjoins reports whether one hierarchy is another with a level added, left out or replaced.
func (s *structure) adjoins(other *structure) bool {
	var common int
	for _, t := range s.tiers {
		if other.find(t.grouper) >= 0 {
			common++
		}
	}
	return !s.flat && !other.flat && common+1 >= max(len(s.tiers), len(other.tiers))
}

func (s *search) exploreHierarchies(starts []point) {
	s.within(0.5, func() {
		for _, start := range starts {
			s.within(0.5, func() { s.exploreHierarchy(start) })
		}
	})
}

func (s *search) exploreHierarchy(start point) {
	longPipeline := s.long() && start.segment > 0
	for i, t := range start.tiers {
		known := s.rivals[s.key(start.setting, i)]
		switch {
		case len(known) > 0 && longPipeline:
			start = s.bestShape(start, i, known)
		case len(known) > 0:
			start = s.bestShape(start, i, known[:1])
		case t.local() && !t.top && start.time != never:
			start = s.improveTier(start, i) // a guess in shared memory can be out by more than any factor allows
		}
	}
	// On a large job, what the levels have done elsewhere has to be enough.
	factor := worthStarting
	if longPipeline || s.large() && len(s.rivals[s.key(start.setting, len(start.tiers)-1)]) > 0 {
		factor = worthClimbing
	}
	if start.segment > 0 && start.time/factor > s.best.time {
		start = s.improveSegment(start)
	}
	if start.time/factor <= s.best.time {
		s.descend(start)
	}
}

// regroup goes from the best hierarchy to those that adjoin it, for as long as one of them gains.
// So its cost grows with the levels of a machine, and not with their combinations.
func (s *search) regroup(explored []*structure, defaults *coll.Plan) {
	worth := worthStarting
	if s.long() {
		worth = worthRetrying
	}
	for _, cut := range []bool{false, true} {
		seen := slices.Clone(explored)
		for before := 0; before < len(seen); {
			before = len(seen)
			from := s.bestCandidate(func(c *candidate) bool { return !c.flat && c.segment > 0 == cut })
			if from.time == never || from.time/worth > s.best.time {
				break
			}
			for _, shape := range s.structures {
				if !slices.Contains(seen, shape) && shape.adjoins(from.structure) && !s.tooCostly(shape) {
					seen = append(seen, shape)
					s.exploreFrom(from, shape, defaults)
				}
			}
		}
	}
}

// exploreFrom explores a structure, starting from what does well in another.
func (s *search) exploreFrom(from point, shape *structure, defaults *coll.Plan) {
	at := setting{structure: shape, segment: from.segment}
	for i := range shape.tiers {
		t := &shape.tiers[i]
		like := from.find(t.grouper)
		if like < 0 && t.local() && from.tiers[0].local() {
			like = 0
		}
		if like >= 0 && slices.Contains(t.options, from.tiers[like].option(from.shapes[like])) {
			at.shapes = append(at.shapes, from.shapes[like])
			at = at.shortened(i)
			if key := s.key(at, i); s.long() && key.segmented && s.rivals[key] == nil && t.top == from.tiers[like].top {
				s.rivals[key] = s.rivals[s.key(from.setting, like)]
			}
		} else {
			at.shapes = append(at.shapes, s.firstShape(t, defaults))
		}
	}
	start := s.evaluate(at)[0]
	if !s.long() {
		s.exploreHierarchy(start)
	} else if start.time/worthRetrying <= s.best.time {
		s.descend(start)
	}
}

// bestCandidate returns the one with the least estimate of those that pass a filter. Its time is never if none does.
func (s *search) bestCandidate(passes func(*candidate) bool) point {
	best := point{time: never}
	for _, c := range s.candidates {
		if passes(c) {
			best = better(best, point{c.setting, c.estimate})
		}
	}
	return best
}
