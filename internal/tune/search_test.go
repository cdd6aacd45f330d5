package tune

import (
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/simrun/simrun/internal/sweep"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/result"
)

func study(t *testing.T, text string, o Options) *Study {
	t.Helper()
	doc, err := scenarios.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(doc, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func tuned(t *testing.T, text string, o Options) *Result {
	t.Helper()
	found, err := study(t, text, o).Run(t.Context(), &sweep.Runner{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// allLists returns every list of radices whose rounds n ranks can need.
func allLists(n int, first []int, product int) (lists [][]int) {
	for k := 2; k <= max(n, 2); k++ {
		list := append(slices.Clone(first), k)
		if lists = append(lists, list); product*k < n {
			lists = append(lists, allLists(n, list, product*k)...)
		}
	}
	return lists
}

// allShapes returns every choice for a tier, but one of those that take the same steps.
func allShapes(b *bench, base setting, i int) (shapes []coll.Shape) {
	t := &base.tiers[i]
	distinct := func(candidates []coll.Shape) []coll.Shape {
		seen := map[uint64]bool{}
		return slices.DeleteFunc(candidates, func(shape coll.Shape) bool {
			m := base.with(i, shape).method()
			plan := b.plan(&m)
			if plan == nil || !plan.AsAsked() {
				return true
			}
			identity := b.identify(plan, 0)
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
			if outs = append(outs, coll.Shape{Algorithm: o.name, Radix: ins[0].Radix, RadixOut: list}); j < len(ins) {
				ins[j].RadixOut = lists[0]
			}
		}
		outs = distinct(outs)
		for _, in := range distinct(ins) {
			for _, out := range outs {
				shapes = append(shapes, coll.Shape{Algorithm: o.name, Radix: in.Radix, RadixOut: out.RadixOut})
			}
		}
	}
	return distinct(shapes)
}

// everything returns the whole product of structures, algorithms, radices and segments.
func everything(b *bench) (methods []coll.Method) {
	for _, shape := range b.structures() {
		base := setting{structure: shape, shapes: make([]coll.Shape, len(shape.tiers))}
		settings := []setting{base}
		for i := range shape.tiers {
			var next []setting
			for _, choice := range allShapes(b, base, i) {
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

// exhaust runs every distinct setting of a scenario's one case, with no bound, and returns the best.
func exhaust(t *testing.T, text string, o Options) (best *entry, runs int) {
	t.Helper()
	b := study(t, text, o).series[0][0][0].bench
	b.mostMessages = never
	b.enter(func(runs []*run) bool {
		for _, r := range runs {
			r.outcome, r.done = r.execute(t.Context(), 1), true
		}
		return true
	}, false, everything(b)...)
	return b.ranked()[0], b.runs
}

type small struct {
	preset                string
	nodes, sockets, cores int
	step, more            string
	objective             result.Objective
}

func (s small) String() string {
	return fmt.Sprintf("{cluster: {preset: %s, nodes: %d, node: {sockets: %d, cores_per_socket: %d}%s}, workload: [{%s, data: none}]}",
		s.preset, s.nodes, s.sockets, s.cores, s.more, s.step)
}

func TestSearchComesWithinOnePercentOfTheBestInATenthOfTheRuns(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("15,000 runs are too slow for the race detector; make test-accuracy runs them")
	}
	for _, s := range []small{
		{preset: "opa-100", nodes: 11, sockets: 1, cores: 1, step: "op: barrier"},
		{preset: "ib-edr", nodes: 2, sockets: 1, cores: 5, step: "op: barrier"},
		{preset: "opa-100", nodes: 1, sockets: 1, cores: 10, step: "op: barrier", objective: result.Max},
		{preset: "roce-100", nodes: 11, sockets: 1, cores: 1, step: "op: allreduce, bytes: 256"},
		{preset: "opa-100", nodes: 2, sockets: 1, cores: 5, step: "op: allreduce, bytes: 256", objective: result.Avg},
		{preset: "ib-fdr", nodes: 3, sockets: 1, cores: 3, step: "op: allreduce, bytes: 2KiB"},
		{preset: "ib-hdr", nodes: 8, sockets: 1, cores: 4, step: "op: bcast, bytes: 8"},
		{preset: "ib-hdr", nodes: 1, sockets: 2, cores: 4, step: "op: bcast, bytes: 16KiB", objective: result.Max},
		{preset: "ib-ndr", nodes: 32, sockets: 1, cores: 1, step: "op: reduce, bytes: 8", more: ", topology: {kind: fat-tree, down: [8, 4], up: [2]}"},
		{preset: "opa-100", nodes: 24, sockets: 1, cores: 1, step: "op: gather, bytes: 16KiB"},
	} {
		t.Run(fmt.Sprint(s.step, " on ", s.nodes, "x", s.sockets, "x", s.cores), func(t *testing.T) {
			t.Parallel()
			o := Options{Objective: s.objective}
			c := tuned(t, s.String(), o).Cases[0]
			best, runs := exhaust(t, s.String(), o)
			t.Logf("%.4f of the best time, in %d of %d runs", float64(c.Best.Time)/best.time(), c.Runs, runs)
			if float64(c.Best.Time) > 1.01*best.time() || 10*c.Runs > runs {
				t.Errorf("found %s; the best is %s", c.Best.Method, best.method)
			}
		})
	}
}
