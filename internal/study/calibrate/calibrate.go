// Package calibrate fits the physical costs of a scenario's cluster to measurements.
package calibrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/sweep"
	"github.com/simrun/simrun/runtime/param"
)

// Options are how to calibrate.
type Options struct {
	// Keep names figures, or keys above them, that stay as the scenario has them.
	Keep []string
	// Jobs is the number of cores to use; 0 means all. It does not change the result.
	Jobs int
	// Progress takes a line for each round.
	Progress io.Writer
}

// Result is a calibration.
type Result struct {
	Figures []Figure
	// Before and After compare all rows with the scenario as given and as fitted.
	Before, After *compare.Result
	// Used is how many rows the fit drew.
	Used int
	// Confounded has the sets of fitted figures that the data can hardly tell apart.
	Confounded [][]string
	// Jobs has the jobs that were slower or faster than the figures say, beyond doubt.
	Jobs []Job

	doc *scenario.Document
	// strained has the figures that the fit has pushed to a physical bound.
	strained []atBound
}

// ErrNoRows says that none of the rows could be run.
var ErrNoRows = errors.New("none of the rows can be run, so there is nothing to fit")

// Calibrate fits the scenario of doc, for which the bench was made. With [ErrNoRows], the
// result has only Before. With [ErrUnexplained] it also has After, but no figures.
func Calibrate(ctx context.Context, doc *scenario.Document, bench *compare.Bench, o Options) (*Result, error) {
	s, err := doc.Scenario()
	if err != nil {
		return nil, err
	}
	if s.Cluster.LogGP != nil {
		return nil, s.Errorf("cluster.loggp", "calibrate fits the fabric model, which this key replaces; remove it")
	}
	f := &fit{bench: bench, runner: &sweep.Runner{Jobs: o.Jobs}}
	if f.figures, err = figuresOf(s); err != nil {
		return nil, err
	}
	if err := f.hold(o.Keep); err != nil {
		return nil, err
	}
	r := &Result{doc: doc}
	if r.Before, err = bench.Compare(ctx, f.runner, nil); err != nil {
		return nil, err
	} else if r.Before.Overall.Rows == 0 {
		return r, ErrNoRows
	}
	f.data = sample(bench, r.Before.Rows)
	r.Used = len(f.data)
	fmt.Fprintf(o.Progress, "fitting to %d of %d rows; the median error is %.1f%% at the start\n", r.Used, len(bench.Rows), 100*r.Before.Overall.Median)
	seen, err := f.search(ctx, r.Before.Rows, o.Progress)
	if err != nil {
		return nil, err
	}
	if err := f.report(r, seen); err != nil {
		return nil, err
	}
	if r.After, err = bench.Compare(ctx, f.runner, f.edit(f.values)); err != nil {
		return nil, err
	}
	if err := f.verdict(r); err != nil {
		return &Result{Before: r.Before, After: r.After, Used: r.Used}, err
	}
	return r, nil
}

// hold sets aside the figures that are not to be fitted.
func (f *fit) hold(keep []string) error {
	var keys []string
	for i := range f.figures {
		keys = append(keys, f.figures[i].key)
	}
	for _, name := range keep {
		found := false
		for i, key := range keys {
			if strings.Contains("."+strings.Replace(key, ".*", "", 1)+".", "."+strings.ToLower(name)+".") {
				f.figures[i].held, found = "kept by --keep", true
			}
		}
		if near, _ := param.Nearest(name, keys); !found {
			return fmt.Errorf("--keep %s: there is no such figure; the nearest is %s", name, strings.Replace(near, ".*", "", 1))
		}
	}
	for i := range f.figures {
		g := &f.figures[i]
		for r := range f.bench.Rows {
			if slices.ContainsFunc(f.bench.Rows[r].Swept, func(s scenario.Setting) bool { return s.Key == strings.TrimPrefix(g.key, "params.") }) {
				g.held = "the measurements sweep it"
			}
		}
		if g.start == 0 && g.usual == 0 && g.held == "" {
			g.held = "turned off in the scenario"
		}
		f.values = append(f.values, g.start)
		if g.held == "" && !g.threshold() {
			f.free = append(f.free, i)
		}
	}
	if len(f.free) == 0 {
		return errors.New("--keep leaves no cost to fit; simrun compare shows the errors of a scenario as it is")
	}
	return nil
}
