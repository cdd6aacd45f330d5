package coll

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/param"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Part is one algorithm that a plan runs in one group.
type Part struct {
	// Group is nil for a flat algorithm.
	Group     *subgroup.Group
	Algorithm *schedule.Algorithm
	// Op is what the algorithm does there: its own op, unless it is a half of an allreduce.
	Op schedule.Op
	// Slices is how many times it runs side by side, each among the leaders of a slice. It is mostly 1.
	Slices int
	// Call is that of the group's first member, for the first segment.
	Call schedule.Call
	// Shared says that it runs on the shared-memory engine.
	Shared bool

	asked      *schedule.Algorithm
	why        string // Algorithm is not what was asked
	crowdedOut bool   // of shared memory
}

// Parts yields all that the plan runs, group by group. Each is valid until the next.
func (p *Plan) Parts(yield func(*Part) bool) {
	part := &Part{}
	if p.layers == nil {
		part.Algorithm, part.Op, part.Slices, part.Call = p.flat[0].algorithm, p.request.Op, 1, p.flat[0].call
		yield(part)
		return
	}
	for _, sub := range p.tree.Groups() {
		for direction, c := range p.at(sub) {
			if c.algorithm == nil {
				continue
			}
			count, bytes := p.share(sub)
			*part = Part{Group: sub, Op: c.algorithm.Op, Slices: count, asked: c.algorithm}
			if p.at(sub).inHalves() {
				part.Op = [...]schedule.Op{up: schedule.ReduceScatter, down: schedule.Allgather}[direction]
			}
			p.levelCall(&part.Call, c.algorithm.Op, sub, 0, bytes)
			part.why = p.applyFallbacks(&c, &part.Call)
			if ringLayouts := p.tree.ringLayouts[sub]; ringLayouts != nil && c.algorithm.Phases != nil && p.sharesMemory(sub.Level) {
				part.Shared = p.fits(&ringLayouts[direction], c.algorithm, &part.Call)
				part.crowdedOut = !part.Shared && (!c.algorithm.Slices || c.algorithm.Vector(&part.Call) <= p.group.settings.banks.Fragment)
			}
			part.Algorithm = c.algorithm
			if !yield(part) {
				return
			}
		}
	}
}

// Warnings reports each way in which the plan departs from what was asked, and what
// each level runs if the parameters ask for that. It takes time for each group.
func (p *Plan) Warnings() []string {
	warnings := append(p.ruleWarnings(), p.departures()...)
	if p.substitution != "" {
		warnings = append(warnings, p.substitution)
	}
	return warnings
}

func (p *Plan) departures() []string {
	if p.layers == nil {
		if p.note == "" {
			return nil
		}
		return []string{p.note}
	}
	warnings := slices.Clone(p.notes)
	if p.rule == nil {
		warnings = slices.Concat(warnings, p.group.settings.idle, p.emptyLevels())
	}
	warn := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	for part := range p.Parts {
		level, a := part.Group.Level, part.Algorithm
		if part.why != "" && !p.fromTable() {
			warn("a hierarchical %s ran %s in place of %s at the %s level: %s", p, a.Name, part.asked.Name, level, part.why)
		}
		if p.bypassesRadix(part) {
			lacks := "no radix"
			if part.asked.WithRadix != nil {
				lacks += " but " + radixRabenseifner.Key
			}
			warn("from %s a hierarchical %s runs %s at the %s level, which has %s; raise %s or set coll.%s.algorithm to keep the tree",
				param.FormatSize(p.group.settings.largeMessage), p.request.Op, a.Name, level, lacks, largeMessage.Key, level)
		}
		if part.crowdedOut {
			warn("a hierarchical %s went as messages at the %s level, having no shared buffers that fit; see %s", p.request.Op, level, payloadGroups.Key)
		}
		if p.group.settings.verbose {
			engine := "messages"
			if part.Shared {
				engine = "shared memory"
			}
			warn("%s: the %s level runs %s %s, radix %v, on %s", p, level, a.Name, part.Op, part.Call.Radix, engine)
		}
	}
	return warnings
}

// bypassesRadix reports whether a large reduction leaves out a tree whose radix the user has set.
func (p *Plan) bypassesRadix(part *Part) bool {
	level := &p.group.settings.levels[part.Group.Level]
	return p.request.Op.Reduces() && part.asked.Radix == schedule.NoRadix && level.algorithm == "" && p.rule == nil &&
		(level.treeSet || len(p.request.Radix) > 0)
}

// AsAsked reports whether the plan runs just the algorithms that its request or rule names.
func (p *Plan) AsAsked() bool {
	for part := range p.Parts {
		if part.why != "" {
			return false
		}
	}
	return p.note == "" && p.declined == nil && (p.layers == nil || len(p.notes) == 0)
}

// Messages estimates how many messages one run of the plan sends. Each fragment in shared
// memory counts as one.
func (p *Plan) Messages() float64 {
	var messages float64
	for part := range p.Parts {
		count := float64(part.Call.Size)
		if part.Algorithm.Messages != nil {
			count = float64(part.Algorithm.Messages(&part.Call))
		}
		if part.Shared && !part.Algorithm.Slices {
			count *= float64(p.tree.ringLayouts[part.Group][up].Fragments(part.Call.Bytes, p.skipsLaps()))
		}
		messages += count * float64(part.Slices)
	}
	if p.piece > 0 {
		messages *= max(float64(p.request.Bytes)/float64(p.piece), 1)
	}
	return messages * float64(p.segments)
}
