package coll

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Rule says how to run the calls of one op, within a range of sizes, on one layout.
// The tags declare the keys of a rules file.
type Rule struct {
	Op    schedule.Op `yaml:"op" required:"true"`
	From  int64       `yaml:"from_bytes" unit:"size"`
	Below int64       `yaml:"below_bytes" unit:"size" min:"1"` // 0 is no bound
	// Ranks and Nodes are the layout that it was tuned on. Without them it is for any.
	Ranks int `yaml:"ranks" min:"1" max:"16777216"`
	Nodes int `yaml:"nodes" min:"1" max:"16777216"`
	// Named rules are for calls that name their algorithm. They serve [Auto] only where no other rule does.
	Named bool `yaml:"named"`

	Method `yaml:",inline"`
}

// Method is all that can be chosen about a collective.
type Method struct {
	Shape `yaml:",inline"`

	Segment int64 `yaml:"segment" unit:"size"`
	// Levels, from the bottom, are the groupers of a [Hierarchical] method and what each
	// runs. The network is always the last. Without any, the parameters decide.
	Levels []Level `yaml:"levels" maxlen:"8"`
}

// Shape is an algorithm with its radices. What is left out is as the parameters say.
type Shape struct {
	Algorithm string `yaml:"algorithm"`
	Radix     []int  `yaml:"radix" maxlen:"64" min:"1" max:"16777216"`
	// RadixOut is that of the way down a barrier or allreduce, if it differs.
	RadixOut []int `yaml:"radix_out" maxlen:"64" min:"2" max:"16777216"`
}

// Level is a grouper, and what its groups run.
type Level struct {
	Grouper string `yaml:"level" required:"true"`

	Shape `yaml:",inline"`
}

// Out returns the radices of the way down.
func (s Shape) Out() []int {
	if len(s.RadixOut) > 0 {
		return s.RadixOut
	}
	return s.Radix
}

// String gives the shape as in "kary 4/8": the radix on the way up, then down.
func (s Shape) String() string {
	text := s.Algorithm
	if len(s.Radix) > 0 {
		text += " " + radixText(s.Radix)
	}
	if len(s.RadixOut) > 0 {
		if len(s.Radix) == 0 {
			text += " "
		}
		text += "/" + radixText(s.RadixOut)
	}
	return strings.TrimSpace(text)
}

func radixText(radix []int) string {
	if len(radix) == 1 {
		return fmt.Sprint(radix[0])
	}
	return strings.ReplaceAll(fmt.Sprint(radix), " ", ",")
}

// String gives the method as in "node kary 4/8; network exchange [4,4,6]; segment 8KiB".
func (m Method) String() string {
	var parts []string
	for _, level := range m.Levels {
		parts = append(parts, strings.TrimSpace(level.Grouper+" "+level.String()))
	}
	if len(parts) == 0 || len(m.Radix) > 0 {
		parts = slices.Insert(parts, 0, m.Shape.String())
	}
	if m.Segment > 0 {
		parts = append(parts, "segment "+param.FormatSize(m.Segment))
	}
	return strings.Join(parts, "; ")
}

// String gives the calls that the rule is for, as in "bcast from 1KiB on 64 ranks (2 nodes)".
func (r Rule) String() string {
	text := r.Op.String()
	if r.From > 0 {
		text += " from " + param.FormatSize(r.From)
	}
	if r.Below > 0 {
		text += " below " + param.FormatSize(r.Below)
	}
	if r.Ranks > 0 {
		text += " on " + layoutText(r.Ranks, r.Nodes)
	}
	return text
}

func layoutText(ranks, nodes int) string {
	if nodes == 1 {
		return fmt.Sprintf("%d ranks (1 node)", ranks)
	}
	return fmt.Sprintf("%d ranks (%d nodes)", ranks, nodes)
}

// Covers reports whether a size is in the rule's range.
func (r Rule) Covers(bytes int64) bool { return bytes >= r.From && (r.Below == 0 || bytes < r.Below) }

// RuleError is a rule that cannot be honoured. Key is a path within it.
type RuleError struct {
	Index      int
	Key, Cause string
}

func (e *RuleError) Error() string { return fmt.Sprintf("rule %d: %s: %s", e.Index+1, e.Key, e.Cause) }

func badRule(key, format string, args ...any) *RuleError {
	return &RuleError{Key: key, Cause: fmt.Sprintf(format, args...)}
}

// rule is a Rule that has been checked, with its names resolved.
type rule struct {
	Rule

	shapes    [levels]Shape
	hierarchy int // among the settings'
}

// WithRules returns the settings with rules for the calls that leave the choice to
// them. It takes the place of any given before. Its error is a [*RuleError].
func (s *Settings) WithRules(rules []Rule) (*Settings, error) {
	next := *s
	next.rules, next.hierarchies = nil, s.hierarchies[:1:1]
	for i, given := range rules {
		r, err := next.resolve(given)
		if err == nil {
			err = next.checkOverlap(r)
		}
		if err != nil {
			err.Index = i
			return nil, err
		}
		next.rules = append(next.rules, r)
	}
	next.layOutSegments()
	return &next, nil
}

