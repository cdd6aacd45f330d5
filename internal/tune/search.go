package tune

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// How many times slower than its best rival a choice may be and still get the next stage.
const (
	worthStarting = 2.0  // a structure, before any level of its own has been searched
	worthLadder   = 1.5  // an algorithm, at a guessed radix
	worthClimbing = 1.25 // an algorithm, at its best single radix
	worthRetrying = 1.1  // an algorithm, once other levels have changed
	mostRivals    = 3
	mostPasses    = 3
)

// search finds the best setting of a case. Levels are nearly separable, so it improves
// one at a time, and what it learns of a level serves every hierarchy that has it.
type search struct {
	*bench

	structures []*structure
	// rivals are each tier's best algorithms with their radices, from the fastest.
	rivals map[tierKey][]coll.Shape
	best   point
}

type tierKey struct {
	level                subgroup.Level
	size                 int
	flat, top, segmented bool
}

// key tells a pipeline from a whole message. The pieces of blocks make no pipeline.
func (s *search) key(at setting, i int) tierKey {
	t := &at.tiers[i]
	return tierKey{t.level, t.size, at.flat, t.top, at.segment > 0 && !s.op.Blockwise()}
}

// point is a setting with its time.
type point struct {
	setting

	time float64
}

func timeOf(p point) float64 { return p.time }

func sortBy[T any](items []T, time func(T) float64) {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(time(a), time(b)) })
}

// leading returns the fastest few of the points that are within a factor of a time.
func leading(points []point, factor, of float64, most int) []point {
	points = slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.time == never || p.time/factor > of })
	sortBy(points, timeOf)
	return points[:min(most, len(points))]
}

// better returns the fastest of some points; the first, if none beats it by more than noise.
func (s *search) better(first point, others ...point) point {
	best := first
	for _, p := range others {
		if p.time < best.time && p.time < first.time*(1-s.resolution) {
			best = p
		}
	}
	return best
}

func (s *search) measure(a ask, settings ...setting) []point {
	methods := make([]coll.Method, len(settings))
	for i, at := range settings {
		methods[i] = at.method()
	}
	points := make([]point, len(settings))
	for i, time := range s.try(a, methods...) {
		if points[i] = (point{settings[i], time}); time < s.best.time {
			s.best = points[i]
		}
	}
	return points
}

func newSearch(b *bench) *search {
	return &search{bench: b, structures: b.structures(), rivals: map[tierKey][]coll.Shape{}, best: point{time: never}}
}

