package tune

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// conclude runs each scenario as a user would with the rules, so that its rows are theirs too.
func (s *Study) conclude(ctx context.Context, runner *sweep.Runner, rules []coll.Rule) (*Result, error) {
	found := &Result{Objective: s.options.Objective, Rules: rules, Tolerance: s.options.Tolerance, Varied: len(s.options.Vary) > 0}
	if s.options.Target != nil {
		found.Target = s.options.Target.Name()
		found.OwnDefaults = s.options.Target.Own() != ""
	}
	warnings := s.warnings
	for _, all := range s.series {
		cases := slices.Concat(mapped(all, series.asked)...)
		sortBy(cases, func(v *tuneCase) float64 { return float64(v.index) })
		for _, v := range cases {
			v.chosen = v.withStep(v.chosen)
			found.Cases = append(found.Cases, v.report())
			warnings = append(warnings, v.warnings()...)
		}
	}
	var units []sweep.Unit[*result.Run]
	for _, at := range s.instances {
		tuned := *at.scenario
		tuned.Rules = found.Rules
		found.Scenarios = append(found.Scenarios, &tuned)
		units = append(units, sweep.Unit[*result.Run]{
			Name: "the tuned scenario", Memory: sweep.Footprint(tuned.Backend, at.layout.Size()),
			Input: func(w io.Writer) error {
				fmt.Fprintln(w, "tuned", at.launch.PerRank, at.launch.Timeout)
				return tuned.Fingerprint(w)
			},
			Run: func(ctx context.Context, threads int) *result.Run {
				options := at.launch
				options.Threads = threads
				return launch.Run(ctx, &tuned, options)
			},
		})
	}
	runs, err := sweep.Do(ctx, runner, units)
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		if len(runs) > 1 {
			run.Swept = result.Settings{{Key: "ranks", Value: fmt.Sprint(s.instances[i].layout.Size())}}
		}
	}
	found.Run = result.Merge(runs)
	found.Run.Warnings = append(warnings, found.Run.Warnings...)
	return found, nil
}

// withStep returns a method with the radix and segment that the step insists on. A rule
// needs them for the calls of programs and libraries, which do not come from that step.
func (b *bench) withStep(m coll.Method) coll.Method {
	if b.step.Segment > 0 && b.op != schedule.Barrier {
		m.Segment = b.step.Segment
	}
	if len(b.step.Radix) == 0 {
		return m
	}
	// Each shape takes the radix unless its algorithm has no use for one.
	try := func(next coll.Method) {
		if _, err := b.settings.WithRules(b.rules(&next)); err == nil {
			m = next
		}
	}
	flat := m
	flat.Radix = b.step.Radix
	try(flat)
	for i := range m.Levels {
		next := m
		next.Levels = slices.Clone(m.Levels)
		next.Levels[i].Radix = b.step.Radix
		try(next)
	}
	return m
}

func (b *bench) title() string {
	work := b.op.String()
	if b.op != schedule.Barrier {
		work += fmt.Sprintf(" of %d bytes", b.bytes)
	}
	return work + fmt.Sprintf(" on %d ranks", b.layout.Size())
}

// failure is the error for defaults that fail. A fault that fires in the whole scenario may never do so in one case.
func (b *bench) failure(cause string) *RunError {
	if whole := b.scenario; len(whole.Faults) > 0 && (len(whole.Workload) > 1 || len(b.step.Bytes) > 1) {
		cause += fmt.Sprintf(" (%s is timed alone, and faults count from its start)", b.title())
	}
	return &RunError{cause}
}

// warnings reports what the search could not try.
func (v *tuneCase) warnings() (warnings []string) {
	work := v.title()
	if v.tooLarge > 0 && !v.light() {
		warnings = append(warnings, fmt.Sprintf("%s: %d settings were left out as too long to simulate; --force tries them", work, v.tooLarge))
	}
	for _, e := range v.tried {
		if i := slices.IndexFunc(e.search, func(r *run) bool { return r.Failure != "" }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("%s: settings that failed are left out, first %s: %s", work, e.method, e.search[i].Failure))
			break
		}
	}
	switch {
	case v.winner != nil:
	case v.target == nil:
		warnings = append(warnings, work+" gets no rule: no setting that is open to the search can run it")
	case !v.target.Takes(v.op):
		warnings = append(warnings, fmt.Sprintf("%s gets no rule: an export to %s has none for that op", work, v.target.Name()))
	default:
		warnings = append(warnings, fmt.Sprintf("%s gets no rule: %s has no setting for it that is safe for every program; --assume may allow one", work, v.target.Name()))
	}
	return warnings
}
