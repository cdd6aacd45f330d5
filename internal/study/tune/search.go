package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/subgroup"
)

// How many times slower than its best rival a choice may be and still get the next stage.
const (
	worthStarting = 2.0  // a structure, before any level of its own has been searched
	worthLadder   = 1.75 // an algorithm, at a guessed radix
	worthClimbing = 1.25 // an algorithm, at its best single radix
	worthRetrying = 1.1  // an algorithm, once other levels have changed
	mostRivals    = 3
	mostPasses    = 3
	mostFamilies  = 4
)

// search finds the best setting of a case. It explores by estimates alone, and then settles
// by runs. Levels are nearly separable, so it improves one at a time, and what it learns
// of a level serves every hierarchy that has it.
type search struct {
	*bench

	structures []*structure
	// rivals are each tier's best algorithms with their radices, from the fastest.
	rivals map[tierKey][]coll.Shape
	best   point
	// interrupted, if set, returns an error once the tune is over.
	interrupted func() error
	// thorough has it try radices that lie close together.
	thorough bool

	// usual is the identity of the defaults.
	usual      uint64
	byIdentity map[uint64]*candidate
	byText     map[string]*candidate
	// unestimated are the settings that there was no time to estimate.
	unestimated map[string]bool
	// twins has the first candidate of a family with each estimate.
	twins map[twinKey]*candidate
	// candidates are all that have an estimate, and belief what the runs so far say of them.
	candidates []*candidate
	belief     belief
	// idle counts the runs since the last that gained.
	idle int
}

type tierKey struct {
	level                subgroup.Level
	size                 int
	flat, top, segmented bool
}

// key tells a pipeline from a whole message. Pieces of blocks count only if they go without a rendezvous.
func (s *search) key(at setting, i int) tierKey {
	t := &at.tiers[i]
	return tierKey{t.level, t.size, at.flat, t.top, at.segment > 0 && (!s.op.Blockwise() || at.segment <= eagerPiece)}
}

func newSearch(b *bench) *search {
	return &search{
		bench: b, structures: b.structures(), rivals: map[tierKey][]coll.Shape{}, best: point{time: never},
		byText: map[string]*candidate{}, unestimated: map[string]bool{},
		byIdentity: map[uint64]*candidate{}, twins: map[twinKey]*candidate{},
	}
}

// explore searches the flat algorithms and the hierarchies, both whole and in segments:
// the best pipeline is nothing like the best way to send a message whole.
func (s *search) explore(defaults *coll.Plan) {
	s.usual, s.thorough = s.sketch(defaults, 0).Identity(), s.layout.Size() <= mostThorough
	if at, ok := s.settingOf(defaults); ok {
		s.measure(at)
	}
	var flat, layered []setting
	for _, shape := range s.structures {
		for _, segment := range s.firstSegments() {
			at := setting{structure: shape, segment: segment}
			for i := range shape.tiers {
				at.shapes = append(at.shapes, s.firstShape(&shape.tiers[i], defaults))
			}
			if shape.flat {
				flat = append(flat, at)
			} else {
				layered = append(layered, at)
			}
		}
	}
	// Hierarchies that use shared memory usually win, and so let hopeless starts be dropped.
	s.within(0.5, func() {
		starts := s.measure(layered...)
		sortBy(starts, timeOf)
		for _, start := range starts {
			s.within(0.4, func() { s.exploreHierarchy(start) })
		}
	})
	for _, start := range flat {
		s.within(0.6, func() { s.descend(point{start, never}) })
	}
	share := 0.2 // on a large job a second look costs much, and seldom gains
	if s.thorough {
		share = 0.5
	}
	s.thorough = true
	s.within(share, func() {
		s.lookAgain(worthClimbing, func(at setting) int64 { return at.segment })
		s.lookAgain(worthLadder, func(at setting) int64 { return min(at.segment, 1) })
	})
}

// mostThorough is the most ranks whose estimates are cheap enough to be thorough from the start.
const mostThorough = 512

// within gives a part of the search a share of the estimates that are left.
func (s *search) within(share float64, part func()) {
	whole := s.mostWalked
	s.mostWalked = s.walked + share*(whole-s.walked)
	part()
	s.mostWalked = whole
}

func (s *search) exploreHierarchy(start point) {
	for i, t := range start.tiers {
		if known := s.rivals[s.key(start.setting, i)]; len(known) > 0 {
			start = s.bestShape(start, i, known[:1])
		} else if t.level <= subgroup.Node && !t.top && start.time != never {
			start = s.improveTier(start, i) // a guess in shared memory can be out by more than any factor allows
		}
	}
	if start.segment > 0 && start.time/worthStarting > s.best.time {
		start = s.improveSegment(start)
	}
	if start.time/worthStarting <= s.best.time {
		s.descend(start)
	}
}

// family is the settings that group the ranks alike, and cut the message alike.
type family struct {
	*structure

	cut int64
}

// lookAgain surveys the best few families within a factor of the best once more, now that the
// other tiers are settled. Levels are only nearly separable, and least so in a pipeline.
func (s *search) lookAgain(factor float64, cut func(setting) int64) {
	seen := map[family]bool{}
	for len(seen) < mostFamilies && s.walked < s.mostWalked {
		next := point{time: never}
		for _, c := range s.candidates {
			if !seen[family{c.structure, cut(c.setting)}] {
				next = better(next, point{c.setting, c.estimate})
			}
		}
		if next.time == never || next.time/factor > s.best.time {
			return
		}
		for i := range next.tiers {
			if key := s.key(next.setting, i); key.top || len(seen) == 0 {
				delete(s.rivals, key)
			}
		}
		seen[family{next.structure, cut(next.setting)}] = true
		s.descend(next)
	}
}

// descend improves each tier in turn, from the top, and then the segment, until none gains.
func (s *search) descend(p point) {
	for pass := range mostPasses {
		before := p.time
		for i := range slices.Backward(p.tiers) {
			p = s.improveTier(p, i)
		}
		if p.time/worthStarting > s.best.time {
			return
		}
		settled := p.time
		p = s.improveSegment(p)
		if p.time == before || p.time == settled && len(p.tiers) == 1 || pass > 0 && p.time/worthRetrying > s.best.time || p.time/worthLadder > s.best.time {
			return
		}
	}
}
