package tune

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/runtime/schedule"
)

// Options say what to search for.
type Options struct {
	Objective result.Objective
	// Target, if set, narrows the search to what a library can run.
	Target Target
	// Effort, unless 0, is the share of their usual budget that the estimates get.
	Effort float64
	// Tolerance is the share of the best time that a setting may lose for being simpler, or for sharing a rule.
	Tolerance float64
	// Vary are figures for all of whose values, one figure at a time, the settings are chosen. If there
	// are none, Doubts only have their risks reported.
	Vary, Doubts []scenario.Axis
	// Only, if set, narrows it to the methods that pass.
	Only func(coll.Method) bool
	// Repeats is how many seeds, or runs on real hardware, judge a finalist; 0 is the usual number.
	Repeats int
	Launch  backend.Options
}

// RunError says that a scenario fails without any rules, so that there is nothing to improve on.
type RunError struct{ cause string }

func (e *RunError) Error() string { return "the scenario fails as it is: " + e.cause }

// Study is a tune that has been checked, and can run once.
type Study struct {
	options  Options
	sites    []*site
	series   [][]series // by site
	programs []program
	warnings []string
}

// New checks a document. Its sweep gives the layouts and sizes to tune; any other swept key is left as the file has it.
func New(doc *scenario.Document, o Options) (*Study, error) {
	// The rules that it loads are what the tune replaces, and need not exist yet.
	doc, err := doc.Delete(coll.RulesKey)
	if err != nil {
		return nil, err
	}
	s := &Study{options: o}
	points, ignored, err := sweep.Works(doc)
	if err != nil {
		return nil, err
	}
	for _, key := range ignored {
		s.warnings = append(s.warnings, fmt.Sprintf("the sweep of %s is left out: tune follows only those of nodes, ranks, op and bytes", key))
	}
	if err := s.addPrograms(points); err != nil {
		return nil, err
	}
	for _, point := range joinByLayout(points) {
		at, err := newSite(point, &o)
		if err != nil {
			return nil, err
		}
		all, warnings := at.series()
		if len(all) == 0 {
			return nil, point.Errorf("workload", "nothing to tune: add a collective, as in workload: [{op: allreduce, bytes: 8..1MiB}]")
		}
		s.sites, s.series, s.warnings = append(s.sites, at), append(s.series, all), append(s.warnings, warnings...)
	}
	for i, step := range s.sites[0].scenario.Workload {
		if step.Op == scenario.Program {
			s.warnings = append(s.warnings, fmt.Sprintf("step %d is a program, whose calls follow rules but are not searched; add a step for each of its collectives and sizes", i))
		}
	}
	if o.Repeats > 0 && s.sites[0].repeats == 1 {
		s.warnings = append(s.warnings, "repeats have no effect without noise: every seed gives the same time")
	}
	if len(o.Vary) > 0 {
		return s, s.addVariants(doc, o.Vary, false)
	}
	return s, s.addVariants(doc, o.Doubts, true)
}

// joinByLayout makes one scenario of those that have the same ranks and nodes, as a rule cannot tell them apart.
func joinByLayout(points []*scenario.Scenario) []*scenario.Scenario {
	var joined []*scenario.Scenario
	byLayout := map[[2]int]*scenario.Scenario{}
	for _, point := range jobsOf(points) {
		placement, _ := point.Place() // the site's check reports an error
		layout := [2]int{len(placement.Slots), placement.Nodes}
		if first := byLayout[layout]; first != nil {
			for _, step := range point.Workload {
				if !slices.ContainsFunc(first.Workload, func(s scenario.Step) bool {
					return s.Op == step.Op && s.Algorithm == step.Algorithm && slices.Equal(s.Bytes, step.Bytes)
				}) {
					first.Workload = append(first.Workload, step)
				}
			}
			continue
		}
		byLayout[layout], joined = point, append(joined, point)
	}
	return joined
}

// OnHardware reports whether the runs are on the real backend.
func (s *Study) OnHardware() bool { return s.sites[0].scenario.Backend == scenario.Real }

// Files returns the files that the scenario refers to.
func (s *Study) Files() []string { return s.sites[0].scenario.Files() }

