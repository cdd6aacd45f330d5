package estimate

import (
	"cmp"
	"slices"
)

// calendar is the spells, in order, in which a core or link has work.
type calendar []spell

type spell struct{ from, until float64 }

// book fits some work into the gaps from a time on, and returns when it is done.
func (c *calendar) book(at, work float64) float64 {
	spells := *c
	if last := len(spells) - 1; last < 0 || at > spells[last].until {
		*c = append(*c, spell{at, at + work})
		return at + work
	} else if at >= spells[last].from {
		spells[last].until += work
		return spells[last].until
	}
	first, _ := slices.BinarySearchFunc(spells, at, func(s spell, at float64) int { return cmp.Compare(s.until, at) })
	joined, next := spell{min(at, spells[first].from), at}, first
	for ; next < len(spells) && spells[next].from-joined.until < work; next++ {
		work -= max(spells[next].from-joined.until, 0)
		joined.until = spells[next].until
	}
	joined.until += work
	*c = slices.Replace(spells, first, next, joined)
	return joined.until
}