// explore searches the flat algorithms and the hierarchies, both whole and in segments:
// the best pipeline is nothing like the best way to send a message whole.
func (s *search) explore(a ask, defaults *coll.Plan) {
	if at, ok := s.settingOf(defaults); ok {
		s.measure(a, at)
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
	starts := s.measure(a, layered...)
	sortBy(starts, timeOf)
	for _, start := range starts {
		for i := range start.tiers {
			if known := s.rivals[s.key(start.setting, i)]; len(known) > 0 {
				start = s.better(start, s.measure(a, start.with(i, known[0]))...)
			}
		}
		if start.time/worthStarting <= s.best.time {
			s.descend(a, start)
		}
	}
	for _, start := range flat {
		s.descend(a, point{start, never})
	}
}

// firstSegments returns 0 and, if the message is large enough for a pipeline, a size that makes a short one.
func (s *search) firstSegments() []int64 {
	sizes := s.segments()
	if s.op.Blockwise() || len(sizes) < 4 {
		return sizes[:1]
	}
	return []int64{0, sizes[min(len(sizes)/2, 4)]}
}

// firstShape guesses what a tier should run.
func (s *search) firstShape(t *tier, defaults *coll.Plan) coll.Shape {
	name := "knomial"
	if t.top && t.level > subgroup.Node {
		for part := range defaults.Parts {
			name = part.Algorithm.Name
		}
	}
	if !slices.ContainsFunc(t.options, func(o option) bool { return o.name == name }) {
		name = t.options[0].name
	}
	return s.guesses(t, t.option(name))[0]
}

// guesses returns the radices at which an algorithm is first judged.
func (s *search) guesses(t *tier, o option) []coll.Shape {
	shape := coll.Shape{Algorithm: o.name}
	if o.radix != schedule.PerRound && o.out {
		shape.RadixOut = []int{min(4, max(2, t.size))}
	}
	if o.radix == schedule.NoRadix {
		return []coll.Shape{shape}
	}
	narrow, wide := shape, shape
	narrow.Radix, wide.Radix = []int{2}, []int{min(4, max(2, t.size))}
	if s.bytes >= latencyBound && !s.op.Blockwise() {
		return []coll.Shape{narrow}
	}
	if s.op.Blockwise() && o.radix == schedule.PerRound && t.size <= mostLopsided {
		// In one round no block is passed on, which is a hill of its own.
		return []coll.Shape{wide, narrow, {Algorithm: o.name, Radix: []int{max(2, t.size)}}}
	}
	return []coll.Shape{wide, narrow}
}

// latencyBound is the size below which wide trees have a chance. It only orders the search.
const latencyBound = 16 << 10

// settingOf finds what a plan runs among the settings of the search.
func (s *search) settingOf(plan *coll.Plan) (setting, bool) {
	var m coll.Method
	m.Algorithm = plan.Algorithm()
	var last *subgroup.Group
	for part := range plan.Parts {
		shape := coll.Shape{Algorithm: part.Algorithm.Name, Radix: part.Call.Radix, RadixOut: part.Call.RadixOut}
		switch n := len(m.Levels); {
		case part.Group == nil:
			m.Shape = shape
		case n == 0 || part.Group.Level != last.Level:
			m.Levels = append(m.Levels, coll.Level{Grouper: part.Group.Level.String(), Shape: shape})
		case part.Group == last:
			m.Levels[n-1].RadixOut = part.Call.Radix
		}
		last = part.Group
	}
	return s.settingFor(m)
}

// settingFor returns the setting that a method stands for, without the radices that are not the search's to choose.
func (s *search) settingFor(m coll.Method) (setting, bool) {
	levels := m.Levels
	if m.Algorithm != coll.Hierarchical {
		levels = []coll.Level{{Shape: m.Shape}}
	}
	for _, shape := range s.structures {
		if !slices.EqualFunc(shape.tiers, levels, func(t tier, l coll.Level) bool { return t.grouper == l.Grouper }) {
			continue
		}
		at := setting{structure: shape, segment: m.Segment}
		for i, level := range levels {
			o := shape.tiers[i].option(level.Algorithm)
			if !o.out || slices.Equal(level.Radix, level.RadixOut) {
				level.RadixOut = nil
			}
			if o.radix == schedule.NoRadix {
				level.Radix = nil
			}
			at.shapes = append(at.shapes, level.Shape)
		}
		return at, true
	}
	return setting{}, false
}

// learnFrom tries the winners of other sizes, and goes on from any that comes close.
func (s *search) learnFrom(a ask, winners ...coll.Method) {
	for _, m := range winners {
		at, ok := s.settingFor(m)
		if !ok || s.byText[m.String()] != nil {
			continue
		}
		if at.segment >= s.bytes && !s.op.Blockwise() {
			at.segment = 0
		}
		before := s.best.time
		if p := s.measure(a, at)[0]; p.time < before {
			s.descend(a, p)
		}
	}
}

// descend improves each tier in turn, from the top, and then the segment, until none gains.
func (s *search) descend(a ask, p point) {
	for pass := range mostPasses {
		before := p.time
		for i := range slices.Backward(p.tiers) {
			p = s.improveTier(a, p, i)
		}
		if p.time/worthStarting > s.best.time {
			return
		}
		settled := p.time
		if p = s.improveSegment(a, p); s.op.Blockwise() && pass == 0 {
			p = s.better(p, s.inPieces(a, p))
		}
		if p.time == before || p.time == settled && len(p.tiers) == 1 || pass > 0 && p.time/worthRetrying > s.best.time || p.time/worthLadder > s.best.time {
			return
		}
	}
}

// inPieces searches the top tier again at the best size of piece, even if that has not
// gained yet: pieces spare messages their rendezvous, which favours another tree.
func (s *search) inPieces(a ask, p point) point {
	var settings []setting
	for _, size := range s.segments()[1:] {
		settings = append(settings, p.cut(size))
	}
	// A size that cuts no message changes nothing.
	cut := slices.DeleteFunc(s.measure(a, settings...), func(q point) bool { return q.time == p.time })
	if cut = leading(cut, worthClimbing, p.time, 1); p.segment > 0 || len(cut) == 0 {
		return p
	}
	top := len(p.tiers) - 1
	return s.refine(a, s.climbLadder(a, cut[0], top), top)
}
