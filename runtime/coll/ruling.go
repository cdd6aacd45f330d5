package coll

import (
	"fmt"
	"math"
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Reach is how far a rule serves other layouts: up to this factor in nodes, and in ranks per node.
const Reach = 2

// distance is 0 for the rule's own layout, and infinite beyond its reach. A rule for
// any layout comes after one for just this one, and before those of others.
func (r *rule) distance(g *Group) float64 {
	if r.Ranks == 0 {
		return math.SmallestNonzeroFloat64
	}
	factor := func(a, b int) float64 { return float64(max(a, b)) / float64(min(a, b)) }
	across := factor(r.Nodes, g.nodes())
	within := factor(r.Ranks*g.nodes(), g.size*r.Nodes)
	if max(across, within) > Reach {
		return math.Inf(1)
	}
	return across*within - 1
}

// holds reports whether a call is within the rule's bounds.
func (r *rule) holds(bytes int64, ranks int) bool {
	if r.AllBlocks {
		bytes *= int64(ranks)
	}
	return r.Covers(bytes) && r.coversRanks(ranks)
}

// sharesMemory reports whether the groups of a level may run on shared buffers.
func (p *Plan) sharesMemory(level subgroup.Level) bool {
	if p.slicing != nil && p.slicing.above[level] {
		return false // only the groups' first members have rings there
	}
	return level <= subgroup.Node && p.group.settings.shared && (p.rule == nil || !p.rule.messages[level])
}

func (g *Group) countNodes() int {
	seen := map[int32]bool{}
	for rank := range g.size {
		seen[g.layout.Place(g.WorldRank(rank)).Node] = true
	}
	return len(seen)
}

// follow finds the rule for the plan's request, if there is one, and takes its segment.
func (p *Plan) follow(name string) {
	g, r := p.group, &p.request
	nearest := math.Inf(1)
	for _, candidate := range g.settings.rules {
		if candidate.Op != r.Op || name != Auto && (!candidate.Named || candidate.Algorithm != name) {
			continue
		}
		// Each rank of a call with unequal blocks has its own size, so they could disagree.
		if r.Unequal || !candidate.holds(r.Bytes, g.size) {
			continue
		}
		if d := candidate.distance(g); d < nearest || d == nearest && p.rule != nil && p.rule.Named && !candidate.Named {
			p.rule, nearest = candidate, d
		}
	}
	if p.rule == nil {
		return
	}
	if r.Segment == 0 {
		p.divide(p.rule.Segment)
		if !p.tooShort(p.rule, p.segment) {
			p.divide(p.fitSegment(p.rule, p.rule.Segment))
		}
	}
	suits := p.rule.Algorithm == OpenMPI || p.rule.Algorithm == Hierarchical && r.unsuitedHierarchy() == "" ||
		p.serves(g.settings.catalog.find(r.Op, p.rule.Algorithm)) && !p.tooShort(p.rule, p.lastPiece())
	if !suits && name == Auto {
		p.rule, p.declined = nil, p.rule
		p.divide(r.Segment)
	}
}

// ruleWarnings reports a call that the rules left to the table of [Auto], or served from another layout.
func (p *Plan) ruleWarnings() []string {
	g, r := p.group, &p.request
	switch {
	case len(g.settings.rules) == 0:
		return nil
	case p.declined != nil:
		return []string{fmt.Sprintf("%s: the rule for %s names %s, which cannot serve the %s, so auto's own table chose", rulesParam.Key, p.declined.Rule, p.declined.Algorithm, p)}
	case p.automatic:
		return []string{fmt.Sprintf("%s has no rule for the %s on %s, so auto's own table chose", rulesParam.Key, p, layoutText(g.size, g.nodes()))}
	case p.rule != nil && p.rule.Ranks > 0 && p.rule.distance(g) > 0:
		return []string{fmt.Sprintf("%s: %s on %s follows rules that were tuned on %s", rulesParam.Key, r.Op, layoutText(g.size, g.nodes()), layoutText(p.rule.Ranks, p.rule.Nodes))}
	}
	return nil
}

// radices returns what the shape gives an algorithm that takes part in op, or else the usual radices.
func (s *Shape) radices(a *schedule.Algorithm, op schedule.Op, in, out schedule.Radices) (_, _ schedule.Radices) {
	pick := func(given []int, usual schedule.Radices) schedule.Radices {
		if len(given) == 0 || a.Radix == schedule.NoRadix || a.Radix == schedule.PerRound && slices.Min(given) < 2 {
			return usual
		}
		return given
	}
	out = pick(s.Out(), out)
	if a.Op == schedule.Bcast && roundTrip(op) {
		return out, out
	}
	return pick(s.Radix, in), out
}
