package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// radixList is one list of radices of a tier.
type radixList struct {
	span

	get func(coll.Shape) []int
	set func(coll.Shape, []int) coll.Shape
}

// radixLists returns a tier's lists: that of the way up, and that of the way down.
func (s setting) radixLists(i int) []radixList {
	t := &s.tiers[i]
	o := t.option(s.shapes[i])
	var radixLists []radixList
	if o.radix == schedule.PerRound {
		radixLists = append(radixLists, radixList{spanOf(o.name, t.size), func(s coll.Shape) []int { return s.Radix }, func(s coll.Shape, in []int) coll.Shape {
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
		radixLists = append(radixLists, radixList{down, func(s coll.Shape) []int { return orDefault(s.Out(), []int{2}) }, func(s coll.Shape, out []int) coll.Shape { return twoWay(s, s.Radix, out) }})
	}
	return radixLists
}

// shortened returns a setting without the radices that a tier is too small to need.
func (s setting) shortened(i int) setting {
	for _, k := range s.radixLists(i) {
		s = s.with(i, k.set(s.shapes[i], k.short(orDefault(k.get(s.shapes[i]), []int{2}))))
	}
	return s
}

func orDefault(list, otherwise []int) []int {
	if len(list) == 0 {
		return otherwise
	}
	return list
}

func twoWay(s coll.Shape, in, out []int) coll.Shape {
	s.Radix, s.RadixOut = in, out
	if slices.Equal(in, out) {
		s.RadixOut = nil
	}
	return s
}
