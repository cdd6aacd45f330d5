package coll

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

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
	messages  [levels]bool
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
	case r.Ranks > 0 && (r.FromRanks > 0 || r.BelowRanks > 0):
		return nil, badRule("ranks", "a rule has a layout or a range of ranks; leave out one")
	case r.BelowRanks > 0 && r.BelowRanks <= r.FromRanks:
		return nil, badRule("below_ranks", "no communicator has from %d and below %d ranks; raise it, or leave it out for no bound", r.FromRanks, r.BelowRanks)
	case r.AllBlocks && !r.Op.Blockwise():
		return nil, badRule("all_blocks", "a %s has no blocks; leave it out", r.Op)
	case r.Nodes > r.Ranks:
		return nil, badRule("nodes", "%d ranks cannot fill %d nodes; count only the nodes that have ranks", r.Ranks, r.Nodes)
	case r.Algorithm == "":
		return nil, badRule("algorithm", "missing; name one, or %s", Hierarchical)
	}
	names := append(s.catalog.names(r.Op), OpenMPI)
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
	if r.Algorithm == OpenMPI {
		return r, checkRadices(r.Shape, anyPick, r.Op, false, "")
	}
	r.shapes[subgroup.Network] = r.Shape
	a := s.catalog.find(r.Op, r.Algorithm)
	return r, checkRadices(r.Shape, a, r.Op, a.Fans, "")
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
		r.messages[groupers[i].Level] = level.Messages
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
		if level.Algorithm == OpenMPI && groupers[i].Level <= subgroup.Node && !r.Op.Blockwise() {
			*at = level.Shape
			if err := checkRadices(*at, anyPick, r.Op, false, key); err != nil {
				return err
			}
			continue
		}
		names := s.LevelAlgorithms(r.Op)
		if inSwitch[r.Op] != nil {
			names = append(names, InSwitch)
		}
		if level.Algorithm, err = param.ParseChoice(level.Algorithm, names); err != nil {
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

// anyPick stands for any algorithm that [OpenMPI] picks, whose radix is not a rule's to give.
var anyPick = &schedule.Algorithm{Name: OpenMPI}

func checkRadices(s Shape, a *schedule.Algorithm, op schedule.Op, comesDown bool, key string) *RuleError {
	if len(s.Radix) > 0 && a.WithRadix != nil {
		a, comesDown = a.WithRadix, false
	}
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
		if rivals && r.Overlaps(other.Rule) {
			return badRule("from_bytes", "rule %d also covers %s of %d bytes on this layout; make the ranges meet without overlapping", i+1, r.Op, max(r.From, other.From))
		}
	}
	return nil
}
