package main

import (
	"cmp"
	"fmt"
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

// class is layouts that run alike.
type class struct {
	most    coll.Traits
	surveys []*survey
	// chosen is a method for each size, and loss what the surveys lose by them.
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
	lostByFar = 12
	// Each change of method, and each class, must gain so much.
	switchLoss, classLoss = 0.15, 1.2
	// leastSurveys is the fewest layouts that make a class.
	leastSurveys = 3
)

func (s *survey) loss(size, method int) float64 {
	time := s.times[size][method]
	if math.IsInf(time, 0) {
		return lostByFar
	}
	return time - s.best[size] + flatWeight*max(time-s.flat[size]-flatMargin, 0)
}

// dropLoss is that of running one method at the size before, and another at this one.
func (s *survey) dropLoss(size, before, method int) float64 {
	drop := s.times[size-1][before] - s.times[size][method]
	if before == method || math.IsInf(drop, 0) || math.IsNaN(drop) {
		return 0
	}
	return dropWeight * max(drop-dropMargin, 0)
}

// contenders is how many methods of each size the choice is among.
const contenders = 6

// newClass finds the methods that lose least, by dynamic programming over the sizes.
func newClass(most coll.Traits, surveys []*survey) class {
	type path struct {
		chosen []int
		loss   float64
	}
	paths := []path{{}}
	for size, times := range surveys[0].times {
		next := make([]path, len(times))
		for m := range next {
			next[m].chosen = []int{m}
			for _, s := range surveys {
				next[m].loss += s.loss(size, m)
			}
		}
		slices.SortStableFunc(next, func(a, b path) int { return cmp.Compare(a.loss, b.loss) })
		next = next[:min(contenders, len(next))]
		for i, step := range next {
			best := path{loss: math.Inf(1)}
			for _, p := range paths {
				if size > 0 && p.chosen[size-1] != step.chosen[0] {
					p.loss += switchLoss
					for _, s := range surveys {
						p.loss += s.dropLoss(size, p.chosen[size-1], step.chosen[0])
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
func (c *class) split() []class {
	var parts []class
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
			if a, b := newClass(most, low), newClass(c.most, high); a.loss+b.loss < least {
				parts, least = []class{a, b}, a.loss+b.loss
			}
		}
	}
	if parts == nil {
		return []class{*c}
	}
	return slices.Concat(parts[0].split(), parts[1].split())
}

// fit sorts the layouts into classes. Pairs of ranks, and ranks that share no memory, have their own.
func fit(op schedule.Op, methods []method, surveys []*survey) table {
	t, rest := table{op: op, methods: methods}, class{surveys: surveys}
	for _, apart := range [][2]int{{coll.TraitRanks, 2}, {coll.TraitPerNode, 1}} {
		low, high, most := rest.cut(apart[0], apart[1])
		if len(low) > 0 && coll.HasHierarchy(op) {
			c := newClass(most, low)
			t.classes, rest.surveys = append(t.classes, c.split()...), high
		}
	}
	rest = newClass(rest.most, rest.surveys)
	t.classes = append(t.classes, rest.split()...)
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

// summary says how the table does on the layouts that it was derived on.
func (t *table) summary() string {
	var sum, cases, over float64
	for _, c := range t.classes {
		for _, s := range c.surveys {
			for size, m := range c.chosen {
				time := min(s.times[size][m], s.best[size]+math.Ln2)
				sum, cases = sum+time-s.best[size], cases+1
				if time-s.flat[size] > math.Log(1.25) {
					over++
				}
			}
		}
	}
	return fmt.Sprintf("%.3f times the best method, and over 1.25 times the best flat one in %.1f%% of cases", math.Exp(sum/cases), 100*over/cases)
}
