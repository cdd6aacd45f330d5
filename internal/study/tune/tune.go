package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/coll"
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
	options   Options
	instances []*instance
	series    [][]series // by instance
	programs  []program
	warnings  []string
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
		at, err := newInstance(point, &o)
		if err != nil {
			return nil, err
		}
		all, warnings := at.series()
		if len(all) == 0 {
			return nil, point.Errorf("workload", "nothing to tune: add a collective, as in workload: [{op: allreduce, bytes: 8..1MiB}]")
		}
		s.instances = append(s.instances, at)
		s.series = append(s.series, all)
		s.warnings = append(s.warnings, warnings...)
	}
	for i, step := range s.instances[0].scenario.Workload {
		if step.Op == scenario.Program {
			s.warnings = append(s.warnings, fmt.Sprintf("step %d is a program, whose calls follow rules but are not searched; add a step for each of its collectives and sizes", i))
		}
	}
	if o.Repeats > 0 && s.instances[0].repeats == 1 {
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
	byLayout := map[scenario.Communicator]*scenario.Scenario{}
	for _, point := range jobsOf(points) {
		layout := shapeOf(point)
		if first := byLayout[layout]; first != nil {
			for _, step := range point.Workload {
				if !slices.ContainsFunc(first.Workload, func(s scenario.Step) bool { return sameCalls(s, step) }) {
					first.Workload = append(first.Workload, step)
				}
			}
			continue
		}
		byLayout[layout] = point
		joined = append(joined, point)
	}
	return joined
}

// OnHardware reports whether the runs are on the real backend.
func (s *Study) OnHardware() bool { return s.instances[0].scenario.Backend == scenario.Real }

// Files returns the files that the scenario refers to.
func (s *Study) Files() []string { return s.instances[0].scenario.Files() }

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
	each(a, cases, func(a runBatch, v *tuneCase) bool { v.timeDefaults(a); return true })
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
	if err := explore(ctx, cases, s.shareCores(runner.Jobs)); err != nil {
		return nil, err
	}
	each(a, all, func(a runBatch, s series) bool { s.settle(a); return true })
	if err := s.keepFlat(ctx, a); err != nil {
		return nil, err
	}
	agreed := s.agreeWithoutLoss(ctx, a, cases)
	each(a, cases, func(a runBatch, v *tuneCase) bool {
		v.judge(a, func(m coll.Method) bool { return agreed.allows(v, m) })
		return true
	})
	rules := each(a, all, func(a runBatch, s series) []coll.Rule { s.merge(a); return s.rules(a) })
	each(a, cases, func(a runBatch, v *tuneCase) bool { v.compareWithOwn(a); return true })
	if err != nil {
		return nil, err
	}
	kept, err := s.withoutLosers(ctx, slices.Concat(rules...))
	if err != nil {
		return nil, err
	}
	return s.conclude(ctx, runner, kept)
}
