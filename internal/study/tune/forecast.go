package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/internal/words/table"
	"github.com/simrun/simrun/runtime/coll"
)

// Forecast is what rules should gain a profiled program on one layout.
type Forecast struct {
	// Job is the layout, and Profile what was measured, perhaps on another.
	Job     scenario.Communicator
	Profile scenario.Profile
	// Totals has one for each op and shape, from the longest.
	Totals []Total
	// Empty counts the calls of 0 bytes, which are left out.
	Empty float64
	// OwnDefaults is as in [Result].
	OwnDefaults bool
}

// Total is all calls of an op on a shape, and their microseconds without and with the rules.
type Total struct {
	Op                   string
	Shape                scenario.Communicator
	Calls, Before, After float64
}

// Forecasts simulates every size of a profile with and without some rules. There are none for other workloads.
func (s *Study) Forecasts(ctx context.Context, rules []coll.Rule) (forecasts []Forecast, err error) {
	for _, p := range s.programs {
		f := Forecast{Job: shapeOf(p.once), Profile: *p.once.Profile, Empty: p.empty, OwnDefaults: s.options.Target != nil && s.options.Target.Own() != ""}
		parts, err := p.once.Parts()
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			before, err := s.rowsWith(ctx, *part.Scenario, nil)
			if err != nil {
				return nil, err
			}
			after, err := s.rowsWith(ctx, *part.Scenario, rules)
			if err != nil {
				return nil, err
			}
			for i := range before {
				f.add(&before[i], &after[i], p.calls[before[i].Step], s.options.Objective)
			}
		}
		sortBy(f.Totals, func(t Total) float64 { return -t.Before })
		forecasts = append(forecasts, f)
	}
	return forecasts, nil
}

func (s *Study) rowsWith(ctx context.Context, job scenario.Scenario, rules []coll.Rule) ([]result.Row, error) {
	job.Rules, job.Workload = rules, slices.Clone(job.Workload)
	if s.options.Target != nil {
		job.Rules = followed(s.options.Target, rules, &job)
	}
	for i := range job.Workload {
		if job.Backend == scenario.Sim {
			job.Workload[i].Data = scenario.DataNone
		}
	}
	options := s.options.Launch
	options.PerRank = false
	run := launch.Run(ctx, &job, options)
	if run.Outcome != result.OutcomeOK {
		return nil, errors.New("the profile's sizes cannot all be timed: " + failureOf(run))
	}
	return run.Rows, nil
}

// followed returns a rule for each call of a job, as a library would choose: it knows a communicator
// only by its ranks, and has its own choice where no rule is.
func followed(target Target, rules []coll.Rule, job *scenario.Scenario) (each []coll.Rule) {
	ranks := shapeOf(job).Ranks
	for _, step := range job.Workload {
		op, _ := step.Op.Collective()
		for _, bytes := range step.Bytes {
			serves := func(r coll.Rule) bool { return r.Op == op && r.Covers(bytes) && (r.Ranks == ranks || r.Ranks == 0) }
			rule := coll.Rule{Op: op, From: bytes, Below: bytes + 1}
			rule.Algorithm = target.Own()
			if i := slices.IndexFunc(rules, serves); i >= 0 {
				rule.Method, rule.Named = rules[i].Method, rules[i].Named
			}
			if rule.Algorithm != "" && !slices.ContainsFunc(each, serves) {
				each = append(each, rule)
			}
		}
	}
	return each
}

func (f *Forecast) add(before, after *result.Row, calls float64, objective result.Objective) {
	shape := scenario.Communicator{Ranks: before.Ranks, Nodes: before.Nodes}
	i := slices.IndexFunc(f.Totals, func(t Total) bool { return t.Op == before.Op && t.Shape == shape })
	if i < 0 {
		i, f.Totals = len(f.Totals), append(f.Totals, Total{Op: before.Op, Shape: shape})
	}
	t := &f.Totals[i]
	t.Calls += calls
	t.Before += calls * objective.Of(before).Micros()
	t.After += calls * objective.Of(after).Micros()
}

// Sum returns the total of all ops and shapes.
func (f *Forecast) Sum() (sum Total) {
	for _, t := range f.Totals {
		sum.Calls, sum.Before, sum.After = sum.Calls+t.Calls, sum.Before+t.Before, sum.After+t.After
	}
	return sum
}

// Gain returns how many times faster the rules make the calls.
func (t Total) Gain() float64 {
	if t.After == 0 {
		return 1
	}
	return t.Before / t.After
}

// Program returns the microseconds of the whole program, of its collectives, and of the whole with
// the rules. Calls that overlap can add up to more than the program took, and then count as all of it.
func (f *Forecast) Program() (before, collectives, after float64) {
	sum := f.Sum()
	before = f.Profile.Time.Micros()
	collectives = min(sum.Before, before)
	return before, collectives, before - collectives + collectives/sum.Gain()
}

// Write writes the forecast for people to read.
func (f *Forecast) Write(w io.Writer) error {
	rows := [][]table.Cell{nil, table.Row(table.Left, "op", "nodes", "ranks", "calls", "defaults_us", "rules_us", "gain")}
	for _, t := range append(slices.Clone(f.Totals), f.Sum()) {
		shape := cmp.Or(t.Shape, f.Job)
		rows = append(rows, table.Row(table.Left, cmp.Or(t.Op, "all"), fmt.Sprint(shape.Nodes), fmt.Sprint(shape.Ranks),
			fmt.Sprintf("%.0f", t.Calls), fmt.Sprintf("%.1f", t.Before), fmt.Sprintf("%.1f", t.After), fmt.Sprintf("%.2fx", t.Gain())))
	}
	var text table.Writer
	text.Table("", rows...)
	fmt.Fprintln(&text)
	if f.Empty > 0 {
		fmt.Fprintf(&text, "Calls of 0 bytes are left out, as libraries return from them at once: %.0f.\n", f.Empty)
	}
	switch before, collectives, after := f.Program(); {
	case before == 0:
		fmt.Fprintln(&text, "The profile does not say how long the program took; one from simrun mpirun gives the whole program's gain.")
	case f.Profile.Ranks != f.Job.Ranks || f.Profile.Nodes != f.Job.Nodes:
		fmt.Fprintf(&text, "The program was timed on %s of %s; profile it on this job for the whole program's gain.\n",
			words.Count(f.Profile.Ranks, "rank"), words.Count(f.Profile.Nodes, "node"))
	default:
		fmt.Fprintf(&text, "The program took %.1f µs, %.0f%% of it in these calls. With the rules, expect %.1f µs: %.2fx.\n", before, 100*collectives/before, after, before/after)
		if !f.OwnDefaults {
			fmt.Fprintln(&text, "That holds if its library is now as fast as simrun's defaults.")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
