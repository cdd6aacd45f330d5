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
	// Apart is their sum, in which each call starts on idle ranks. In BackToBack each follows one like it.
	// A profile does not say which is nearer.
	Apart, BackToBack Total
	// SetUp is the microseconds that the rules cost the library once.
	SetUp float64
	// Empty counts the calls of 0 bytes, which are left out.
	Empty float64
	// Target is nil if the rules are for simrun.
	Target Target
}

// Total is all calls of an op on a shape, and their microseconds without and with the rules.
type Total struct {
	Op                   string
	Shape                scenario.Communicator
	Calls, Before, After float64

	bytes int64 // if they are of one size
}

// Forecasts simulates every size of a profile with and without some rules. There are none for other workloads.
func (s *Study) Forecasts(ctx context.Context, rules []coll.Rule) (forecasts []Forecast, err error) {
	for _, p := range s.programs {
		f := Forecast{Job: shapeOf(p.once), Profile: *p.once.Profile, Empty: p.empty, Target: s.options.Target}
		apart, err := s.timeSizes(ctx, p, rules, false)
		if err != nil {
			return nil, err
		}
		backToBack, err := s.timeSizes(ctx, p, rules, true)
		if err != nil {
			return nil, err
		}
		f.Apart, f.BackToBack = sum(apart), sum(backToBack)
		for _, sizes := range result.GroupBy(apart, func(t Total) Total { return Total{Op: t.Op, Shape: t.Shape} }) {
			t := sum(sizes)
			t.Op, t.Shape = sizes[0].Op, sizes[0].Shape
			f.Totals = append(f.Totals, t)
		}
		sortBy(f.Totals, func(t Total) float64 { return -t.Before })
		for _, part := range p.parts {
			cost, err := s.setUpOf(ctx, *part.Scenario)
			if err != nil {
				return nil, err
			}
			f.SetUp += cost.under(rules, shapeOf(part.Scenario))
		}
		forecasts = append(forecasts, f)
	}
	return forecasts, nil
}

// timeSizes returns a total for each step and size.
func (s *Study) timeSizes(ctx context.Context, p program, rules []coll.Rule, backToBack bool) (sizes []Total, err error) {
	for _, part := range p.parts {
		before, err := s.rowsWith(ctx, *part.Scenario, nil, backToBack)
		if err != nil {
			return nil, err
		}
		after, err := s.rowsWith(ctx, *part.Scenario, rules, backToBack)
		if err != nil {
			return nil, err
		}
		for i, row := range before {
			calls, time := p.calls[row.Step], s.options.Objective.Of
			sizes = append(sizes, Total{
				Op: row.Op, Shape: scenario.Communicator{Ranks: row.Ranks, Nodes: row.Nodes}, bytes: row.Bytes,
				Calls: calls, Before: calls * time(&row).Micros(), After: calls * time(&after[i]).Micros(),
			})
		}
	}
	return sizes, nil
}

// overlapping is how many calls stand for any number that run back to back.
const overlapping = 16

func (s *Study) rowsWith(ctx context.Context, job scenario.Scenario, rules []coll.Rule, backToBack bool) ([]result.Row, error) {
	job.Rules = rules
	job.Workload = slices.Clone(job.Workload)
	if s.options.Target != nil {
		job.Rules = followed(s.options.Target, rules, &job)
	}
	for i := range job.Workload {
		step := &job.Workload[i]
		if job.Backend == scenario.Sim {
			step.Data = scenario.DataNone
		}
		if backToBack {
			step.Sync, step.Iterations = scenario.SyncNone, overlapping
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

func sum(totals []Total) (all Total) {
	for _, t := range totals {
		all.Calls += t.Calls
		all.Before += t.Before
		all.After += t.After
	}
	return all
}

// Gain returns how many times faster the rules make the calls.
func (t Total) Gain() float64 {
	if t.After == 0 {
		return 1
	}
	return t.Before / t.After
}

// Program returns the microseconds of the whole program with the rules, if its calls take a total.
// Calls that add up to more than the program took count as all of it.
func (f *Forecast) Program(calls Total) float64 {
	before := f.Profile.Time.Micros()
	return before - min(calls.Before, before)*(1-1/calls.Gain()) + f.SetUp
}

// Write writes the forecast for people to read.
func (f *Forecast) Write(w io.Writer) error {
	rows := [][]table.Cell{nil, table.Row(table.Left, "op", "nodes", "ranks", "calls", "defaults_us", "rules_us", "gain")}
	for _, t := range append(slices.Clone(f.Totals), f.Apart) {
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
	if f.SetUp > 0 {
		fmt.Fprintf(&text, "Two levels also cost the library about %.0f µs once, to set them up.\n", f.SetUp)
	}
	switch before := f.Profile.Time.Micros(); {
	case before == 0:
		fmt.Fprintln(&text, "The profile does not say how long the program took; one from simrun mpirun gives the whole program's gain.")
	case f.Profile.Ranks != f.Job.Ranks || f.Profile.Nodes != f.Job.Nodes:
		fmt.Fprintf(&text, "The program was timed on %s of %s; profile it on this job for the whole program's gain.\n",
			words.Count(f.Profile.Ranks, "rank"), words.Count(f.Profile.Nodes, "node"))
	case f.Target != nil && f.Target.Own() == "":
		fmt.Fprintf(&text, "The program took %.0f µs. Its gain depends on %s's own choices, which simrun does not model; run it again with the export.\n", before, f.Target.Name())
	default:
		apart, backToBack := f.Program(f.Apart), f.Program(f.BackToBack)
		fmt.Fprintf(&text, "The program took %.0f µs, up to %.0f%% of it in these calls.\n", before, 100*min(f.Apart.Before/before, 1))
		fmt.Fprintf(&text, "With the rules, expect %.0f µs (%.2fx) if its calls lie apart, and %.0f µs (%.2fx) if they run back to back.\n",
			apart, before/apart, backToBack, before/backToBack)
		if f.Target == nil {
			fmt.Fprintln(&text, "That holds if its library is now as fast as simrun's defaults.")
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
