package tune

import (
	"math"
	"slices"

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

// ownOptions returns the library's own choice, if simrun knows it and the step leaves all to the search.
func (b *bench) ownOptions() []option {
	if b.target == nil || b.target.Own() == "" || b.named != "" || len(b.step.Radix) > 0 || b.step.Segment > 0 {
		return nil
	}
	return []option{{name: b.target.Own()}}
}

// timeOwn runs the library's own choice, so that no slower setting can win. It returns nil if there is none.
func (v *verdict) timeOwn(a ask) *entry {
	for _, o := range v.ownOptions() {
		return v.timeMethod(a, coll.Method{Shape: coll.Shape{Algorithm: o.name}})
	}
	return nil
}

// timeMethod returns an entry under just this method, though another may make the same messages,
// as a greater radix does on few ranks. It returns nil if the method cannot run.
func (v *verdict) timeMethod(a ask, m coll.Method) *entry {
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

// compareWithOwn makes the library's own choice the defaults that gains are measured from.
func (v *verdict) compareWithOwn(a ask) {
	if own := v.timeOwn(a); own != nil && own.time() != never {
		v.confirm(a, own)
		v.defaults = own
	}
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
	s.starts = append(plain[:1:1], alike(plain)...)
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

// agreement is the values that a library's settings have been given so far.
type agreement []export.Setting

// demands returns the settings that a method would give a value.
func (v *verdict) demands(m coll.Method) []export.Setting { return v.target.Settings(v.ruleOf(m)) }

func (g agreement) has(s export.Setting) bool {
	return slices.ContainsFunc(g, func(agreed export.Setting) bool { return agreed.Name == s.Name })
}

// tolerates returns a filter for the methods that contradict nothing agreed.
func (g agreement) tolerates(v *verdict) func(coll.Method) bool {
	return func(m coll.Method) bool {
		return !slices.ContainsFunc(v.demands(m), func(s export.Setting) bool { return slices.ContainsFunc(g, s.Contradicts) })
	}
}

// allows reports whether a method needs only what is agreed.
func (g agreement) allows(v *verdict, m coll.Method) bool {
	return v.target == nil || g.tolerates(v)(m) && !slices.ContainsFunc(v.demands(m), func(s export.Setting) bool { return !g.has(s) })
}

// best returns the fastest entry of a case that contradicts nothing agreed, or nil.
func (g agreement) best(v *verdict) *entry {
	ranked := v.ranked()
	if i := slices.IndexFunc(ranked, func(e *entry) bool { return g.tolerates(v)(e.method) }); i >= 0 {
		return ranked[i]
	}
	return nil
}

// agree gives each setting that a library holds only once the value at which all cases together lose least.
func agree(a ask, target Target, cases []*verdict) (g agreement) {
	if target == nil {
		return nil
	}
	// What the library does by itself is always among the values, even if it is nowhere the best.
	var usual []export.Setting
	for i, own := range each(a, cases, func(a ask, v *verdict) *entry { return v.timeOwn(a) }) {
		if own != nil {
			usual = append(usual, cases[i].demands(own.method)...)
		}
	}
	for {
		var open []export.Setting
		for _, v := range cases {
			if e := g.best(v); e != nil {
				open = append(open, slices.DeleteFunc(v.demands(e.method), g.has)...)
			}
		}
		disputed := slices.IndexFunc(open, func(s export.Setting) bool { return slices.ContainsFunc(open, s.Contradicts) })
		if disputed < 0 {
			return append(g, open...)
		}
		var values []export.Setting
		for _, s := range slices.Concat(usual, open) {
			if s.Name == open[disputed].Name && !slices.ContainsFunc(values, func(known export.Setting) bool { return known.Value == s.Value }) {
				values = append(values, s)
			}
		}
		losses := mapped(values, func(s export.Setting) (loss float64) {
			for _, time := range each(a, cases, func(a ask, v *verdict) float64 { return v.timeWith(a, g, s) }) {
				loss += math.Log(max(time, 1))
			}
			return loss
		})
		g = append(g, values[slices.Index(losses, slices.Min(losses))])
	}
}

// timeWith returns the best time of a case if one more setting is agreed.
func (v *verdict) timeWith(a ask, g agreement, s export.Setting) float64 {
	with := append(slices.Clone(g), s)
	before := g.best(v)
	if before == nil || with.tolerates(v)(before.method) {
		return before.time()
	}
	m := before.method
	for _, agreed := range with {
		m = v.target.Fit(v.ruleOf(m), agreed)
	}
	v.timeMethod(a, m)
	v.idle = 0
	v.settle(a, with.tolerates(v))
	return with.best(v).time()
}
