package tune

import (
	"math"
	"slices"

	"github.com/simrun/simrun/internal/study/export"
	"github.com/simrun/simrun/runtime/coll"
)

// agreement is the values that a library's settings have been given so far.
type agreement []export.Setting

// demands returns the settings that a method would give a value.
func (v *tuneCase) demands(m coll.Method) []export.Setting { return v.target.Settings(v.ruleOf(m)) }

func (g agreement) has(s export.Setting) bool {
	return slices.ContainsFunc(g, func(agreed export.Setting) bool { return agreed.Name == s.Name })
}

// tolerates returns a filter for the methods that contradict nothing agreed.
func (g agreement) tolerates(v *tuneCase) func(coll.Method) bool {
	return func(m coll.Method) bool {
		if v.flat && !isFlat(m) {
			return false
		}
		return !slices.ContainsFunc(v.demands(m), func(s export.Setting) bool { return slices.ContainsFunc(g, s.Contradicts) })
	}
}

// allows reports whether a method needs only what is agreed.
func (g agreement) allows(v *tuneCase, m coll.Method) bool {
	return v.target == nil || g.tolerates(v)(m) && !slices.ContainsFunc(v.demands(m), func(s export.Setting) bool { return !g.has(s) })
}

// best returns the fastest entry of a case that contradicts nothing agreed, or nil.
func (g agreement) best(v *tuneCase) *entry {
	ranked := v.ranked()
	if i := slices.IndexFunc(ranked, func(e *entry) bool { return g.tolerates(v)(e.method) }); i >= 0 {
		return ranked[i]
	}
	return nil
}

// agree gives each setting that a library holds only once the value at which all cases together lose least.
// It starts from some that are agreed already.
func agree(a runBatch, cases []*tuneCase, g agreement) agreement {
	// What the library does by itself is always among the values, even if it is nowhere the best.
	var usual []export.Setting
	for i, own := range each(a, cases, func(a runBatch, v *tuneCase) *entry { return v.timeOwn(a) }) {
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
			g = append(g, open...)
			return append(g, slices.DeleteFunc(usual, g.has)...)
		}
		var values []export.Setting
		for _, s := range slices.Concat(usual, open) {
			if s.Name == open[disputed].Name && !slices.ContainsFunc(values, func(known export.Setting) bool { return known.Value == s.Value }) {
				values = append(values, s)
			}
		}
		if i := slices.IndexFunc(values, func(s export.Setting) bool { return s.Safest }); i >= 0 {
			values = values[i : i+1]
		}
		losses := mapped(values, func(s export.Setting) (loss float64) {
			for i, time := range each(a, cases, func(a runBatch, v *tuneCase) float64 { return v.timeWith(a, g, s) }) {
				loss += cases[i].weight * math.Log(max(time, 1))
			}
			return loss
		})
		g = append(g, values[slices.Index(losses, slices.Min(losses))])
	}
}

// timeWith returns the best time of a case if one more setting is agreed.
func (v *tuneCase) timeWith(a runBatch, g agreement, s export.Setting) float64 {
	with := append(slices.Clone(g), s)
	before := g.best(v)
	if before == nil || with.tolerates(v)(before.method) {
		return before.time()
	}
	v.timeMethod(a, with.fit(v, before.method))
	v.idle = 0
	v.settle(a, with.tolerates(v))
	if with.best(v) == nil {
		v.restart(with)
		v.settle(a, with.tolerates(v))
	}
	return with.best(v).time()
}

// fit returns the method that is most like another, with the agreed values.
func (g agreement) fit(v *tuneCase, m coll.Method) coll.Method {
	for _, agreed := range g {
		m = v.target.Fit(v.ruleOf(m), agreed)
	}
	return m
}

// restart estimates the first guesses that an agreement tolerates. They were given up for losing to ones that it does not.
func (v *tuneCase) restart(g agreement) {
	methods := mapped(v.textbookPlans(), (*coll.Plan).Method)
	defaults := v.plan(&coll.Method{})
	for _, shape := range v.structures {
		methods = append(methods, mapped(v.startsOf(shape, defaults), setting.method)...)
	}
	limit := never
	for _, m := range methods {
		m = g.fit(v, m)
		if !g.tolerates(v)(m) {
			continue
		}
		if c := v.considerWithin(m, limit); c != nil {
			limit = min(limit, worthStarting*c.estimate)
		}
	}
}
