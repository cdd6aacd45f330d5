package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/simrun/simrun/hw/host"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// setUp is the microseconds that a library takes to prepare a communicator for two levels: at the
// first such call, and once more at the first such reduce.
type setUp struct{ first, reduce float64 }

// setUpOf follows Open MPI 4.1's han, which is off without rules. Each time it makes an allreduce,
// an allgather and some splits (coll_han_subcomms.c), and a split is an allgather and three allreduces.
func (s *Study) setUpOf(ctx context.Context, job scenario.Scenario) (setUp, error) {
	if s.options.Target == nil || s.options.Target.Name() != coll.OpenMPI {
		return setUp{}, nil
	}
	job.Workload = []scenario.Step{
		{Op: "allreduce", Bytes: []int64{4}, Algorithm: scenario.Auto}, {Op: "allgather", Bytes: []int64{8}, Algorithm: scenario.Auto},
	}
	rows, err := s.rowsWith(ctx, job, nil, false)
	if err != nil {
		return setUp{}, err
	}
	allreduce, allgather := rows[0].Span.Micros(), rows[1].Span.Micros()
	split := allgather + 3*allreduce
	return setUp{allreduce + allgather + 2*split, allreduce + allgather + 4*split}, nil
}

// under returns the set-up that rules cause on a shape.
func (u setUp) under(rules []coll.Rule, shape scenario.Communicator) (micros float64) {
	for _, r := range rules {
		switch {
		case len(r.Levels) == 0 || r.Ranks != shape.Ranks || r.Nodes != shape.Nodes:
		case r.Op == schedule.Reduce:
			return u.first + u.reduce
		default:
			micros = u.first
		}
	}
	return micros
}

func isFlat(m coll.Method) bool { return len(m.Levels) == 0 }

// keepFlat keeps to one level where a program makes too few calls to repay the set-up of two.
func (s *Study) keepFlat(ctx context.Context, a runBatch) error {
	if len(s.programs) == 0 {
		return nil
	}
	for i, at := range s.instances {
		cost, err := s.setUpOf(ctx, *at.scenario)
		if err != nil || cost.first == 0 {
			return err
		}
		cases := slices.Concat(s.series[i]...)
		var reduces, others float64
		for n, saved := range each(a, cases, func(a runBatch, v *tuneCase) float64 { return v.savedByLevels(a) }) {
			if cases[n].op == schedule.Reduce {
				reduces += saved
			} else {
				others += saved
			}
		}
		repaid := others+max(reduces-cost.reduce, 0) > cost.first
		for _, v := range cases {
			v.flat = !repaid || v.op == schedule.Reduce && reduces <= cost.reduce
		}
	}
	return nil
}

// savedByLevels returns the microseconds that the case's calls would lose on one level.
func (v *tuneCase) savedByLevels(a runBatch) float64 {
	best := v.fastest(anyMethod)
	if best == nil || v.calls == 0 || isFlat(best.method()) {
		return 0
	}
	v.idle = 0
	v.settle(a, isFlat)
	flat := v.timeOwn(a).time()
	if c := v.fastest(isFlat); c != nil {
		flat = min(flat, c.entry.time())
	}
	return v.calls * max(flat-best.entry.time(), 0) / float64(host.Microsecond)
}

// seen returns the rules that a library follows. It knows a communicator only by its ranks, so of
// two rules for the same calls it has the first.
func seen(rules []coll.Rule) (kept []coll.Rule) {
	for _, r := range rules {
		if !slices.ContainsFunc(kept, func(first coll.Rule) bool { return first.Op == r.Op && first.Ranks == r.Ranks && first.Overlaps(r) }) {
			kept = append(kept, r)
		}
	}
	return kept
}

// followed returns a rule for each call of a job, as a library would choose.
func followed(target Target, rules []coll.Rule, job *scenario.Scenario) (calls []coll.Rule) {
	ranks, rules := shapeOf(job).Ranks, seen(rules)
	for _, step := range job.Workload {
		op, _ := step.Op.Collective()
		for _, bytes := range step.Bytes {
			serves := func(r coll.Rule) bool { return r.Op == op && r.Covers(bytes) && (r.Ranks == ranks || r.Ranks == 0) }
			rule := coll.Rule{Op: op, From: bytes, Below: bytes + 1}
			rule.Algorithm = target.Own()
			if i := slices.IndexFunc(rules, serves); i >= 0 {
				rule.Method, rule.Named = rules[i].Method, rules[i].Named
			}
			if rule.Algorithm != "" && !slices.ContainsFunc(calls, serves) {
				calls = append(calls, rule)
			}
		}
	}
	return calls
}

// withoutLosers leaves to the library the calls of each rule that costs another shape of as many
// ranks more than it gains its own.
func (s *Study) withoutLosers(ctx context.Context, rules []coll.Rule) ([]coll.Rule, error) {
	if s.options.Target == nil || s.options.Target.Own() == "" || len(s.programs) == 0 || len(s.instances) == 1 {
		return rules, nil
	}
	var all []Total
	for _, p := range s.programs {
		sizes, err := s.timeSizes(ctx, p, rules, false)
		if err != nil {
			return nil, err
		}
		all = append(all, sizes...)
	}
	for i, r := range rules {
		var saved float64
		var shared bool
		for _, t := range all {
			if t.Op == r.Op.String() && t.Shape.Ranks == r.Ranks && r.Covers(t.bytes) {
				saved, shared = saved+t.Before-t.After, shared || t.Shape.Nodes != r.Nodes
			}
		}
		inForce := slices.ContainsFunc(seen(rules), func(kept coll.Rule) bool { return kept.String() == r.String() })
		if shared && inForce && saved < 0 {
			rules[i].Method = named(s.options.Target.Own())
			s.warnings = append(s.warnings, fmt.Sprintf("%s is left to the library, which would also run %s on other nodes, where it loses more", r, r.Method))
		}
	}
	return rules, nil
}
