package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// improveTier returns the best that it finds for one tier, with the others as they are.
func (s *search) improveTier(a ask, p point, i int) point {
	var rivals []point
	if known, ok := s.rivals[s.key(p.setting, i)]; ok {
		settings := []setting{p.setting}
		for _, shape := range known {
			settings = append(settings, p.with(i, shape))
		}
		rivals = s.measure(a, settings...)
		if best := s.better(p, rivals...); best.time/worthClimbing <= s.best.time {
			rivals = append(rivals, s.climb(a, best, i))
		}
	} else {
		rivals = s.survey(a, p, i)
	}
	p = s.better(p, rivals...)
	var known []coll.Shape
	for _, rival := range leading(append([]point{p}, rivals...), worthRetrying, p.time, len(rivals)+1) {
		shape := rival.shapes[i]
		if len(known) < mostRivals && !slices.ContainsFunc(known, func(k coll.Shape) bool { return k.Algorithm == shape.Algorithm }) {
			known = append(known, shape)
		}
	}
	s.rivals[s.key(p.setting, i)] = known
	return p
}

// survey races a tier's algorithms: all at a guessed radix, the better ones along a
// ladder of radices, and the best few round by round. It returns where each ended.
func (s *search) survey(a ask, p point, i int) []point {
	t := &p.tiers[i]
	guessed := each(a, t.options, func(a ask, o option) point {
		var settings []setting
		for _, shape := range s.guesses(t, o) {
			settings = append(settings, p.with(i, shape))
		}
		points := s.measure(a, settings...)
		return s.better(points[0], points...)
	})
	// A flat algorithm has no other level that could yet make up for it. It gets some
	// room even so, as radices that follow the nodes can gain it much.
	front := func(points []point) float64 {
		if p.flat {
			return min(s.better(p, points...).time, s.best.time*worthClimbing)
		}
		return s.better(p, points...).time
	}
	fixed := func(q point) bool { o := t.option(q.shapes[i].Algorithm); return o.radix == schedule.NoRadix && !o.out }
	if p.flat && p.segment > 0 {
		guessed = each(a, leading(guessed, worthStarting, s.best.time, 2*mostRivals), s.improveSegment)
	}
	open := slices.DeleteFunc(slices.Clone(guessed), fixed)
	open = each(a, leading(open, worthLadder, front(guessed), mostRivals+1), func(a ask, q point) point { return s.climbLadder(a, q, i) })
	all := slices.Concat(open, guessed)
	open = each(a, leading(open, worthClimbing, front(all), mostRivals), func(a ask, q point) point { return s.refine(a, q, i) })
	return slices.Concat(open, all)
}

// slack is how much worse than its best a walk may get before it turns back.
const slack = 1.05

// walk measures a line of settings from one of them, each way until they get worse.
func (s *search) walk(a ask, p point, line []setting, from int) point {
	p = s.better(p, s.measure(a, line[from])...)
	return s.better(p, each(a, []int{1, -1}, func(a ask, step int) point {
		best := p
		for i := from + step; i >= 0 && i < len(line); i += step {
			next := s.measure(a, line[i])[0]
			if best = s.better(best, next); next.time != never && next.time > best.time*slack {
				break
			}
		}
		return best
	})...)
}

func (s *search) improveSegment(a ask, p point) point {
	sizes := s.segments()
	if s.op.Blockwise() {
		// Only the eager limit matters, and it may lie anywhere.
		var settings []setting
		for _, size := range sizes {
			settings = append(settings, p.cut(size))
		}
		return s.better(p, s.measure(a, settings...)...)
	}
	line := make([]setting, len(sizes))
	for i, size := range sizes {
		line[i] = p.cut(size)
	}
	return s.walk(a, p, line, max(0, slices.Index(sizes, p.segment)))
}

// knob is one list of radices of a tier.
type knob struct {
	span

	get func(coll.Shape) []int
	set func(coll.Shape, []int) coll.Shape
}

