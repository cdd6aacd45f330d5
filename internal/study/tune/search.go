package tune

import (
	"context"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// How many times slower than its best rival a choice may be and still be explored further.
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

	estimator  *estimator
	structures []*structure
	// rivals are each tier's best algorithms with their radices, from the fastest.
	rivals map[tierKey][]coll.Shape
	best   point
	// among, if set, passes the methods to which the search keeps for now.
	among func(coll.Method) bool
	// thorough has it try radices that lie close together.
	thorough bool

	// usual is the candidate that the defaults are, if there is one.
	usual *candidate
	// textbook are the flat algorithms, at their usual radices, that have an estimate.
	textbook   []*candidate
	byIdentity map[uint64]*candidate
	byText     map[string]*candidate
	// unestimated are the settings that there was no time to estimate.
	unestimated map[string]bool
	// twins has the first candidate of a family with each estimate.
	twins map[twinKey]*candidate
	// candidates are all that have an estimate, and errorModel what the runs so far say of them.
	candidates []*candidate
	errorModel errorModel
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
	segmented := at.segment > 0 && (!s.op.Blockwise() || at.segment <= eagerPiece)
	if s.large() && t.local() {
		segmented = false // shared memory cuts a whole message up too
	}
	return tierKey{t.level, t.size, at.flat, t.top, segmented}
}

func newSearch(ctx context.Context, b *bench) *search {
	return &search{
		bench: b, estimator: newEstimator(ctx, b), structures: b.structures(), rivals: map[tierKey][]coll.Shape{}, best: point{time: never},
		byText: map[string]*candidate{}, unestimated: map[string]bool{},
		byIdentity: map[uint64]*candidate{}, twins: map[twinKey]*candidate{},
	}
}

// explore searches the flat algorithms and the hierarchies, both whole and in segments:
// the best pipeline is nothing like the best way to send a message whole.
func (s *search) explore(defaults *coll.Plan) {
	s.thorough = s.layout.Size() <= mostThorough && !s.large()
	s.considerDefaults(defaults)
	var flat, layered []setting
	first := s.firstStructures()
	for _, shape := range first {
		if shape.flat {
			flat = append(flat, s.startsOf(shape, defaults)...)
		} else {
			layered = append(layered, s.startsOf(shape, defaults)...)
		}
	}
	// A good time early on lets hopeless starts be dropped.
	starts := s.evaluate(layered...)
	s.considerTextbook(s.affords)
	sortBy(starts, timeOf)
	// A large job's pipelines come last, to take over what the levels do for a whole message, and to have most to beat.
	late := func(p point) bool { return s.large() && p.segment > 0 }
	s.exploreHierarchies(slices.DeleteFunc(slices.Clone(starts), late))
	for _, start := range flat {
		s.within(0.6, func() { s.descend(point{start, never}) })
	}
	if s.large() {
		s.improveTextbook()
		s.guessSlices(first)
	}
	s.exploreHierarchies(slices.DeleteFunc(starts, func(p point) bool { return !late(p) }))
	s.within(0.5, func() { s.regroup(first, defaults) })
	// The longest simulations are given up the sooner, the better the time to beat.
	s.considerTextbook(s.accepted)
	if s.large() {
		return
	}
	s.thorough = true
	s.within(0.5, func() {
		s.resurvey(worthClimbing, func(at setting) int64 { return at.segment })
		s.resurvey(worthLadder, func(at setting) int64 { return min(at.segment, 1) })
	})
}

// The most ranks whose estimates are cheap enough to be thorough from the start, and at all.
const mostThorough, mostSurveyed = 128, 512

// The most ranks times pages of the message for which that holds too.
const mostPages, page = 4096, 4 << 10

// large reports whether the search keeps to what is cheap to simulate.
func (b *bench) large() bool {
	ranks, pages := int64(b.layout.Size()), b.bytes/page
	switch b.op {
	case schedule.Allreduce:
		pages *= 2
	case schedule.Allgather, schedule.Alltoall, schedule.ReduceScatter:
		pages = min(pages+1, 16) * ranks / 4
	case schedule.Gather, schedule.Scatter:
		pages = min(pages, mostPages/mostSurveyed)
	}
	return !b.launch.Force && (ranks > mostSurveyed || pages > mostPages/ranks)
}

// vast reports whether a large job has so many ranks that only a few settings can be simulated on all of them.
func (b *bench) vast() bool { return b.large() && b.layout.Size() > mostSurveyed }

// long reports whether, besides, its messages are so long that even a small sample takes a while.
func (b *bench) long() bool { return b.large() && b.bytes >= latencyBound }

// tooCostly reports whether a structure costs too much to survey: it sends messages among all ranks of a
// large job, where another has them share memory.
func (s *search) tooCostly(shape *structure) bool {
	local := func(shape *structure) bool { return shape.tiers[0].local() }
	return s.vast() && !local(shape) && slices.ContainsFunc(s.structures, local)
}

// within gives a part of the search a share of the estimates that are left.
func (s *search) within(share float64, part func()) {
	whole := s.mostEvents
	s.mostEvents = s.estimator.events + share*(whole-s.estimator.events)
	part()
	s.mostEvents = whole
}

// family is the settings that group the ranks alike, and cut the message alike.
type family struct {
	*structure

	cut int64
}

// resurvey surveys the best few families within a factor of the best once more, now that the
// other tiers are settled. Levels are only nearly separable, and least so in a pipeline.
func (s *search) resurvey(factor float64, cut func(setting) int64) {
	seen := map[family]bool{}
	for len(seen) < mostFamilies && s.estimator.events < s.mostEvents {
		next := s.bestCandidate(func(c *candidate) bool { return !seen[family{c.structure, cut(c.setting)}] })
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
		// A long message has its pipelines explored apart.
		if p.time/worthStarting > s.best.time || s.long() && p.segment == 0 && !p.flat && p.starts == nil && !s.op.Blockwise() {
			return
		}
		settled := p.time
		p = s.improveSegment(p)
		if p.time == before || p.time == settled && len(p.tiers) == 1 || pass > 0 && p.time/worthRetrying > s.best.time || p.time/worthLadder > s.best.time {
			return
		}
	}
}
