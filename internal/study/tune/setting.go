package tune

import (
	"slices"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// setting is a point of the search.
type setting struct {
	*structure

	shapes  []coll.Shape // by tier
	segment int64
}

func (s setting) method() coll.Method {
	if s.flat {
		return coll.Method{Shape: s.shapes[0], Segment: s.segment}
	}
	m := coll.Method{Shape: coll.Shape{Algorithm: coll.Hierarchical}, Segment: s.segment}
	for i, t := range s.tiers {
		m.Levels = append(m.Levels, coll.Level{Grouper: t.grouper, Messages: t.messages, Shape: s.shapes[i]})
	}
	return m
}

func (s setting) with(i int, shape coll.Shape) setting {
	s.shapes = slices.Clone(s.shapes)
	s.shapes[i] = shape
	return s
}

func (s setting) cut(segment int64) setting {
	s.segment = segment
	return s
}

// mostAllPairs is the most ranks of a large job that are tried all sending to each other in one round.
const mostAllPairs = 16

// crowded reports whether more than that do, whose messages grow with the square of their number.
func (s setting) crowded() bool {
	for i, shape := range s.shapes {
		if t := &s.tiers[i]; t.option(shape).allPairs && len(shape.Radix) > 0 && min(slices.Max(shape.Radix), t.size) > mostAllPairs {
			return true
		}
	}
	return false
}

// settingOf finds what a plan runs among the settings of the search.
func (s *search) settingOf(plan *coll.Plan) (setting, bool) {
	m := coll.Method{Shape: coll.Shape{Algorithm: plan.Algorithm()}, Segment: plan.Method().Segment}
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
			o := shape.tiers[i].option(level.Shape)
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
