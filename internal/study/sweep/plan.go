package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words"
)

// Plan is the runs of one scenario file.
type Plan struct {
	doc     *scenario.Document
	options backend.Options
	points  []point
	// defaults are the points with the swept settings left alone, and noDefaults why some are absent.
	defaults   []point
	noDefaults error
}

// NewPlan checks doc, so that no mistake waits until hours into a sweep.
func NewPlan(ctx context.Context, doc *scenario.Document, options backend.Options) (*Plan, error) {
	if err := doc.Check(); err != nil {
		return nil, err
	}
	p := &Plan{doc: doc, options: options, points: make([]point, doc.Len())}
	err := each(ctx, len(p.points), func(i int) (err error) {
		p.points[i], err = newPoint(func() (*scenario.Scenario, error) { return doc.Point(i) })
		return err
	})
	if err != nil {
		return nil, err
	}
	early := p.toCheckEarly()
	return p, each(ctx, len(early), func(i int) error { return early[i].check(options) })
}

// each calls f for 0 to n-1 on all cores, and returns the error of the lowest that failed.
func each(ctx context.Context, n int, f func(i int) error) error {
	units := make([]Unit[error], n)
	for i := range units {
		units[i].Run = func(context.Context, int) error { return f(i) }
	}
	errs, err := Do(ctx, &Runner{}, units)
	return cmp.Or(append(errs, err)...)
}

// toCheckEarly returns the points that get the runtime's checks before anything
// runs. Those lay out every rank, so a huge sweep can afford only some: first the
// points that bring a new value. The others are checked when their turn comes.
func (p *Plan) toCheckEarly() []*point {
	const rankBudget, leastCost = 4 << 20, 256 // a few seconds' worth
	var withNewValue, others []*point
	seen := map[result.Setting]bool{}
	for i, at := range p.points {
		before := len(seen)
		for _, setting := range at.swept {
			seen[setting] = true
		}
		if len(seen) > before {
			withNewValue = append(withNewValue, &p.points[i])
		} else {
			others = append(others, &p.points[i])
		}
	}
	early, spent := slices.Concat(withNewValue, others), 0
	for i, at := range early {
		if spent >= rankBudget {
			return early[:i]
		}
		spent += max(at.ranks, leastCost)
	}
	return early
}

// Runnable refuses a scenario that has nothing to run.
func (p *Plan) Runnable() error {
	if p.points[0].steps > 0 {
		return nil
	}
	s, err := p.points[0].scenario()
	if err != nil {
		return err
	}
	return s.Errorf("workload", "nothing to run: add a step, as in workload: [{op: barrier}]")
}

// String describes the plan, as in "3072 ranks on sim, 1 step, 36 points".
func (p *Plan) String() string {
	largest := slices.MaxFunc(p.points, func(a, b point) int { return a.ranks - b.ranks })
	text := fmt.Sprintf("%s on %s, %s", words.Count(largest.ranks, "rank"), largest.backend, words.Count(largest.steps, "step"))
	if slices.ContainsFunc(p.points, func(at point) bool { return at.ranks != largest.ranks }) {
		text = "up to " + text
	}
	if len(largest.swept) > 0 {
		text += ", " + words.Count(len(p.points), "point")
	}
	if early := len(p.toCheckEarly()); early < len(p.points) {
		text += fmt.Sprintf(" (algorithms and estimates checked at %d of them)", early)
	}
	return text
}

// StartsProcesses reports whether any point runs on the real backend, or other people's programs.
func (p *Plan) StartsProcesses() bool {
	return slices.ContainsFunc(p.points, func(at point) bool { return at.alone })
}

// Files returns the files that the points refer to.
func (p *Plan) Files() []string {
	var files []string
	for _, at := range p.points {
		files = append(files, at.files...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// workKeys match the keys that say what work is done, as opposed to how.
var workKeys = regexp.MustCompile(`^(cluster\.(nodes|node\.(sockets|cores_per_socket))|job\.(ranks|ranks_per_node|hosts|hostfile)|workload\.\d+\.(op|bytes))$`)

// AddDefaults adds the runs that a gain is measured against: one for each
// different work and seed, with all other swept keys as the file has them.
func (p *Plan) AddDefaults() {
	seen := map[string]bool{}
	for _, at := range p.points {
		work := slices.DeleteFunc(slices.Clone(at.swept), func(s result.Setting) bool { return !workKeys.MatchString(s.Key) && s.Key != result.SeedKey })
		if len(work) == len(at.swept) || seen[work.String()] {
			continue
		}
		seen[work.String()] = true
		base, err := newPoint(func() (_ *scenario.Scenario, err error) {
			doc := p.doc
			for _, setting := range work {
				if doc, err = doc.Set(setting.Key, setting.Value); err != nil {
					return nil, err
				}
			}
			return doc.Scenario()
		})
		p.noDefaults = cmp.Or(p.noDefaults, err)
		if err == nil {
			base.swept = work
			p.defaults = append(p.defaults, base)
		}
	}
}

// Results are what a plan's runs found.
type Results struct {
	Points []*result.Run
	// All is the points merged.
	All *result.Run
	// Defaults are the rows of the runs that [Plan.AddDefaults] added.
	Defaults []result.Row
}

// Run does the plan's runs. A point that fails is a result, not an error.
func (p *Plan) Run(ctx context.Context, r *Runner) (*Results, error) {
	var units []Unit[*result.Run]
	for _, at := range p.points {
		units = append(units, at.unit(cmp.Or(at.swept.String(), p.doc.Name()), p.options))
	}
	rowsOnly := p.options
	rowsOnly.PerRank, rowsOnly.Traffic = false, false
	for _, at := range p.defaults {
		units = append(units, at.unit("the defaults", rowsOnly))
	}
	runs, err := Do(ctx, r, units)
	if err != nil {
		return nil, err
	}
	found := &Results{Points: runs[:len(p.points)]}
	for i, run := range found.Points {
		run.Label(p.points[i].swept)
	}
	found.All = result.Merge(found.Points)
	for i, run := range runs[len(p.points):] {
		run.Label(p.defaults[i].swept)
	}
	defaults, noDefaults := result.Merge(runs[len(p.points):]), p.noDefaults
	if len(defaults.Errors) > 0 {
		noDefaults = cmp.Or[error](noDefaults, errors.New(defaults.Errors[0].Error()))
	}
	if noDefaults != nil && len(found.All.Rows) > 0 {
		found.All.Warnings = append(found.All.Warnings, "the defaults did not run, so the gain over them is unknown: "+noDefaults.Error())
	}
	found.Defaults = defaults.Rows
	return found, nil
}
