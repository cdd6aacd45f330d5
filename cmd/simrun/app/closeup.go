package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/backend"
	"github.com/simrun/simrun/internal/launch"
	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/report"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/internal/study/trace"
)

// closeUp is the one run of `simrun run` that is recorded, for --trace and --report. A lone
// run is recorded as it goes; the chosen point of a sweep is run once more, to the same times.
type closeUp struct {
	doc       *scenario.Document
	flags     *runFlags
	recorder  *backend.Recorder // nil if there is nothing to record
	explained explain.Explanation
	missing   string // why a report cannot have one
}

// newCloseUp refuses a trace that cannot be recorded, and changes f.launch to record a lone run.
func newCloseUp(doc *scenario.Document, f *runFlags) (*closeUp, error) {
	c := &closeUp{doc: doc, flags: f}
	switch {
	case f.trace != "":
		if err := checkRecording(doc, "--trace"); err != nil {
			return nil, err
		}
		c.recorder = &backend.Recorder{Limit: trace.Limit}
	case f.report == "":
		return c, nil
	default:
		if err := checkRecording(doc, "explaining a run"); err != nil {
			c.missing = err.Error() // the plan reports any other error
			return c, nil
		}
		c.recorder = &backend.Recorder{Limit: explain.Limit, Forget: true}
	}
	if f.report != "" {
		c.recorder.OnRow = c.explained.Add
	}
	if len(doc.Axes()) == 0 && !f.batch.slurm {
		f.launch.Recorder = c.recorder
	}
	return c, nil
}

// checkRecording is [backend.CheckRecording] for each point of a scenario.
func checkRecording(doc *scenario.Document, what string) error {
	err := doc.Check()
	for i := 0; i < doc.Len() && err == nil; i++ {
		var s *scenario.Scenario
		s, err = doc.Point(i)
		if err == nil {
			err = backend.CheckRecording(s, what)
		}
	}
	return err
}

// record returns the recorded run, and for a sweep says which it is.
func (c *closeUp) record(ctx context.Context, found *sweep.Results) (run *result.Run, which string, err error) {
	if c.recorder == nil || c.flags.launch.Recorder != nil {
		return found.Points[0], "", nil
	}
	i, why := choosePoint(found.Points, c.flags.objective)
	s, err := c.doc.Point(i)
	if err != nil {
		return nil, "", err
	}
	run = found.Points[i]
	if len(run.Swept) > 0 {
		which = fmt.Sprintf("at %s (%v)", why, run.Swept)
	}
	options := c.flags.launch
	options.Recorder = c.recorder
	if launch.Check(s, options) == nil { // or that is how the point failed
		run = launch.Run(ctx, s, options)
	}
	return run, which, ctx.Err()
}

// choosePoint picks the first point that failed, else the best at the first work that has rivals, with its first seed.
func choosePoint(points []*result.Run, objective result.Objective) (index int, why string) {
	if i := slices.IndexFunc(points, func(r *result.Run) bool { return !r.Passed() }); i >= 0 {
		return i, "the first point that failed"
	}
	verdicts := (&result.Sweep{Points: points, Objective: objective}).Verdicts()
	if len(verdicts) == 0 {
		return 0, "the first point"
	}
	best := verdicts[0].Best
	index = slices.IndexFunc(points, func(r *result.Run) bool { return slices.Equal(r.Swept.WithoutSeed(), best.Swept.WithoutSeed()) })
	if len(verdicts) == 1 {
		return index, "the best point"
	}
	return index, "the best point for " + best.Work().String()
}

// writeCloseUp writes the trace and the report, each whatever becomes of the other.
func (a *app) writeCloseUp(ctx context.Context, c *closeUp, plan *sweep.Plan, found *sweep.Results) error {
	f := c.flags
	run, which, err := c.record(ctx, found)
	if err != nil {
		return failed(err)
	}
	if f.trace != "" {
		if which != "" {
			fmt.Fprintf(a.stderr, "%s is the run %s; --set KEY=VALUE picks another\n", f.trace, which)
		}
		err = a.writeTrace(f.trace, strings.TrimSpace(c.doc.Name()+" "+which), c.recorder, run)
	}
	return cmp.Or(err, a.writeReport(f.report, c.doc, func(source report.Source) *report.Page {
		compared := &result.Sweep{Points: found.Points, Defaults: found.Defaults, Objective: f.objective}
		u := &report.CloseUp{Which: which, Rows: c.explained.Rows, Gaps: c.explained.Gaps(), Missing: c.missing}
		return report.OfRun(source, plan.String(), compared, u)
	}))
}
