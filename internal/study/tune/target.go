package tune

import (
	"slices"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Target is a library whose choices are the only ones to search.
type Target = *export.Target

// ruleOf returns a method as a rule for the case's layout.
func (b *bench) ruleOf(m coll.Method) coll.Rule {
	return coll.Rule{Op: b.op, Ranks: b.layout.Size(), Nodes: b.nodes, Named: b.named != "", Method: b.withStep(m)}
}

func (b *bench) choosesFreely() bool {
	return b.named == "" && len(b.step.Radix) == 0 && b.step.Segment == 0
}

// ownOptions returns the library's own choice, if simrun knows it and the step leaves all to the search.
func (b *bench) ownOptions() []option {
	if b.target == nil || b.target.Own() == "" || !b.choosesFreely() {
		return nil
	}
	return []option{{name: b.target.Own()}}
}

// Sizes are filled in at each doubling, or above so many ranks at every other.
const mostRanksFilled = 1024

// filled adds the powers of two between the sizes, for a library. Its own choice
// changes with the size, and so may be faster between two sizes at which it is not.
func (s series) filled() series {
	all := series{s[0]}
	for _, v := range s[1:] {
		factor := int64(2)
		if v.layout.Size() > mostRanksFilled {
			factor = 4
		}
		fills := v.target != nil && v.choosesFreely() && v.target.Takes(v.op) && v.target.BySize(v.op) && v.scenario.Backend != scenario.Real
		for bytes, last := v.grain(), all[len(all)-1].bytes; fills && bytes < v.bytes; bytes *= factor {
			if bytes > max(last, tinySize) {
				all = append(all, &tuneCase{search: &search{bench: v.at(bytes)}, filler: true})
			}
		}
		all = append(all, v)
	}
	return all
}

// asked returns the sizes that the scenario has. Each counts the runs of the fillers below it as its own.
func (s series) asked() (asked series) {
	for i, v := range s {
		if !v.filler {
			asked = append(asked, v)
			continue
		}
		s[i+1].runs, v.runs = s[i+1].runs+v.runs, 0
	}
	return asked
}

// timeMethod returns an entry under just this method, though another may make the same messages,
// as a greater radix does on few ranks. It returns nil if the method cannot run.
func (v *tuneCase) timeMethod(a runBatch, m coll.Method) *entry {
	c := v.considerMethod(m)
	if c == nil {
		return nil
	}
	v.run(a, c, never)
	if c.entry == nil {
		return nil
	}
	if i := slices.IndexFunc(v.tried, func(e *entry) bool { return e.method.String() == m.String() }); i >= 0 {
		return v.tried[i]
	}
	e := &entry{method: m, search: c.entry.search}
	v.tried = append(v.tried, e)
	return e
}

// targetStructures returns the hierarchy of node and network, if the library has it on this
// layout, with the algorithms that it has for each.
func (b *bench) targetStructures() []*structure {
	has, messages := b.target.TwoLevels(b.op)
	groupers := []subgroup.Grouper{{Level: subgroup.Node}, {Level: subgroup.Network}}
	h, err := subgroup.Build(groupers, b.layout, subgroup.DefaultP2PPriority)
	if !has || err != nil || len(h.Groups()) == 0 {
		return nil
	}
	s := b.hierarchy(groupers, h)
	s.tiers[0].messages = messages
	if own := b.target.Own(); own != "" && len(b.step.Radix) == 0 {
		s.tiers[0].options = slices.Insert(s.tiers[0].options, 0, option{name: own})
	}
	// Each algorithm is judged beside every plain choice for the other level.
	plain := []setting{{structure: s}}
	for _, t := range s.tiers {
		var longer []setting
		for _, at := range plain {
			for _, o := range t.options {
				shape := coll.Shape{Algorithm: o.name}
				if o.radix != schedule.NoRadix {
					shape.Radix = []int{2}
				}
				longer = append(longer, setting{structure: s, shapes: append(slices.Clone(at.shapes), shape)})
			}
		}
		plain = longer
	}
	plain = slices.DeleteFunc(plain, func(at setting) bool { return !b.target.Runs(b.ruleOf(at.method()), b.bytes) })
	if len(plain) == 0 {
		return nil
	}
	for i := range s.tiers {
		s.tiers[i].options = slices.DeleteFunc(s.tiers[i].options, func(o option) bool {
			return !slices.ContainsFunc(plain, func(at setting) bool { return at.shapes[i].Algorithm == o.name })
		})
	}
	s.starts = slices.Concat(plain[:1], alike(plain))
	return []*structure{s}
}

// alike returns the settings whose two levels run one algorithm, at each of a few radices. A library
// may tie the levels together, and then a search that changes one at a time cannot get to them.
func alike(settings []setting) (tied []setting) {
	for _, at := range settings {
		if len(at.shapes) != 2 || at.shapes[0].Algorithm != at.shapes[1].Algorithm {
			continue
		}
		tied = append(tied, at)
		for radix := 3; radix <= min(at.tiers[1].size, mostTied) && at.shapes[0].Radix != nil; radix++ {
			shape := coll.Shape{Algorithm: at.shapes[0].Algorithm, Radix: []int{radix}}
			tied = append(tied, at.with(0, shape).with(1, shape))
		}
	}
	return tied
}

const mostTied = 8
