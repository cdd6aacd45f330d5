package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// improveTier returns the best that it finds for one tier, with the others as they are.
// A tier that has been surveyed before only tries what did well then.
func (s *search) improveTier(p point, i int) point {
	key, t := s.key(p.setting, i), &p.tiers[i]
	if _, surveyed := s.rivals[key]; !surveyed && p.segment > 0 && key == s.key(p.cut(0), i) && s.long() && !t.top {
		s.improveTier(s.evaluate(p.cut(0))[0], i) // which costs a fraction, and serves as well
	}
	earlier, surveyed := s.rivals[key]
	rivals := s.evaluate(mapped(earlier, func(shape coll.Shape) setting { return p.with(i, shape) })...)
	switch sparing := s.large() && p.segment > 0; {
	case surveyed && sparing:
		return better(p, rivals...)
	case sparing:
		rivals = s.skim(p, i)
	case surveyed:
		for _, rival := range leading(append(rivals, p), worthClimbing, s.best.time, mostRivals-1) {
			rivals = append(rivals, s.climb(rival, i))
		}
	default:
		rivals = s.survey(p, i)
	}
	p = better(p, rivals...)
	var known []coll.Shape
	for _, rival := range leading(append([]point{p}, rivals...), worthRetrying, p.time, len(rivals)+1) {
		shape := rival.shapes[i]
		if len(known) < mostRivals && !slices.ContainsFunc(known, func(k coll.Shape) bool { return t.option(k) == t.option(shape) }) {
			known = append(known, shape)
		}
	}
	s.rivals[key] = known
	return p
}

// survey races a tier's algorithms: all at guessed radices, the better ones along a
// ladder of radices, and the best few round by round. It returns where each ended.
func (s *search) survey(p point, i int) []point {
	t := &p.tiers[i]
	guessed := mapped(t.options, func(o option) point {
		best := s.bestShape(point{p.with(i, s.guesses(t, o)[0]), never}, i, s.guesses(t, o))
		if best.time/worthStarting <= s.best.time {
			best = s.bestShape(best, i, alignedGuesses(t, o))
		}
		return best
	})
	// A flat algorithm has no other level that could yet make up for it. It gets some
	// room even so, as radices that follow the nodes can gain it much.
	front := func(points []point) float64 {
		if p.flat {
			return min(better(p, points...).time, s.best.time*worthClimbing)
		}
		return better(p, points...).time
	}
	if t.top && p.segment > 0 && !s.op.Blockwise() {
		// Each algorithm has a size of segment that suits it.
		for _, q := range leading(guessed, worthStarting, s.best.time, len(guessed)) {
			if moved := s.improveSegment(q); moved.time*worthRetrying < q.time {
				guessed = append(guessed, moved)
			}
		}
	}
	open := slices.DeleteFunc(slices.Clone(guessed), func(q point) bool {
		o := t.option(q.shapes[i])
		return o.radix == schedule.NoRadix && !o.out
	})
	most, toBeat := 2*mostRivals, never
	if s.long() {
		most, toBeat = mostRivals, s.best.time
	}
	open = mapped(leading(open, worthLadder, front(guessed), most), func(q point) point { return s.climbLadder(q, i) })
	all := slices.Concat(open, guessed)
	open = mapped(leading(open, worthClimbing, min(front(all), toBeat), mostRivals), func(q point) point { return s.refine(q, i) })
	return slices.Concat(open, all)
}

// skim is survey for the pipelines of a large job: each algorithm at one radix, the best
// few at other segments, and the best two at other radices.
func (s *search) skim(p point, i int) []point {
	t := &p.tiers[i]
	all := s.evaluate(mapped(t.options, func(o option) setting { return p.with(i, s.guesses(t, o)[0]) })...)
	best := mapped(leading(all, worthClimbing, s.best.time, mostRivals), s.improveSegment)
	for _, q := range leading(best, worthRetrying, s.best.time, mostRivals-1) {
		best = append(best, s.climbLadder(q, i))
	}
	return slices.Concat(best, all)
}

// bestShape returns the fastest of a point and some other shapes for one of its tiers.
func (s *search) bestShape(p point, i int, shapes []coll.Shape) point {
	return better(p, s.evaluate(mapped(shapes, func(shape coll.Shape) setting { return p.with(i, shape) })...)...)
}

