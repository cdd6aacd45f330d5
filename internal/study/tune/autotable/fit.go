package main

import (
	"cmp"
	"math"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// table is the rows of one op.
type table struct {
	op      schedule.Op
	methods []method
	classes []class
}

// class is layouts that run alike in a band of sizes.
type class struct {
	most    coll.Traits
	surveys []*survey
	// first is the index of the first size of its band.
	first int
	// chosen is a method for each size of the band, and loss what the surveys lose by them.
	chosen []int
	loss   float64
}

// A loss is the logarithm of a time over the best, and these add to it.
const (
	// Beyond so much slower than the best textbook algorithm, each further bit counts many times.
	flatMargin, flatWeight = 0.08, 12
	// So does taking longer than at the next size.
	dropMargin, dropWeight = 0.02, 12
	// lostByFar stands for a time that was not measured to its end.
	lostByFar = 6
	// Each change of method, and each class, must gain so much.
	switchLoss, classLoss = 0.1, 0.6
	// leastSurveys is the fewest layouts that make a class.
	leastSurveys = 2
)

// bandEnds are the sizes after which the layouts are sorted afresh: eager messages depend on
// other traits than larger ones do.
var bandEnds = []int64{8 << 10}

func (s *survey) loss(size, method int) float64 {
	if !s.has(size) {
		return 0
	}
	time := s.times[size][method]
	if math.IsInf(time, 0) {
		return lostByFar
	}
	return time - s.best[size] + flatWeight*max(time-s.flat[size]-flatMargin, 0)
}

// dropLoss is that of taking one time at a size, and another at the next.
func dropLoss(before, time float64) float64 {
	drop := before - time
	if math.IsInf(drop, 0) || math.IsNaN(drop) {
		return 0
	}
	return dropWeight * max(drop-dropMargin, 0)
}

// contenders is how many methods of each size the choice is among.
const contenders = 6

// newClass finds the methods that lose least, by dynamic programming over the sizes.
func newClass(most coll.Traits, surveys []*survey, expected prior) class {
	type path struct {
		chosen []int
		loss   float64
	}
	paths := []path{{}}
	for size := range expected {
		known := slices.DeleteFunc(slices.Clone(surveys), func(s *survey) bool { return !s.has(size) })
		next := make([]path, len(expected[size]))
		for m := range next {
			next[m] = path{[]int{m}, expected[size][m]}
			for _, s := range known {
				next[m].loss += s.loss(size, m)
				if size == 0 {
					next[m].loss += dropLoss(s.before, s.time(0, m))
				}
			}
		}
		slices.SortStableFunc(next, func(a, b path) int { return cmp.Compare(a.loss, b.loss) })
		next = next[:min(contenders, len(next))]
		for i, step := range next {
			best := path{loss: math.Inf(1)}
			for _, p := range paths {
				if size > 0 && p.chosen[size-1] != step.chosen[0] {
					p.loss += switchLoss
					for _, s := range known {
						p.loss += dropLoss(s.time(size-1, p.chosen[size-1]), s.time(size, step.chosen[0]))
					}
				}
				if p.loss < best.loss {
					best = p
				}
			}
			next[i] = path{slices.Concat(best.chosen, step.chosen), best.loss + step.loss}
		}
		paths = next
	}
	best := slices.MinFunc(paths, func(a, b path) int { return cmp.Compare(a.loss, b.loss) })
	for size, m := range best.chosen {
		best.loss -= expected[size][m]
	}
	return class{most: most, surveys: surveys, chosen: best.chosen, loss: best.loss}
}

// cut parts a class at a bound of a trait. The second part needs no bound of its own, as it follows the first in the table.
func (c *class) cut(trait, bound int) (low, high []*survey, most coll.Traits) {
	for _, s := range c.surveys {
		if s.traits[trait] <= bound {
			low = append(low, s)
		} else {
			high = append(high, s)
		}
	}
	most = c.most
	most[trait] = bound
	return low, high, most
}

// split cuts a class in two where that gains most, for as long as it gains enough.
func (c *class) split(around prior) []class {
	var parts []class
	expected := around.within(c.surveys)
	least := c.loss - classLoss*math.Sqrt(float64(len(c.chosen))/17)
	for trait := range c.most {
		var values []int
		for _, s := range c.surveys {
			values = append(values, s.traits[trait])
		}
		slices.Sort(values)
		values = slices.Compact(values)
		for i := 1; i < len(values); i++ {
			low, high, most := c.cut(trait, int(math.Sqrt(float64(values[i-1]*values[i]))))
			if min(len(low), len(high)) < leastSurveys {
				continue
			}
			if a, b := newClass(most, low, expected), newClass(c.most, high, expected); a.loss+b.loss < least {
				parts, least = []class{a, b}, a.loss+b.loss
			}
		}
	}
	if parts == nil {
		return []class{*c}
	}
	return slices.Concat(parts[0].split(expected), parts[1].split(expected))
}

// classify sorts layouts into classes. Some traits part them whatever the surveys show: a method can lose
// several times over across one, and the few layouts on its rarer side need not show that.
func classify(op schedule.Op, surveys []*survey, around prior) []class {
	var apart [][2]int // a trait, and its bound
	if coll.HasHierarchy(op) {
		apart = append(apart, [2]int{coll.TraitRanks, 2}, [2]int{coll.TraitPerNode, 1})
	}
	if allPairs(op) {
		apart = append(apart, [2]int{coll.TraitUneven, 1}, [2]int{coll.TraitDealt, 2}, [2]int{coll.TraitNodes, 1})
	}
	return (&class{surveys: surveys}).part(apart, around)
}

// part cuts a class at each of some bounds that has surveys on both sides, and splits what that leaves.
func (c *class) part(bounds [][2]int, around prior) []class {
	if len(bounds) == 0 {
		whole := newClass(c.most, c.surveys, around.within(c.surveys))
		return whole.split(around)
	}
	low, high, most := c.cut(bounds[0][0], bounds[0][1])
	if len(low) == 0 || len(high) == 0 {
		return c.part(bounds[1:], around)
	}
	around = around.within(c.surveys)
	return slices.Concat((&class{most: most, surveys: low}).part(bounds[1:], around), (&class{most: c.most, surveys: high}).part(bounds[1:], around))
}

// fit classifies the layouts for each band of sizes in turn.
func fit(op schedule.Op, methods []method, surveys []*survey) table {
	t, sizes := table{op: op, methods: methods}, sizesOf(op)
	band := make([]*survey, len(surveys))
	for i := range band {
		band[i] = &survey{before: math.Inf(-1)}
	}
	for first, end := 0, 1; first < len(sizes); end++ {
		if end < len(sizes) && !slices.Contains(bandEnds, sizes[end-1]) {
			continue
		}
		for i, s := range surveys {
			band[i] = &survey{traits: s.traits, times: s.times[first:end], best: s.best[first:end], flat: s.flat[first:end], before: band[i].before}
		}
		known := slices.DeleteFunc(slices.Clone(band), func(s *survey) bool {
			return !slices.ContainsFunc(s.times, func(times []float64) bool { return times != nil })
		})
		for _, c := range classify(op, known, noPrior(end-first, len(methods))) {
			c.first = first
			t.classes = append(t.classes, c)
			for _, s := range c.surveys {
				s.before = s.time(end-first-1, c.chosen[end-first-1])
			}
		}
		first = end
	}
	return t
}

// upTo returns the largest size that runs the method chosen for the i-th, when the next has
// another: about where their times cross.
func (c *class) upTo(sizes []int64, i int) int64 {
	var early, late float64
	for _, s := range c.surveys {
		early += s.loss(i, c.chosen[i+1]) - s.loss(i, c.chosen[i])
		late += s.loss(i+1, c.chosen[i]) - s.loss(i+1, c.chosen[i+1])
	}
	switch {
	case early > 4*late:
		return sizes[i+1] - 1
	case early > late:
		return sizes[i] * 3 / 2
	}
	return sizes[i]
}

// choice returns the method that the table has for a layout at a size.
func (t *table) choice(traits coll.Traits, size int) coll.Method {
	c := t.classes[slices.IndexFunc(t.classes, func(c class) bool {
		return c.first <= size && size < c.first+len(c.chosen) && traits.Within(c.most)
	})]
	return t.methods[c.chosen[size-c.first]].Method
}