// Rules returns the rules, with their names in the usual spelling.
func (s *Settings) Rules() []Rule {
	rules := make([]Rule, len(s.rules))
	for i, r := range s.rules {
		rules[i] = r.Rule
	}
	return rules
}

func (s *Settings) resolve(given Rule) (*rule, *RuleError) {
	r := &rule{Rule: given}
	switch {
	case r.Below > 0 && r.Below <= r.From:
		return nil, badRule("below_bytes", "no size is from %d and below %d; raise it, or leave it out for no bound", r.From, r.Below)
	case r.Op == schedule.Barrier && (r.From > 0 || r.Segment > 0):
		return nil, badRule("op", "a barrier has no size; leave out from_bytes and segment")
	case (r.Ranks == 0) != (r.Nodes == 0):
		return nil, badRule("ranks", "a layout is ranks and nodes; give both, or neither for any layout")
	case r.Nodes > r.Ranks:
		return nil, badRule("nodes", "%d ranks cannot fill %d nodes; count only the nodes that have ranks", r.Ranks, r.Nodes)
	case r.Algorithm == "":
		return nil, badRule("algorithm", "missing; name one, or %s", Hierarchical)
	}
	names := s.catalog.names(r.Op)
	if HasHierarchy(r.Op) {
		names = append(names, Hierarchical)
	}
	var err error
	if r.Algorithm, err = param.ParseChoice(r.Algorithm, names); err != nil {
		return nil, badRule("algorithm", "for %s, %v", r.Op, err)
	}
	if r.Algorithm == Hierarchical {
		return r, s.resolveLevels(r)
	}
	if len(r.Levels) > 0 {
		return nil, badRule("levels", "%s runs flat; leave out the levels, or make the algorithm %s", r.Algorithm, Hierarchical)
	}
	r.shapes[subgroup.Network] = r.Shape
	a := s.catalog.find(r.Op, r.Algorithm)
	return r, checkRadices(r.Shape, a, r.Op, twoWay(a), "")
}

func (s *Settings) resolveLevels(r *rule) *RuleError {
	if len(r.Radix)+len(r.RadixOut) > 0 {
		return badRule("algorithm", "a hierarchical rule has a radix for each level; move it into levels")
	}
	if len(r.Levels) == 0 {
		return nil
	}
	r.Levels = slices.Clone(r.Levels)
	var names []string
	var groupers []subgroup.Grouper
	for i := range r.Levels {
		level, key := &r.Levels[i], fmt.Sprintf("levels.%d.", i)
		names = append(names, level.Grouper)
		var err error
		if groupers, err = subgroup.ParseGroupers(names); err != nil {
			return badRule(key+"level", "%v", err)
		}
		level.Grouper = groupers[i].String()
		if level.Algorithm == "" {
			if len(level.Radix)+len(level.RadixOut) > 0 {
				return badRule(key+"algorithm", "missing; name the algorithm that the radix is for")
			}
			continue
		}
		at := &r.shapes[groupers[i].Level]
		if at.Algorithm != "" {
			return badRule(key+"algorithm", "all network groupers run one algorithm; give it once")
		}
		if level.Algorithm, err = param.ParseChoice(level.Algorithm, s.LevelAlgorithms(r.Op)); err != nil {
			return badRule(key+"algorithm", "for a level of %s, %v", r.Op, err)
		}
		*at = level.Shape
		if err := checkRadices(*at, s.LevelAlgorithm(r.Op, at.Algorithm), r.Op, true, key); err != nil {
			return err
		}
	}
	if all := (subgroup.Grouper{Level: subgroup.Network}); !slices.Contains(groupers, all) {
		groupers = append(groupers, all)
	}
	r.hierarchy = s.addHierarchy(groupers)
	return nil
}

func checkRadices(s Shape, a *schedule.Algorithm, op schedule.Op, comesDown bool, key string) *RuleError {
	switch {
	case len(s.RadixOut) > 0 && (!roundTrip(op) || !comesDown):
		return badRule(key+"radix_out", "%s %s has no way down with a radix of its own; leave it out", op, a.Name)
	case len(s.Radix) == 0:
	case a.Radix == schedule.NoRadix:
		return badRule(key+"radix", "%s has a fixed shape; leave the radix out", a.Name)
	case a.Radix == schedule.Chains && len(s.Radix) > 1:
		return badRule(key+"radix", "%s takes one number of chains", a.Name)
	case a.Radix == schedule.PerRound && slices.Min(s.Radix) < 2:
		return badRule(key+"radix", "a radix of %d makes no tree; give 2 or more", slices.Min(s.Radix))
	}
	return nil
}

func (s *Settings) checkOverlap(r *rule) *RuleError {
	for i, other := range s.rules {
		rivals := other.Op == r.Op && other.Ranks == r.Ranks && other.Nodes == r.Nodes &&
			other.Named == r.Named && (!r.Named || other.Algorithm == r.Algorithm)
		if from := max(r.From, other.From); rivals && r.Covers(from) && other.Covers(from) {
			return badRule("from_bytes", "rule %d also covers %s of %d bytes on this layout; make the ranges meet without overlapping", i+1, r.Op, from)
		}
	}
	return nil
}
