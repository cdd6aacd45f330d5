package export

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/coll"
)

// Setting is a value that a library holds only once, so that all rules which use it must agree.
type Setting struct {
	Name, Value string
	// Safest says that the library has this value by itself for short messages, which any other would slow.
	Safest bool
	// variable says that Name is an environment variable.
	variable bool
	// part is the value as a part of a method, and put gives a method such a part. It may be nil.
	part coll.Method
	put  func(m *coll.Method, part coll.Method)
}

// Settings returns those that a rule uses, the most far-reaching first.
func (t *Target) Settings(r coll.Rule) []Setting {
	c := t.translate(r)
	if t.BySize(r.Op) {
		return c.settings
	}
	return append(c.settings, Setting{
		Name: fmt.Sprintf("the %s on %d ranks", r.Op, r.Ranks), Value: r.Method.String(), part: r.Method,
		put: func(m *coll.Method, whole coll.Method) { *m = whole },
	})
}

// Fit returns the method that is most like a rule's, with another rule's value of a setting if it can have that.
func (t *Target) Fit(r coll.Rule, to Setting) coll.Method { return fit(r.Method, t.Settings(r), to) }

func fit(m coll.Method, uses []Setting, to Setting) coll.Method {
	m.Levels = slices.Clone(m.Levels)
	for _, s := range uses {
		if s.Name == to.Name && s.put != nil {
			s.put(&m, to.part)
		}
	}
	return m
}

// Contradicts reports whether the two are one setting with different values.
func (s Setting) Contradicts(other Setting) bool {
	return s.Name == other.Name && s.Value != other.Value
}

// radixSetting is a variable that holds a radix, which put writes into a method.
func radixSetting(name string, radix int, put func(m *coll.Method, radix []int)) Setting {
	return Setting{
		Name: name, Value: fmt.Sprint(radix), variable: true, part: coll.Method{Shape: coll.Shape{Radix: []int{radix}}},
		put: func(m *coll.Method, part coll.Method) { put(m, part.Radix) },
	}
}

// shareSettings gives each setting the value that most of its rules have.
func (e *exporter) shareSettings() {
	settled := map[string]bool{}
	for {
		var open []Setting
		for _, c := range e.kept() {
			open = append(open, slices.DeleteFunc(slices.Clone(c.settings), func(s Setting) bool { return settled[s.Name] })...)
		}
		if len(open) == 0 {
			break
		}
		// Rules that contradict a setting which is no variable are dropped, and should have no vote on the others.
		name := open[max(0, slices.IndexFunc(open, func(s Setting) bool { return !s.variable }))].Name
		open = slices.DeleteFunc(open, func(s Setting) bool { return s.Name != name })
		votes := map[string]int{}
		for _, s := range open {
			votes[s.Value]++
		}
		e.impose(slices.MaxFunc(open, func(a, b Setting) int { return cmp.Compare(votes[a.Value], votes[b.Value]) }))
		settled[name] = true
	}
	for _, c := range e.kept() {
		for _, s := range c.settings {
			if s.variable {
				e.set(s.Name, s.Value)
			}
		}
	}
}

// impose changes or drops the rules that contradict a setting.
func (e *exporter) impose(s Setting) {
	for _, c := range e.kept() {
		if !slices.ContainsFunc(c.settings, s.Contradicts) {
			continue
		}
		nearest := c.Rule
		nearest.Method = c.method()
		nearest.Method = fit(nearest.Method, e.translate(nearest).settings, s)
		next := e.translate(nearest)
		if next.native == nil || slices.ContainsFunc(next.settings, s.Contradicts) {
			c.drop("%s is %s for the whole job", s.Name, s.Value)
			continue
		}
		next.Rule, next.reasons = c.Rule, c.reasons
		*c = *next
		c.change("%s is %s for the whole job", s.Name, s.Value)
	}
}
