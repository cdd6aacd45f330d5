package main

import (
	"context"
	"slices"

	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// method is one that the table may use.
type method struct {
	coll.Method

	// from and to are the sizes at which it is tried.
	from, to int64
	// textbook says that it is a flat algorithm with nothing set.
	textbook bool
}

// A tuned method is tried at sizes within this factor of those that it was tuned for.
const reach = 8

// effort is the share of its usual budget that the tuner gets, as it needs no radix for each round.
const effort = 0.08

func largestTuned(op schedule.Op) int64 {
	if op.Blockwise() {
		return 64 << 10
	}
	return 256 << 10
}

// tunedOn returns the layouts on which the tuner proposes methods: between nodes, within one, and both.
func tunedOn(op schedule.Op) []layout {
	layouts := []layout{
		{preset: "ib-ndr", nodes: 7, perNode: 1, perSocket: 16},
		{preset: "ib-edr", nodes: 48, perNode: 1, perSocket: 16},
		{preset: "ib-edr", nodes: 1, perNode: 24, perSocket: 12},
		{preset: "opa-100", nodes: 4, perNode: 4, perSocket: 16},
		{preset: "ib-hdr", nodes: 3, perNode: 16, perSocket: 8},
	}
	if allPairs(op) {
		layouts[1].nodes, layouts[4].nodes = 24, 2
	}
	switch op {
	case schedule.Barrier, schedule.Gather, schedule.Scatter: // which are cheap to tune
		layouts = append(layouts,
			layout{preset: "ib-fdr", nodes: 64, perNode: 1, perSocket: 16}, layout{preset: "ib-ndr", nodes: 16, perNode: 8, perSocket: 16})
	case schedule.Scan, schedule.Exscan: // whose segments are the longer, the shorter the chain
		layouts = append(layouts, layout{preset: "ib-hdr", nodes: 3, perNode: 1, perSocket: 16})
	}
	if !op.Blockwise() && coll.HasHierarchy(op) {
		layouts = append(layouts, layout{preset: "ib-edr", nodes: 27, perNode: 20, perSocket: 10})
	}
	return layouts
}

var usualGroupers = []string{"socket", "node", "network"}

// portable reports whether a method suits any layout: it has one radix for all rounds, and its
// groupers are the usual ones, which need no shared buffers of their own.
func portable(l layout, m coll.Method) bool {
	single := func(s coll.Shape) bool { return len(s.Radix) <= 1 && len(s.RadixOut) <= 1 }
	var groupers []string
	for _, level := range m.Levels {
		groupers = append(groupers, level.Grouper)
		if !single(level.Shape) {
			return false
		}
	}
	usual := slices.DeleteFunc(slices.Clone(usualGroupers), func(name string) bool {
		return name == "node" && l.perNode <= l.perSocket || name == "network" && l.nodes == 1
	})
	return single(m.Shape) && (groupers == nil || l.perNode > 1 && slices.Equal(groupers, usual))
}

// complete gives a hierarchical method all the usual levels. One that its layout lacked runs
// what it does by default.
func complete(m coll.Method) coll.Method {
	if m.Algorithm != coll.Hierarchical {
		return m
	}
	levels := make([]coll.Level, len(usualGroupers))
	for i, name := range usualGroupers {
		levels[i].Grouper = name
		if j := slices.IndexFunc(m.Levels, func(l coll.Level) bool { return l.Grouper == name }); j >= 0 {
			levels[i] = m.Levels[j]
		}
	}
	m.Levels = levels
	return m
}

// propose returns the flat algorithms, and the tuner's best methods at some sizes.
func propose(ctx context.Context, op schedule.Op) ([]method, error) {
	var methods []method
	add := func(m coll.Method, from, to int64, textbook bool) {
		i := slices.IndexFunc(methods, func(known method) bool { return known.String() == m.String() })
		if i < 0 {
			i, methods = len(methods), append(methods, method{m, from, to, textbook})
		}
		methods[i].from, methods[i].to = min(methods[i].from, from), max(methods[i].to, to)
	}
	for i, l := range tunedOn(op) {
		options := tune.Options{Effort: effort, Only: func(m coll.Method) bool { return portable(l, m) }}
		study, err := l.study(op, options, 8, 2<<10, 16<<10, largestTuned(op))
		if err != nil {
			return nil, err
		}
		if i == 0 {
			estimators, err := study.Estimators(ctx)
			if err != nil {
				return nil, err
			}
			for _, m := range estimators[0].Flat() {
				add(m, 0, largest, true)
			}
		}
		found, err := study.Run(ctx, &sweep.Runner{Jobs: 1}, nil)
		if err != nil {
			return nil, err
		}
		for _, c := range found.Cases {
			to := max(c.Bytes, 128) * reach
			if c.Bytes == largestTuned(op) {
				to = largest
			}
			add(complete(c.Best.Method), c.Bytes/reach, to, false)
		}
	}
	return methods, nil
}
