// Package calibrate fits the physical costs of a scenario's cluster to measurements.
package calibrate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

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

	doc *scenario.Document
}

// ErrNoRows says that none of the rows could be run.
var ErrNoRows = errors.New("none of the rows can be run, so there is nothing to fit")

// Calibrate fits the scenario of doc, for which the bench was made. With [ErrNoRows], the
// result has only Before.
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
	f.data = sample(r.Before.Rows)
	r.Used = len(f.data)
	fmt.Fprintf(o.Progress, "fitting to %d of %d rows; the median error is %.1f%% at the start\n", r.Used, len(bench.Rows), 100*r.Before.Overall.Median)
	seen, err := f.search(ctx, o.Progress)
	if err == nil {
		err = f.report(r, seen)
	}
	if err == nil {
		r.After, err = bench.Compare(ctx, f.runner, f.edit(f.values))
	}
	return r, err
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
		if g.start == 0 && g.held == "" {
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

const (
	// After the fewest rounds, the fit goes on only while each lowers the cost convincingly.
	fewestRounds, mostRounds = 6, 14
	// Thresholds are moved in this round, once the rest is near enough to judge them.
	scanRound = 4
)

// search runs the fit, and returns which thresholds the data shows.
func (f *fit) search(ctx context.Context, progress io.Writer) (seen map[int]bool, err error) {
	if f.residuals, err = f.residualsAt(ctx, f.values, f.all()); err != nil {
		return nil, err
	}
	f.slopes, seen = mat.NewDense(len(f.data), len(f.free), nil), map[int]bool{}
	for round, gain := 1, 0.0; round <= fewestRounds || round <= mostRounds && gain > convincing; round++ {
		if round == scanRound {
			if err := f.capLineRate(ctx); err != nil {
				return nil, err
			}
		}
		// A wide scale at first keeps rows that are far off from passing as outliers.
		f.rescale(0.8 / math.Pow(2.5, float64(round)))
		before := f.cost(f.values, f.residuals)
		// Most rows depend on few figures, so only some rounds look at all of them.
		thorough := round%3 == 1
		err := f.differentiate(ctx, &f.point, float64(1-round%2*2), func(i, j int) bool { return thorough || f.slopes.At(i, j) != 0 })
		if err == nil {
			err = f.descend(ctx, &f.point, 3)
		}
		if err == nil && round == scanRound {
			err = f.scan(ctx, seen)
		}
		if err == nil && round == scanRound+1 {
			err = f.blameOtherEnd(ctx)
		}
		if err != nil {
			return nil, err
		}
		gain = before - f.cost(f.values, f.residuals)
		fmt.Fprintf(progress, "round %d of at most %d: median error %.1f%%\n", round, mostRounds, 100*f.medianError())
	}
	return seen, nil
}

// capLineRate holds a cable that has come out a little faster than its stated rate, which
// none can be. One that is much faster was stated wrongly.
func (f *fit) capLineRate(ctx context.Context) (err error) {
	const wronglyStated = 1.2
	for i := range f.figures {
		if g := &f.figures[i]; g.key == lineRateKey && g.start < f.values[i] && f.values[i] < wronglyStated*g.start {
			g.held, f.values[i] = "the measurements reach this line rate", g.start
			f.residuals, err = f.residualsAt(ctx, f.values, f.all())
		}
	}
	return err
}

func (f *fit) scan(ctx context.Context, seen map[int]bool) (err error) {
	for i := range slices.Backward(f.figures) { // the eager limits matter most
		if g := &f.figures[i]; g.threshold() && g.held == "" {
			if seen[i], err = f.moveThreshold(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fit) medianError() float64 {
	sizes := make([]float64, len(f.residuals))
	for i, r := range f.residuals {
		sizes[i] = math.Abs(math.Expm1(r))
	}
	slices.Sort(sizes)
	return sizes[len(sizes)/2]
}
