package calibrate

import (
	"context"
	"fmt"
	"io"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/simrun/simrun/internal/study/compare"
)

const (
	rounds = 6
	// Thresholds are moved in this round, once the rest is near enough to judge them.
	scanRound = 3
	// All slopes are taken once more in this one.
	lastSlopes = 5
)

// search runs the fit from the rows as first predicted, and returns which thresholds the data shows.
func (f *fit) search(ctx context.Context, before []compare.Row, progress io.Writer) (seen map[int]bool, err error) {
	f.residuals, f.slopes = make([]float64, len(f.data)), mat.NewDense(len(f.data), len(f.free), nil)
	f.drift = make([]float64, len(f.data))
	if err := f.replay(ctx, &f.point, f.all()); err != nil {
		return nil, err
	}
	for i, o := range f.data {
		f.setResidual(i, math.Log(before[o.row].Predicted.Micros)-o.measured)
	}
	if err := f.differentiate(ctx, &f.point, f.all()); err != nil {
		return nil, err
	}
	f.findJobs(before)
	seen = map[int]bool{}
	for round := 1; round <= rounds; round++ {
		// What the slopes have learnt is good for the way so far, but not for what the data hardly shows.
		drifted := f.where(func(i int) bool {
			return round == lastSlopes || round < lastSlopes && f.drift[i] > min(2*f.scale, nudge)
		})
		if err := f.differentiate(ctx, &f.point, drifted); err != nil {
			return nil, err
		}
		f.expose()
		// A wide scale at first keeps rows that are far off from passing as outliers.
		f.scale = max(min(f.usualResidual(), mostScale), 0.8/math.Pow(2.5, float64(round)), leastScale)
		if err := f.round(ctx, round, seen); err != nil {
			return nil, err
		}
		median := f.quantile(0.5, func(misfit float64) float64 { return math.Abs(math.Expm1(misfit)) })
		fmt.Fprintf(progress, "round %d of %d: median error %.1f%%\n", round, rounds, 100*median)
	}
	return seen, nil
}

func (f *fit) round(ctx context.Context, round int, seen map[int]bool) (err error) {
	switch round {
	case scanRound:
		if err = f.anchor(ctx); err == nil {
			err = f.descend(ctx, &f.point, 1)
		}
		if err == nil {
			err = f.scan(ctx, seen)
		}
	case scanRound + 1:
		if err = f.capLineRate(ctx); err == nil {
			err = f.blameOtherEnd(ctx)
		}
	case lastSlopes:
		err = f.anchor(ctx)
	}
	if err != nil {
		return err
	}
	return f.descend(ctx, &f.point, 3)
}

// descend moves p downhill in at most so many steps. Each goes to the optimum of the linear form,
// and simulates the rows there. The slopes learn from what they have missed.
func (f *fit) descend(ctx context.Context, p *point, steps int) error {
	const worthwhile = 0.2
	for factor := 3.0; steps > 0; steps-- {
		guess, err := f.optimum(p, factor)
		if err != nil || f.cost(p)-f.cost(&guess) < worthwhile {
			return err
		}
		there := guess.clone()
		if err := f.replay(ctx, &there, f.all()); err != nil {
			return err
		}
		f.learn(p, &there)
		if f.cost(&there) >= f.cost(p) {
			factor = math.Cbrt(factor)
			continue
		}
		there.slopes = f.extrapolate(p, there.values, there.strengths).slopes
		for i := range there.drift {
			there.drift[i] += math.Abs(there.residuals[i] - guess.residuals[i])
		}
		*p = there
	}
	return nil
}

// capLineRate holds a cable that has come out a little faster than its stated rate, which
// none can be. One that is much faster was stated wrongly.
func (f *fit) capLineRate(ctx context.Context) error {
	const wronglyStated = 1.2
	for i := range f.figures {
		if g := &f.figures[i]; g.key == lineRateKey && g.start < f.values[i] && f.values[i] < wronglyStated*g.start {
			g.held, f.values[i] = "the measurements reach this line rate", g.start
			return f.replay(ctx, &f.point, f.all())
		}
	}
	return nil
}
