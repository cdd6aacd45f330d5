package coll

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/subgroup"
)

// noteIdle keeps a warning for each parameter that the others leave without an effect.
func (s *Settings) noteIdle(v *param.Values, groupers []subgroup.Grouper) {
	note := func(format string, args ...any) { s.idle = append(s.idle, fmt.Sprintf(format, args...)) }
	ruled := rulesParam.Get(v) != ""
	if groupSize.IsSet(v) && !ruled && !slices.Contains(groupers, subgroup.Grouper{Level: subgroup.Run}) {
		note("%s has no effect, as %s has no group level without a size; add one there", groupSize.Key, hierarchyParam.Key)
	}
	for i, g := range groupers {
		wider := slices.IndexFunc(groupers[:i], func(earlier subgroup.Grouper) bool { return encloses(earlier.Level, g.Level) })
		if wider >= 0 {
			note("%s in %s has no effect after %s, which leaves it nothing to join; list the nearest level first", g, hierarchyParam.Key, groupers[wider])
		}
	}
	settings := v.All()
	for _, level := range subgroup.Levels() {
		l, prefix := &s.levels[level], "coll."+level.String()+"."
		named := slices.ContainsFunc(groupers, func(g subgroup.Grouper) bool { return g.Level == level })
		for _, setting := range settings {
			name, own := strings.CutPrefix(setting.Key, prefix)
			switch {
			case !own:
			case !named:
				note("%s has no effect, as %s has no %s level; add it there", setting.Key, hierarchyParam.Key, level)
			case "coll."+name == radixRabenseifner.Key && level <= subgroup.Node && l.algorithm != "rabenseifner" && !ruled:
				note("%s has no effect, as that level runs another algorithm; set %salgorithm to rabenseifner", setting.Key, prefix)
			default:
				l.keys = append(l.keys, setting.Key)
			}
		}
	}
}

// encloses reports whether, on every machine, each group of a level lies within one of outer.
func encloses(outer, level subgroup.Level) bool {
	return (outer == subgroup.Socket || outer == subgroup.Node) && subgroup.Cache <= level && level < outer
}

// emptyLevels warns of the parameters of a cache or NUMA level that has no group in the plan.
// The usual levels are left out, as a sweep of nodes or ranks often starts without one of them.
func (p *Plan) emptyLevels() (warnings []string) {
	for _, level := range []subgroup.Level{subgroup.Cache, subgroup.NUMA} {
		if p.tree.has[level] {
			continue
		}
		for _, key := range p.group.settings.levels[level].keys {
			warnings = append(warnings, fmt.Sprintf(
				"%s has no effect, as the %s level joins no ranks: the nodes lack it, or the levels below leave one rank in each", key, level))
		}
	}
	return warnings
}
