// Package suite runs folders of scenarios against their expectations, and reports as go
// test does, and as JUnit XML.
package suite

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/sweep"
)

// maxRuns bounds the runs of one file.
const maxRuns = 1 << 20

// programTimeout ends other people's programs, which can hang where no simulation sees it.
const programTimeout = 10 * time.Minute

// Suite says how to run scenarios.
type Suite struct {
	// Open reads a scenario, with the user's edits.
	Open    func(path string) (*scenario.Document, error)
	Options backend.Options
	// Seeds is the number of runs of each point. The first is as written. Each further one
	// takes the next seed, and shuffles simultaneous events.
	Seeds, Jobs int
	// Program and Flags are what a replay's command has before and after "run FILE".
	Program string
	Flags   []string
	// Out takes each file's report as soon as it and those before it are done.
	Out     io.Writer
	Verbose bool
}

// File is what became of a scenario.
type File struct {
	Path string
	// Err says why it could not run.
	Err   error
	Cases []Case

	doc     *scenario.Document
	alone   bool
	running int
}

// Case is one run.
type Case struct {
	Name    string
	Passed  bool
	Elapsed time.Duration
	// Problems and Replay are kept only for a failure.
	Problems []string
	Replay   string
}

// Failures returns how many of the file's cases failed.
func (f *File) Failures() (count int) {
	for i := range f.Cases {
		if !f.Cases[i].Passed {
			count++
		}
	}
	return count
}

// Run runs the scenarios at paths. Those that start processes come last, one run at a time.
func (s *Suite) Run(ctx context.Context, paths []string) ([]*File, error) {
	var virtual, alone []*File
	for _, path := range paths {
		f := &File{Path: path}
		f.Err = s.load(ctx, f)
		if f.alone {
			alone = append(alone, f)
		} else {
			virtual = append(virtual, f)
		}
	}
	if err := s.runAll(ctx, virtual, &sweep.Runner{Jobs: s.Jobs}); err != nil {
		return nil, err
	}
	return slices.Concat(virtual, alone), s.runAll(ctx, alone, &sweep.Runner{Serial: true})
}

func (s *Suite) load(ctx context.Context, f *File) (err error) {
	if f.doc, err = s.Open(f.Path); err != nil {
		return err
	}
	plan, err := sweep.NewPlan(ctx, f.doc, s.Options)
	if err != nil {
		return err
	}
	if err := plan.Runnable(); err != nil {
		return err
	}
	if f.doc.Len()*s.Seeds > maxRuns {
		return fmt.Errorf("%s: %d points with %d seeds are more than the limit of %d runs; use fewer", f.Path, f.doc.Len(), s.Seeds, maxRuns)
	}
	f.Cases = make([]Case, f.doc.Len()*s.Seeds)
	f.alone = plan.StartsProcesses()
	return nil
}

func (s *Suite) runAll(ctx context.Context, files []*File, runner *sweep.Runner) error {
	var mu sync.Mutex
	unreported := files
	report := func() {
		for ; len(unreported) > 0 && unreported[0].running == 0 && ctx.Err() == nil; unreported = unreported[1:] {
			s.print(unreported[0])
		}
	}
	var units []sweep.Unit[bool]
	for _, f := range files {
		f.running = len(f.Cases)
		var memory int64
		for i := range f.Cases {
			point, round := i/s.Seeds, i%s.Seeds
			if round == 0 {
				memory = footprint(f.doc, point)
			}
			units = append(units, sweep.Unit[bool]{Memory: memory, Run: func(ctx context.Context, threads int) bool {
				f.Cases[i] = s.runCase(ctx, f, point, round, threads)
				mu.Lock()
				defer mu.Unlock()
				f.running--
				report()
				return true
			}})
		}
	}
	report()
	if _, err := sweep.Do(ctx, runner, units); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func footprint(doc *scenario.Document, point int) int64 {
	s, err := doc.Point(point)
	if err != nil {
		return 0
	}
	ranks, _ := s.Ranks()
	return sweep.Footprint(s.Backend, ranks)
}

func (s *Suite) runCase(ctx context.Context, f *File, point, round, threads int) Case {
	began := time.Now()
	sc, err := f.doc.Point(point)
	if err != nil {
		return Case{Name: f.Path, Problems: []string{err.Error()}}
	}
	if round > 0 {
		sc.Seed += uint64(round)
		sc.Shuffle = sc.Backend != scenario.Real
	}
	if !sc.Has("job.compute") {
		sc.Job.Compute = scenario.ComputeNone // so that a failure replays
	}
	options := s.Options
	if sc.CommandStep() != nil {
		options.Timeout = cmp.Or(options.Timeout, programTimeout)
	}
	options.Threads = threads
	c := Case{Name: s.caseName(sc)}
	// The plan checks only some points of a large sweep, and bad input is no expected error.
	if err := launch.Check(sc, options); err != nil {
		c.Problems = []string{err.Error()}
	} else {
		run := launch.Run(ctx, sc, options)
		c.Passed = run.Passed()
		if !c.Passed {
			c.Problems = run.Problems()
		}
	}
	c.Elapsed = time.Since(began)
	if !c.Passed {
		c.Replay = s.replay(f.Path, sc, round > 0)
	}
	return c
}

func (s *Suite) caseName(sc *scenario.Scenario) string {
	name := sc.Name
	for _, setting := range sc.Swept {
		name += "/" + setting.Key + "=" + setting.Value
	}
	if s.Seeds > 1 {
		name += fmt.Sprint("/seed=", sc.Seed)
	}
	return name
}
