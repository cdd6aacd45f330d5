package coll

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/runtime/subgroup"
)

// Part is one algorithm that a plan runs in one group.
type Part struct {
	// Group is nil for a flat algorithm.
	Group     *subgroup.Group
	Algorithm *schedule.Algorithm
	// Call is that of the group's first member, for the first segment.
	Call schedule.Call
	// Shared says that it runs on the shared-memory engine.
	Shared bool
}

// Parts returns all that the plan runs, group by group.
func (p *Plan) Parts() []Part {
	parts, _ := p.parts()
	return parts
}

func (p *Plan) parts() (parts []Part, notes []string) {
	if p.layers == nil {
		return []Part{{Algorithm: p.flat[0].algorithm, Call: p.flat[0].call}}, nil
	}
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	for _, sub := range p.tree.Groups() {
		for direction, c := range p.at(sub) {
			if c.algorithm == nil {
				continue
			}
			part, asked := Part{Group: sub}, c.algorithm
			p.levelCall(&part.Call, asked.Op, sub, 0, p.segment)
			if why := p.settle(&c, &part.Call); why != "" {
				note("a hierarchical %s ran %s in place of %s at the %s level: %s", p, c.algorithm.Name, asked.Name, sub.Level, why)
			}
			if circles := p.tree.circles[sub]; circles != nil && c.algorithm.Phases != nil {
				if part.Shared = p.fits(&circles[direction], &part.Call); !part.Shared {
					note("a hierarchical %s went as messages at the %s level, having no shared buffers that fit; see %s", p.request.Op, sub.Level, payloadGroups.Key)
				}
			}
			part.Algorithm = c.algorithm
			parts = append(parts, part)
		}
	}
	return parts, notes
}

// Warnings reports each way in which the plan departs from what was asked, and what
// each level runs if the parameters ask for that. It takes time for each group.
func (p *Plan) Warnings() []string {
	if p.layers == nil {
		if p.note == "" {
			return nil
		}
		return []string{p.note}
	}
	parts, warnings := p.parts()
	warnings = append(warnings, p.notes...)
	if !p.group.settings.verbose {
		return warnings
	}
	for _, part := range parts {
		engine := "messages"
		if part.Shared {
			engine = "shared memory"
		}
		text := fmt.Sprintf("%s: the %s level runs %s %s, radix %v, on %s", p, part.Group.Level, part.Algorithm.Name, part.Algorithm.Op, part.Call.Radix, engine)
		if !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	return warnings
}

// Messages estimates how many messages one run of the plan sends.
func (p *Plan) Messages() float64 {
	var messages float64
	for _, part := range p.Parts() {
		count := float64(part.Call.Size)
		if part.Algorithm.Messages != nil {
			count = float64(part.Algorithm.Messages(&part.Call))
		}
		messages += count
	}
	if p.piece > 0 {
		messages *= max(float64(p.request.Bytes)/float64(p.piece), 1)
	}
	return messages * float64(p.segments)
}
