// Package confirm runs an installed MPI library on a scenario's cluster, with and without
// the export of tuned rules, and keeps what pays.
package confirm

import (
	"context"
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/model"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/datatype"
	"github.com/simrun/simrun/runtime/schedule"
)

// Options say how calls are timed.
type Options struct {
	Objective result.Objective
	Launch    backend.Options
}

// Call is a collective of one size on one layout, and its times.
type Call struct {
	Op           schedule.Op
	Nodes, Ranks int
	Bytes        int64
	// Tuned says that it is a size of the scenario's, and not one between them.
	Tuned bool
	// Without and With are the library's times, and Predicted simrun's for the rule; 0 if none is left.
	Without, With, Predicted result.Time
	// Dropped says that the tuned rule no longer serves it.
	Dropped bool
	// Own says that the tuned rule left it to the library anyway.
	Own bool

	step *scenario.Step
}

// Gain returns how many times faster the export makes the call.
func (c *Call) Gain() float64 { return float64(max(c.Without, 1)) / float64(max(c.With, 1)) }

// Result is the rules that pay, and the calls that show it.
type Result struct {
	Library string
	Rules   []coll.Rule
	Calls   []Call
}

// mostRounds bounds the runs with an export. Rules share settings, so dropping one can change the others' times.
const mostRounds = 4

// Run confirms rules on the scenarios, one for each layout, that they were tuned on.
func (l *Library) Run(ctx context.Context, scenarios []*scenario.Scenario, rules []coll.Rule, o Options) (*Result, error) {
	layouts := make([]layout, len(scenarios))
	for i, s := range scenarios {
		at, err := newLayout(s, rules)
		if err != nil {
			return nil, err
		}
		times, err := l.time(ctx, at.scenario, nil, at.calls, o)
		if err != nil {
			return nil, err
		}
		for i := range at.calls {
			c := &at.calls[i]
			c.Without = times[i]
			c.Own = slices.ContainsFunc(rules, func(r coll.Rule) bool { return serves(r, *c) && r.Algorithm == l.target.Own() })
		}
		layouts[i] = at
	}
	found := &Result{Library: l.Version, Rules: rules}
	for round := 1; ; round++ {
		found.Calls = nil
		for _, at := range layouts {
			times, err := l.time(ctx, at.scenario, found.Rules, at.calls, o)
			if err != nil {
				return nil, err
			}
			for i := range at.calls {
				at.calls[i].With = times[i]
			}
			found.Calls = append(found.Calls, at.calls...)
		}
		paying, changed := keepPaying(found.Rules, found.Calls, l.target.BySize)
		paying, leaked := withoutLeaks(paying, found.Rules, found.Calls, l.target)
		if !changed && !leaked || round == mostRounds {
			break
		}
		found.Rules = paying
	}
	found.Calls = nil
	for _, at := range layouts {
		if err := at.predict(ctx, found.Rules, o); err != nil {
			return nil, err
		}
		found.Calls = append(found.Calls, at.calls...)
	}
	return found, nil
}

// layout is a scenario without its noise and faults, under which single calls could not be compared.
type layout struct {
	scenario scenario.Scenario
	calls    []Call
}

// newLayout lists each op's tuned sizes, the powers of two between them, and the first size of each rule there.
func newLayout(s *scenario.Scenario, rules []coll.Rule) (layout, error) {
	placement, err := s.Place()
	if err != nil {
		return layout{}, err
	}
	at := layout{scenario: *s}
	at.scenario.Backend, at.scenario.Cluster.Noise, at.scenario.Faults, at.scenario.Expect = scenario.Sim, model.Noise{}, nil, nil
	for _, op := range schedule.Ops() {
		call := Call{Op: op, Nodes: placement.Nodes, Ranks: len(placement.Slots)}
		var tuned []int64
		for i, step := range s.Workload {
			if is, ok := step.Op.Collective(); ok && is == op {
				tuned, call.step = append(tuned, step.Bytes...), &s.Workload[i]
			}
		}
		if tuned == nil {
			continue
		}
		sizes, least, most := slices.Clone(tuned), slices.Min(tuned), slices.Max(tuned)
		for bytes := int64(8); bytes < most; bytes *= 2 {
			sizes = append(sizes, bytes)
		}
		for _, r := range rules {
			call.Bytes = r.From
			if serves(r, call) {
				sizes = append(sizes, r.From)
			}
		}
		slices.Sort(sizes)
		for _, bytes := range slices.Compact(sizes) {
			call.Bytes, call.Tuned = bytes, slices.Contains(tuned, bytes)
			if bytes >= least && bytes <= most && slices.ContainsFunc(rules, func(r coll.Rule) bool { return serves(r, call) }) {
				at.calls = append(at.calls, call)
			}
		}
	}
	return at, nil
}

func serves(r coll.Rule, c Call) bool {
	return r.Op == c.Op && r.Ranks == c.Ranks && r.Nodes == c.Nodes && r.Covers(c.Bytes)
}

// predict simulates the calls that still have a rule, with the datatypes of the program.
func (at layout) predict(ctx context.Context, rules []coll.Rule, o Options) error {
	s := at.scenario
	s.Rules, s.Workload = rules, nil
	var ruled []*Call
	for i := range at.calls {
		c := &at.calls[i]
		c.Dropped = !slices.ContainsFunc(rules, func(r coll.Rule) bool { return serves(r, *c) })
		if c.Dropped {
			continue
		}
		element := datatype.Float64
		if c.Bytes%element.Size() != 0 {
			element = datatype.Uint8
		}
		step := *c.step
		step.Bytes, step.Type, step.Reduce, step.Data = []int64{c.Bytes}, &element, datatype.Sum, scenario.DataNone
		step.Algorithm, step.Radix, step.Segment, step.Sync = scenario.Auto, nil, 0, scenario.SyncAligned
		s.Workload, ruled = append(s.Workload, step), append(ruled, c)
	}
	if len(ruled) == 0 {
		return nil
	}
	run := launch.Run(ctx, &s, o.Launch)
	if len(run.Errors) > 0 {
		return fmt.Errorf("the sizes between the tuned ones cannot be simulated: %w", &run.Errors[0])
	}
	for i, c := range ruled {
		c.Predicted = o.Objective.Of(&run.Rows[i])
	}
	return nil
}
