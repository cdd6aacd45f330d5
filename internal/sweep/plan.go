package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch"
	"github.com/simrun/simrun/scenarios/result"
)

// Plan is the runs of one scenario file, all of which have been checked.
type Plan struct {
	doc     *scenarios.Document
	options launch.Options
	points  []point
	// defaults are the points with the swept settings left alone, and noDefaults why some are absent.
	defaults   []point
	noDefaults error
}

// A point is what is known of a run before it starts. Its scenario is decoded
// again when needed, as a large sweep could not hold them all.
type point struct {
	scenario func() (*scenarios.Scenario, error)
	swept    result.Settings
	backend  scenarios.Backend
	ranks    int
	steps    int
	files    []string
}

// NewPlan checks every point of doc, so that no mistake waits until hours into a sweep.
func NewPlan(ctx context.Context, doc *scenarios.Document, options launch.Options) (*Plan, error) {
	if err := doc.Check(); err != nil {
		return nil, err
	}
	p := &Plan{doc: doc, options: options, points: make([]point, doc.Len())}
	checks := make([]Unit[error], doc.Len())
	for i := range checks {
		checks[i].Run = func(context.Context, int) (err error) {
			p.points[i], err = p.check(func() (*scenarios.Scenario, error) { return doc.Point(i) })
			return err
		}
	}
	errs, err := Do(ctx, &Runner{}, checks)
	return p, cmp.Or(append(errs, err)...)
}

func (p *Plan) check(scenario func() (*scenarios.Scenario, error)) (point, error) {
	s, err := scenario()
	if err != nil {
		return point{}, err
	}
	at := point{scenario: scenario, backend: s.Backend, steps: len(s.Workload), files: s.Files()}
	for _, setting := range s.Swept {
		at.swept = append(at.swept, result.Setting(setting))
	}
	if at.ranks, err = s.Ranks(); err == nil && at.steps > 0 {
		err = launch.Check(s, p.options)
	}
	if err != nil && len(at.swept) > 0 {
		err = fmt.Errorf("%w (at %v)", err, at.swept)
	}
	return at, err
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
	count := func(n int, noun string) string {
		if n != 1 {
			noun += "s"
		}
		return fmt.Sprint(n, " ", noun)
	}
	largest := slices.MaxFunc(p.points, func(a, b point) int { return a.ranks - b.ranks })
	text := fmt.Sprintf("%s on %s, %s", count(largest.ranks, "rank"), largest.backend, count(largest.steps, "step"))
	if slices.ContainsFunc(p.points, func(at point) bool { return at.ranks != largest.ranks }) {
		text = "up to " + text
	}
	if len(largest.swept) > 0 {
		text += ", " + count(len(p.points), "point")
	}
	return text
}

// OnHardware reports whether any point runs on the real backend.
func (p *Plan) OnHardware() bool {
	return slices.ContainsFunc(p.points, func(at point) bool { return at.backend == scenarios.Real })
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
// different work, with all other swept keys as the file has them.
func (p *Plan) AddDefaults() {
	seen := map[string]bool{}
	for _, at := range p.points {
		work := slices.DeleteFunc(slices.Clone(at.swept), func(s result.Setting) bool { return !workKeys.MatchString(s.Key) })
		if len(work) == len(at.swept) || seen[work.String()] {
			continue
		}
		seen[work.String()] = true
		base, err := p.check(func() (_ *scenarios.Scenario, err error) {
			doc := p.doc
			for _, setting := range work {
				if doc, err = doc.Set(setting.Key, setting.Value); err != nil {
					return nil, err
				}
			}
			return doc.Scenario()
		})
		if p.noDefaults = cmp.Or(p.noDefaults, err); err == nil {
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

func (at point) unit(name string, options launch.Options) Unit[*result.Run] {
	return Unit[*result.Run]{
		Name:   name,
		Memory: Footprint(at.backend, at.ranks),
		Input: func(w io.Writer) error {
			s, err := at.scenario()
			if err != nil {
				return err
			}
			fmt.Fprintln(w, "run", options.PerRank, options.Traffic, options.Timeout)
			return s.Fingerprint(w)
		},
		Run: func(ctx context.Context, threads int) *result.Run {
			s, err := at.scenario()
			if err != nil {
				return &result.Run{Outcome: result.OutcomeError, Errors: []result.Error{{Message: err.Error()}}}
			}
			options := options
			options.Threads = threads
			return launch.Run(ctx, s, options)
		},
	}
}

// Footprint guesses the memory of a run, generously, for [Unit.Memory].
func Footprint(backend scenarios.Backend, ranks int) int64 {
	const payloads, simulatedRank, emulatedRank = 128 << 20, 2 << 10, 1 << 20
	if backend == scenarios.Sim {
		return payloads + simulatedRank*int64(ranks)
	}
	return payloads + emulatedRank*int64(ranks)
}