// knobs returns a tier's lists: that of the way up, and that of the way down.
func (p *point) knobs(i int) []knob {
	t := &p.tiers[i]
	o := t.option(p.shapes[i].Algorithm)
	var knobs []knob
	if o.radix == schedule.PerRound {
		knobs = append(knobs, knob{spanOf(o.name, t.size), func(s coll.Shape) []int { return s.Radix }, func(s coll.Shape, in []int) coll.Shape {
			if !o.out {
				return coll.Shape{Algorithm: o.name, Radix: in}
			}
			return twoWay(s, in, s.Out())
		}})
	}
	if o.out {
		down := spanOf("kary", t.size)
		if o.name == "knomial" {
			down = spanOf(o.name, t.size)
		}
		knobs = append(knobs, knob{down, func(s coll.Shape) []int { return firstOf(s.Out(), []int{2}) }, func(s coll.Shape, out []int) coll.Shape { return twoWay(s, s.Radix, out) }})
	}
	return knobs
}

func firstOf(list, otherwise []int) []int {
	if len(list) == 0 {
		return otherwise
	}
	return list
}

func twoWay(s coll.Shape, in, out []int) coll.Shape {
	if s.Radix, s.RadixOut = in, out; slices.Equal(in, out) {
		s.RadixOut = nil
	}
	return s
}

// climbLadder finds the best single radix: for both ways alike, then for each.
func (s *search) climbLadder(a ask, p point, i int) point {
	along := func(ladder []int, now int, set func(coll.Shape, []int) coll.Shape) {
		line := make([]setting, len(ladder))
		for j, k := range ladder {
			line[j] = p.with(i, set(p.shapes[i], []int{k}))
		}
		from, _ := slices.BinarySearch(ladder, now)
		p = s.walk(a, p, line, min(from, len(line)-1))
	}
	plain := func(s coll.Shape, k []int) coll.Shape { return coll.Shape{Algorithm: s.Algorithm, Radix: k} }
	t, knobs := &p.tiers[i], p.knobs(i)
	if t.option(p.shapes[i].Algorithm).radix == schedule.Chains {
		chains := []int{1}
		for k := 2; k < t.size; k += (k + 2) / 3 {
			chains = append(chains, k)
		}
		along(chains, p.shapes[i].Radix[0], plain)
	}
	if len(knobs) > 1 && s.target != nil {
		along(knobs[0].ladder(), p.shapes[i].Radix[0], plain)
	}
	for _, k := range knobs {
		along(k.ladder(), k.get(p.shapes[i])[0], k.set)
	}
	return p
}

// refine tries the evenest lists of about the present depth. Each depth is a hill of
// its own, so it climbs all that come close.
func (s *search) refine(a ask, p point, i int) point {
	for _, k := range p.knobs(i) {
		depth := len(k.rounds(k.get(p.shapes[i])))
		hills := each(a, []int{max(1, depth-1), depth, depth + 1}, func(a ask, d int) point {
			var settings []setting
			if d == depth {
				settings = append(settings, p.setting)
			}
			for _, list := range k.even(d) {
				settings = append(settings, p.with(i, k.set(p.shapes[i], list)))
			}
			points := s.measure(a, settings...)
			return s.better(points[0], points...)
		})
		hills = leading(hills, slack, s.better(p, hills...).time, 2)
		p = s.better(p, each(a, hills, func(a ask, q point) point { return s.turn(a, q, i, k) })...)
	}
	return s.climb(a, p, i)
}

// ascend moves to the best of a tier's neighbours for as long as that gains.
func (s *search) ascend(a ask, p point, i int, near func(now coll.Shape) []coll.Shape) point {
	for before := never; p.time < before; {
		before = p.time
		var settings []setting
		for _, shape := range near(p.shapes[i]) {
			settings = append(settings, p.with(i, shape))
		}
		p = s.better(p, s.measure(a, settings...)...)
	}
	return p
}

// turn is ascend over one list of radices.
func (s *search) turn(a ask, p point, i int, k knob) point {
	return s.ascend(a, p, i, func(now coll.Shape) (near []coll.Shape) {
		for _, list := range k.neighbours(k.get(now)) {
			near = append(near, k.set(now, list))
		}
		return near
	})
}

// climb moves one radix at a time for as long as that gains.
func (s *search) climb(a ask, p point, i int) point {
	if p.tiers[i].option(p.shapes[i].Algorithm).radix == schedule.Chains {
		return s.ascend(a, p, i, func(now coll.Shape) []coll.Shape {
			k := firstOf(now.Radix, []int{2})[0]
			return []coll.Shape{{Algorithm: now.Algorithm, Radix: []int{max(1, k-1)}}, {Algorithm: now.Algorithm, Radix: []int{k + 1}}}
		})
	}
	for _, k := range p.knobs(i) {
		p = s.turn(a, p, i, k)
	}
	return p
}