// Run searches, and then runs the whole scenario with the rules that it found. Progress,
// if not nil, hears after each batch how many runs are done.
func (s *Study) Run(ctx context.Context, runner *sweep.Runner, progress func(done int)) (*Result, error) {
	var err error
	var done int
	a := func(runs []*run) bool {
		if err == nil && len(runs) > 0 {
			err = doRuns(ctx, runner, runs)
			done += len(runs)
			if err == nil && progress != nil {
				progress(done)
			}
		}
		return err == nil
	}
	all := slices.Concat(s.series...)
	cases := slices.Concat(all...)
	each(a, cases, func(a ask, v *verdict) bool { v.timeDefaults(a); return true })
	if err != nil {
		return nil, err
	}
	for _, v := range cases {
		for _, r := range v.defaults.search {
			if r.Failure != "" {
				return nil, v.failure(r.Failure)
			}
		}
		if v.nodes > 0 {
			continue
		}
		if err := v.adopt(v.defaults.search[0].Ranks, v.defaults.search[0].Nodes); err != nil {
			return nil, err
		}
	}
	s.weigh(all)
	if err := explore(ctx, cases, runner.Jobs); err != nil {
		return nil, err
	}
	each(a, all, func(a ask, s series) bool { s.settle(a); return true })
	if err := s.keepFlat(ctx, a); err != nil {
		return nil, err
	}
	agreed := agree(a, s.options.Target, cases)
	each(a, cases, func(a ask, v *verdict) bool {
		v.judge(a, func(m coll.Method) bool { return agreed.allows(v, m) })
		return true
	})
	rules := each(a, all, func(a ask, s series) []coll.Rule { s.merge(a); return s.rules(a) })
	each(a, cases, func(a ask, v *verdict) bool { v.compareWithOwn(a); return true })
	if err != nil {
		return nil, err
	}
	kept, err := s.withoutLosers(ctx, slices.Concat(rules...))
	if err != nil {
		return nil, err
	}
	return s.conclude(ctx, runner, kept)
}

func doRuns(ctx context.Context, runner *sweep.Runner, runs []*run) error {
	units := make([]sweep.Unit[outcome], len(runs))
	for i, r := range runs {
		b := r.bench
		units[i] = sweep.Unit[outcome]{
			Name:   fmt.Sprintf("%s of %d bytes with %s", b.op, b.bytes, cmp.Or(r.method.String(), "the defaults")),
			Memory: sweep.Footprint(b.scenario.Backend, b.layout.Size()),
			Input: func(w io.Writer) error {
				scenario, err := b.fingerprint()
				fmt.Fprintln(w, "trial", hex.EncodeToString(scenario), b.objective, b.launch.Timeout, b.layout.Size(), b.scenario.Job.RanksPerNode, b.target != nil, b.index, b.bytes, b.named, b.step.Radix, b.step.Segment, r.method, r.seed)
				return err
			},
			Run: r.execute,
		}
	}
	// A batch is a small part of the whole, so its bar and notices would only flicker.
	quiet := *runner
	if quiet.Array == nil {
		quiet.Log = nil
	}
	outcomes, err := sweep.Do(ctx, &quiet, units)
	if err != nil {
		return err
	}
	for i, r := range runs {
		r.outcome, r.done = outcomes[i], true
	}
	return nil
}

func (r *run) execute(ctx context.Context, threads int) outcome {
	b := r.bench
	s, options := *b.alone, b.launch
	s.Seed, s.Rules, options.Threads, options.PerRank = r.seed, b.rules(r.method), threads, false
	found := launch.Run(ctx, &s, options)
	if len(found.Errors) > 0 || len(found.Rows) == 0 {
		return outcome{Failure: failureOf(found)}
	}
	row := &found.Rows[0]
	return outcome{Time: b.objective.Of(row), Nodes: row.Nodes, Ranks: row.Ranks}
}

func failureOf(run *result.Run) string {
	if len(run.Errors) > 0 {
		return run.Errors[0].Error()
	}
	return "the run ended without a result"
}

// conclude runs each scenario as a user would with the rules, so that its rows are theirs too.
func (s *Study) conclude(ctx context.Context, runner *sweep.Runner, rules []coll.Rule) (*Result, error) {
	found := &Result{Objective: s.options.Objective, Rules: rules, Tolerance: s.options.Tolerance, Varied: len(s.options.Vary) > 0}
	if s.options.Target != nil {
		found.Target, found.OwnDefaults = s.options.Target.Name(), s.options.Target.Own() != ""
	}
	warnings := s.warnings
	for _, all := range s.series {
		cases := slices.Concat(mapped(all, series.asked)...)
		sortBy(cases, func(v *verdict) float64 { return float64(v.index) })
		for _, v := range cases {
			v.chosen = v.withStep(v.chosen)
			found.Cases, warnings = append(found.Cases, v.report()), append(warnings, v.warnings()...)
		}
	}
	var units []sweep.Unit[*result.Run]
	for _, at := range s.sites {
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
			run.Swept = result.Settings{{Key: "ranks", Value: fmt.Sprint(s.sites[i].layout.Size())}}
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
func (v *verdict) warnings() (warnings []string) {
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
	if v.winner == nil && v.target != nil {
		warnings = append(warnings, fmt.Sprintf("%s gets no rule: %s has no setting for it that is safe for every program; --assume may allow one", work, v.target.Name()))
	} else if v.winner == nil {
		warnings = append(warnings, work+" gets no rule: no setting that is open to the search can run it")
	}
	return warnings
}
