package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/sweep"
	"github.com/simrun/simrun/internal/trace"
	"github.com/simrun/simrun/scenarios"
	"github.com/simrun/simrun/scenarios/launch"
	"github.com/simrun/simrun/scenarios/result"
)

// closeUp is the one run of `simrun run` that is recorded. A lone run is recorded as it
// goes; the chosen point of a sweep is run once more, which gives the same times.
type closeUp struct {
	doc      *scenarios.Document
	flags    *runFlags
	recorder *launch.Recorder // nil if nothing asks for one
}

// newCloseUp refuses what cannot be recorded, and changes f.launch to record a lone run.
func newCloseUp(doc *scenarios.Document, f *runFlags) (*closeUp, error) {
	c := &closeUp{doc: doc, flags: f}
	if f.trace == "" {
		return c, nil
	}
	if err := checkRecording(doc, "--trace"); err != nil {
		return nil, err
	}
	c.recorder = &launch.Recorder{Limit: trace.Limit}
	if len(doc.Axes()) == 0 && !f.batch.slurm {
		f.launch.Recorder = c.recorder
	}
	return c, nil
}

// checkRecording is [launch.CheckRecording] for each point of a scenario.
func checkRecording(doc *scenarios.Document, what string) error {
	err := doc.Check()
	for i := 0; i < doc.Len() && err == nil; i++ {
		var s *scenarios.Scenario
		if s, err = doc.Point(i); err == nil {
			err = launch.CheckRecording(s, what)
		}
	}
	return err
}

// record returns the recorded run, and a title that says which it is.
func (c *closeUp) record(ctx context.Context, found *sweep.Results) (*result.Run, string, error) {
	if c.flags.launch.Recorder != nil {
		return found.Points[0], c.doc.Name(), nil
	}
	i, why := choosePoint(found.Points, c.flags.objective)
	s, err := c.doc.Point(i)
	if err != nil {
		return nil, "", err
	}
	options := c.flags.launch
	options.Recorder = c.recorder
	run := found.Points[i]
	if launch.Check(s, options) == nil { // or that is how the point failed
		run = launch.Run(ctx, s, options)
	}
	if len(found.Points[i].Swept) == 0 {
		return run, c.doc.Name(), ctx.Err()
	}
	return run, fmt.Sprintf("%s at %v, %s", c.doc.Name(), found.Points[i].Swept, why), ctx.Err()
}

// choosePoint picks the first point that failed, else the best at the first work that has rivals.
func choosePoint(points []*result.Run, objective result.Objective) (index int, why string) {
	if i := slices.IndexFunc(points, func(r *result.Run) bool { return !r.Passed() }); i >= 0 {
		return i, "the first point that failed"
	}
	verdicts := result.Judge(result.Merge(points).Rows, nil, objective)
	if len(verdicts) == 0 {
		return 0, "the first point"
	}
	best := verdicts[0].Best
	index = slices.IndexFunc(points, func(r *result.Run) bool { return slices.Equal(r.Swept, best.Swept) })
	if len(verdicts) == 1 {
		return index, "the best point"
	}
	return index, "the best point for " + best.Work().String()
}

func (a *app) writeCloseUp(ctx context.Context, c *closeUp, found *sweep.Results) error {
	if c.recorder == nil {
		return nil
	}
	run, title, err := c.record(ctx, found)
	if err != nil {
		return failed(err)
	}
	if c.doc.Len() > 1 {
		fmt.Fprintf(a.stderr, "%s traces %s; --set KEY=VALUE picks another\n", c.flags.trace, title)
	}
	return a.writeTrace(c.flags.trace, title, c.recorder, run)
}