// slack returns how much worse than its best a walk may get before it turns back.
func (s *search) slack() float64 {
	switch {
	case s.thorough:
		return 1.2
	case s.long():
		return 1.02
	}
	return 1.05
}

// walk measures a line of settings from one of them, each way until they get much worse.
func (s *search) walk(p point, line []setting, from int) point {
	p = better(p, s.evaluate(line[from])...)
	return better(p, mapped([]int{1, -1}, func(step int) point {
		best := p
		for i := from + step; i >= 0 && i < len(line); i += step {
			next := s.evaluate(line[i])[0]
			best = better(best, next)
			// A long pipeline that has lost only loses more further on, where it takes longer to simulate.
			if next.time == never && s.long() && next.segment > 0 || next.time != never && next.time > best.time*s.slack() {
				break
			}
		}
		return best
	})...)
}

func (s *search) improveSegment(p point) point {
	sizes := s.segments()
	line := mapped(sizes, p.cut)
	if s.op.Blockwise() {
		// Only the eager limit matters, and it may lie anywhere.
		return better(p, s.evaluate(line...)...)
	}
	return s.walk(p, line, max(0, slices.Index(sizes, p.segment)))
}

// climbLadder finds the best single radix: for both ways alike, then for each.
func (s *search) climbLadder(p point, i int) point {
	along := func(ladder []int, now int, set func(coll.Shape, []int) coll.Shape) {
		from, _ := slices.BinarySearch(ladder, now)
		p = s.walk(p, mapped(ladder, func(k int) setting { return p.with(i, set(p.shapes[i], []int{k})) }), min(from, len(ladder)-1))
	}
	plain := func(s coll.Shape, k []int) coll.Shape { return coll.Shape{Algorithm: s.Algorithm, Radix: k} }
	t, radixLists := &p.tiers[i], p.radixLists(i)
	if t.option(p.shapes[i]).radix == schedule.Chains {
		along(geometricRange(1, t.size-1), p.shapes[i].Radix[0], plain)
	}
	if len(radixLists) > 1 && s.target != nil {
		along(radixLists[0].ladder(s.thorough), p.shapes[i].Radix[0], plain)
	}
	for _, k := range radixLists {
		along(k.ladder(s.thorough), k.get(p.shapes[i])[0], k.set)
	}
	return p
}

// refine tries the evenest lists of about the present depth. Each depth is a hill of
// its own, so it climbs all that come close.
func (s *search) refine(p point, i int) point {
	for _, k := range p.radixLists(i) {
		depth := len(k.rounds(k.get(p.shapes[i])))
		hills := mapped([]int{1, depth - 1, depth, depth + 1}, func(d int) point {
			top := point{time: never}
			if d == depth {
				top = p
			}
			return better(top, s.evaluate(mapped(k.even(max(d, 1), s.thorough), func(list []int) setting { return p.with(i, k.set(p.shapes[i], list)) })...)...)
		})
		hills = leading(hills, min(s.slack(), worthRetrying), better(p, hills...).time, mostRivals)
		p = better(p, mapped(hills, func(q point) point { return s.ascendList(q, i, k) })...)
	}
	return s.climb(p, i)
}

// ascend moves to the best of a tier's neighbours for as long as that gains.
func (s *search) ascend(p point, i int, near func(now coll.Shape) []coll.Shape) point {
	for before := never; p.time < before; {
		before = p.time
		p = s.bestShape(p, i, near(p.shapes[i]))
	}
	return p
}

// ascendList is ascend over one list of radices.
func (s *search) ascendList(p point, i int, k radixList) point {
	return s.ascend(p, i, func(now coll.Shape) []coll.Shape {
		return mapped(k.neighbours(k.get(now)), func(list []int) coll.Shape { return k.set(now, list) })
	})
}

// climb moves one radix at a time for as long as that gains.
func (s *search) climb(p point, i int) point {
	if p.tiers[i].option(p.shapes[i]).radix == schedule.Chains {
		return s.ascend(p, i, func(now coll.Shape) []coll.Shape {
			k := orDefault(now.Radix, []int{2})[0]
			return []coll.Shape{{Algorithm: now.Algorithm, Radix: []int{max(1, k-1)}}, {Algorithm: now.Algorithm, Radix: []int{k + 1}}}
		})
	}
	for _, k := range p.radixLists(i) {
		p = s.ascendList(p, i, k)
	}
	return p
}
