package coll

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

func (p *Plan) planFlat(a *schedule.Algorithm) error {
	r, a := &p.request, p.variant(a, subgroup.Network)
	if why := r.unsuited(a); why != "" {
		return refuse("algorithm", "%s algorithm %s %s; choose another, or auto", r.Op, a.Name, why)
	}
	switch {
	case len(r.Radix) == 0:
	case a.Radix == schedule.NoRadix:
		p.note = fmt.Sprintf("%s algorithm %s has a fixed shape, so its radix has no effect", r.Op, a.Name)
	case a.Radix == schedule.Chains && (len(r.Radix) > 1 || r.Radix[0] < 1):
		return refuse("radix", "%s takes one number of chains, from 1", a.Name)
	case a.Radix == schedule.PerRound && slices.Min(r.Radix) < 2:
		return refuse("radix", "a radix of %d makes no tree; give 2 or more", slices.Min(r.Radix))
	}
	for i, segment := range [...]int64{0, p.segments - 1} {
		_, bytes := p.cut(segment)
		p.flat[i] = flatChoice{p.choose(a, subgroup.Network), p.flatCall(0, bytes)}
		if why := p.applyFallbacks(&p.flat[i].choice, &p.flat[i].call); why != "" && !p.automatic && (i == 0 || p.flat[0].algorithm == a) {
			p.note = fmt.Sprintf("%s of %d bytes on %d ranks ran %s in place of %s: %s", r.Op, bytes, p.group.size, p.flat[i].algorithm.Name, a.Name, why)
		}
	}
	return nil
}

func (p *Plan) flatCall(rank int, bytes int64) schedule.Call {
	return schedule.Call{Rank: rank, Size: p.group.size, Root: p.request.Root, Bytes: bytes, Elem: p.elem, Ordered: p.request.ordered()}
}

// variant returns what runs under an algorithm's name at a level, which may depend on whether it has radices.
func (p *Plan) variant(a *schedule.Algorithm, level subgroup.Level) *schedule.Algorithm {
	given := len(p.request.Radix) > 0 || a.Name == rabenseifner && len(p.group.settings.levels[level].rabenseifner) > 0 ||
		p.rule != nil && len(p.rule.shapes[level].Radix) > 0
	if a.WithRadix != nil && (given || a.Name == rabenseifner && p.layers != nil && p.slicing != nil) {
		return a.WithRadix
	}
	return a
}

func (p *Plan) choose(a *schedule.Algorithm, level subgroup.Level) choice {
	a = p.variant(a, level)
	c := choice{algorithm: a, radix: p.request.Radix, radixOut: p.request.Radix}
	if len(c.radix) == 0 || a.Radix == schedule.PerRound && slices.Min(c.radix) < 2 {
		c.radix, c.radixOut = p.group.settings.levels[level].radices(a, p.request.Op)
		if p.rule != nil {
			c.radix, c.radixOut = p.rule.shapes[level].radices(a, p.request.Op, c.radix, c.radixOut)
		}
	}
	return c
}

// applyFallbacks follows the fallbacks of a choice for a call, gives the call its radices, and
// returns the reason for the first fallback, if there is one.
func (p *Plan) applyFallbacks(c *choice, call *schedule.Call) (why string) {
	catalog := &p.group.settings.catalog
	for range catalog[c.algorithm.Op] { // bounded, as users' algorithms may name each other
		call.Radix, call.RadixOut = c.radix, c.radixOut
		if c.algorithm.Fallback == nil {
			break
		}
		name, reason := c.algorithm.Fallback(call)
		if name == "" {
			break
		}
		next := catalog.find(c.algorithm.Op, name)
		if next == nil {
			panic(fmt.Sprintf("%s algorithm %s falls back to %s, which does not exist", c.algorithm.Op, c.algorithm.Name, name))
		}
		*c = p.choose(next, subgroup.Network)
		if why == "" {
			why = reason
		}
	}
	return why
}
