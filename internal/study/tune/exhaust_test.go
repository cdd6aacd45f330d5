package tune

import (
	"cmp"
	"slices"
	"testing"

	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// allLists returns every list of radices whose rounds n ranks can need.
func allLists(n int, first []int, product int) (lists [][]int) {
	for k := 2; k <= max(n, 2); k++ {
		list := append(slices.Clone(first), k)
		lists = append(lists, list)
		if product*k < n {
			lists = append(lists, allLists(n, list, product*k)...)
		}
	}
	return lists
}

// stepsOf hashes the steps of all ranks, so that settings can be told apart without a run.
func stepsOf(plan *coll.Plan, segment int64) uint64 {
	hash := mix(uint64(segment))
	var round schedule.Round
	for part := range plan.Parts {
		call := part.Call
		if part.Group != nil {
			hash = mix(hash, uint64(part.Group.Members[1]), uint64(part.Group.Level))
		}
		for call.Rank = range call.Size {
			if blocks := cmp.Or(call.InBlocks, call.OutBlocks); blocks != nil {
				call.Bytes = blocks.Sizes[call.Rank]
			}
			for i := 0; part.Algorithm.Round(&call, i, &round); i++ {
				for n, step := range round.Steps {
					hash = mix(hash, uint64(call.Rank), uint64(n), uint64(step.Kind), uint64(step.Peer), uint64(step.Data.Len))
				}
				round.Reset()
			}
			round.Reset()
		}
	}
	return hash
}

// allShapes returns every choice for a tier, but one of those that take the same steps.
func allShapes(b *bench, base setting, i int) (shapes []coll.Shape) {
	t := &base.tiers[i]
	unlike := func(candidates []coll.Shape) []coll.Shape {
		seen := map[uint64]bool{}
		return slices.DeleteFunc(candidates, func(shape coll.Shape) bool {
			m := base.with(i, shape).method()
			plan := b.plan(&m)
			if plan == nil || !plan.AsAsked() {
				return true
			}
			identity := stepsOf(plan, 0)
			defer func() { seen[identity] = true }()
			return seen[identity]
		})
	}
	lists := allLists(t.size, nil, 1)
	for _, o := range t.options {
		var ins, outs []coll.Shape
		switch o.radix {
		case schedule.NoRadix:
			ins = []coll.Shape{{Algorithm: o.name}}
		case schedule.Chains:
			for k := 1; k < max(t.size, 2); k++ {
				ins = append(ins, coll.Shape{Algorithm: o.name, Radix: []int{k}})
			}
		case schedule.PerRound:
			for _, list := range lists {
				ins = append(ins, coll.Shape{Algorithm: o.name, Radix: list})
			}
		}
		if !o.out {
			shapes = append(shapes, ins...)
			continue
		}
		for j, list := range lists {
			outs = append(outs, coll.Shape{Algorithm: o.name, Radix: ins[0].Radix, RadixOut: list})
			if j < len(ins) {
				ins[j].RadixOut = lists[0]
			}
		}
		outs = unlike(outs)
		for _, in := range unlike(ins) {
			for _, out := range outs {
				shapes = append(shapes, coll.Shape{Algorithm: o.name, Radix: in.Radix, RadixOut: out.RadixOut})
			}
		}
	}
	return unlike(shapes)
}

// everything returns the whole product of structures, algorithms, radices and segments, or nil if it has more than so many.
func everything(b *bench, most int) (methods []coll.Method) {
	for _, shape := range b.structures() {
		base := setting{structure: shape, shapes: make([]coll.Shape, len(shape.tiers))}
		settings := []setting{base}
		for i := range shape.tiers {
			var next []setting
			choices := allShapes(b, base, i)
			if len(methods)+len(settings)*len(choices)*len(b.segments()) > most {
				return nil
			}
			for _, choice := range choices {
				for _, s := range settings {
					next = append(next, s.with(i, choice))
				}
			}
			settings = next
		}
		for _, s := range settings {
			for _, segment := range b.segments() {
				methods = append(methods, s.cut(segment).method())
			}
		}
	}
	return methods
}

// distinct returns one of each set of methods that can run and take the same steps, and the work of running them.
func distinct(b *bench, methods []coll.Method) (kept []coll.Method, work float64) {
	seen := map[uint64]bool{}
	for _, m := range methods {
		plan := b.plan(&m)
		if plan == nil || !plan.AsAsked() {
			continue
		}
		if identity := stepsOf(plan, m.Segment); !seen[identity] {
			kept = append(kept, m)
			work += plan.Messages()
			seen[identity] = true
		}
	}
	return kept, work
}

// timeOfRun runs one method.
func timeOfRun(t *testing.T, b *bench, m coll.Method) float64 {
	t.Helper()
	found := (&run{bench: b, method: &m, seed: b.scenario.Seed}).execute(t.Context(), 1)
	if found.Failure != "" {
		t.Fatalf("%s: %s", m, found.Failure)
	}
	return float64(found.Time)
}
