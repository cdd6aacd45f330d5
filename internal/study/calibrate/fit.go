package calibrate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/sweep"
)

// fit looks for the likeliest figures. The logarithm of each is normal about its start,
// and that of predicted over measured follows Student's t, whose tails forgive outliers.
// It takes Gauss-Newton steps on reweighted least squares.
type fit struct {
	bench   *compare.Bench
	runner  *sweep.Runner
	figures []figure
	// free indexes the figures that vary smoothly; they are the columns of slopes.
	free []int
	data []observation
	// scale is the size of a usual residual.
	scale float64
	point
}

// point is a value for each figure, and how the data looks from there.
type point struct {
	values    []float64
	residuals []float64
	// slopes has the derivative of each residual by the logarithm of each free figure.
	slopes *mat.Dense
}

const (
	freedom = 4 // of the t distribution
	// A usual residual lies between how well a benchmark repeats, and the worst that the
	// model's form accounts for. Anything larger is for the figures to explain.
	leastScale, mostScale = 0.01, 0.15
	// nudge is large enough to see past the small jumps that a change of order makes.
	nudge = 0.05
	// longestStep bounds the change of a logarithm in one step, and farthest in all.
	longestStep, farthest = 1.0, 7.0
)

// edit returns what gives a scenario those values.
func (f *fit) edit(values []float64) func(*scenario.Scenario) {
	return func(s *scenario.Scenario) {
		detach(s)
		for i := range f.figures {
			if f.figures[i].held == "" {
				f.figures[i].set(s, values[i])
			}
		}
	}
}

// residualsAt replays some of the data, given by index.
func (f *fit) residualsAt(ctx context.Context, values []float64, some []int) ([]float64, error) {
	rows := make([]int, len(some))
	for i, at := range some {
		rows[i] = f.data[at].row
	}
	predictions, err := f.bench.Predict(ctx, f.runner, rows, f.edit(values))
	residuals := make([]float64, len(predictions))
	for i, p := range predictions {
		if p.Refusal != "" {
			row := &f.bench.Rows[rows[i]]
			return nil, fmt.Errorf("%s:%d no longer runs with other figures: %s", row.File, row.Line, p.Refusal)
		}
		residuals[i] = math.Log(p.Micros) - f.data[some[i]].measured
	}
	return residuals, err
}

// where returns the indices of the data that pass a test.
func (f *fit) where(test func(i int) bool) []int {
	var some []int
	for i := range f.data {
		if test(i) {
			some = append(some, i)
		}
	}
	return some
}

func (f *fit) all() []int { return f.where(func(int) bool { return true }) }

// differentiate renews those of p's slopes that wanted asks for. Sign says which way to nudge.
func (f *fit) differentiate(ctx context.Context, p *point, sign float64, wanted func(row, column int) bool) error {
	for j, index := range f.free {
		some := f.where(func(i int) bool { return wanted(i, j) })
		values := slices.Clone(p.values)
		values[index] *= math.Exp(sign * nudge)
		nudged, err := f.residualsAt(ctx, values, some)
		if err != nil {
			return err
		}
		for k, i := range some {
			p.slopes.Set(i, j, (nudged[k]-p.residuals[i])/(sign*nudge))
		}
	}
	return nil
}

// rescale estimates the usual residual, but takes it to be at least so large.
func (f *fit) rescale(least float64) {
	sizes, weights := make([]float64, len(f.data)), make([]float64, len(f.data))
	for i, r := range f.residuals {
		sizes[i], weights[i] = math.Abs(r), f.data[i].weight
	}
	stat.SortWeighted(sizes, weights)
	const medianOfT = 0.741 // of the size, at four degrees of freedom
	// A fit of many figures to few rows leaves smaller residuals than it will meet elsewhere.
	few := math.Sqrt(1 + float64(len(f.free))/floats.Sum(weights))
	f.scale = max(min(few*stat.Quantile(0.5, stat.Empirical, sizes, weights)/medianOfT, mostScale), least, leastScale)
}

// offset returns how far the j-th free figure is from its start.
func (f *fit) offset(values []float64, j int) float64 {
	return math.Log(values[f.free[j]] / f.figures[f.free[j]].start)
}

// cost is the negative logarithm of the likelihood, up to a constant.
func (f *fit) cost(values, residuals []float64) (sum float64) {
	for i, r := range residuals {
		sum += f.data[i].weight * (freedom + 1) / 2 * math.Log1p(r*r/(f.scale*f.scale*freedom))
	}
	for j, index := range f.free {
		z := f.offset(values, j) / f.figures[index].spread
		sum += z * z / 2
	}
	return sum
}

// normal returns the factored curvature of the cost at p, and its gradient. Damping
// adds to the curvature, which shortens a step most where the data says least.
func (f *fit) normal(p *point, damping float64) (*mat.Cholesky, *mat.VecDense, error) {
	n := len(f.free)
	curvature, gradient := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i, r := range p.residuals {
		weight := f.data[i].weight * (freedom + 1) / (freedom*f.scale*f.scale + r*r)
		curvature.SymRankOne(curvature, weight, p.slopes.RowView(i))
		gradient.AddScaledVec(gradient, weight*r, p.slopes.RowView(i))
	}
	for j, index := range f.free {
		precision := math.Pow(f.figures[index].spread, -2)
		curvature.SetSym(j, j, curvature.At(j, j)+precision+damping)
		gradient.SetVec(j, gradient.AtVec(j)+precision*f.offset(p.values, j))
	}
	var factors mat.Cholesky
	if !factors.Factorize(curvature) {
		return nil, nil, errors.New("the fit's equations have no solution; check the measurements' units")
	}
	return &factors, gradient, nil
}

// propose returns the values that one step from p leads to.
func (f *fit) propose(p *point, damping float64) ([]float64, error) {
	factors, gradient, err := f.normal(p, damping)
	if err != nil {
		return nil, err
	}
	var step mat.VecDense
	if err := factors.SolveVecTo(&step, gradient); err != nil {
		return nil, err
	}
	values := slices.Clone(p.values)
	for j, index := range f.free {
		// The slopes hold for a change of the value better than for one of its logarithm.
		change := math.Log(min(max(1-step.AtVec(j), math.Exp(-longestStep)), math.Exp(longestStep)))
		values[index] = f.figures[index].start * math.Exp(min(max(f.offset(p.values, j)+change, -farthest), farthest))
	}
	return values, nil
}

// descend moves p downhill by its slopes, for as long as they serve.
func (f *fit) descend(ctx context.Context, p *point, steps int) error {
	for damping := 0.0; steps > 0 && damping <= 1e3; {
		values, err := f.propose(p, damping)
		if err != nil {
			return err
		}
		residuals, err := f.residualsAt(ctx, values, f.all())
		if err != nil {
			return err
		}
		if f.cost(values, residuals) >= f.cost(p.values, p.residuals) {
			damping = max(30*damping, 30)
			continue
		}
		f.move(p, values, residuals)
		steps--
	}
	return nil
}

// move takes p elsewhere. A time is nearly linear in the figures, so the slopes can be carried along.
func (f *fit) move(p *point, values, residuals []float64) {
	p.slopes.Apply(func(i, j int, slope float64) float64 {
		return slope * values[f.free[j]] / p.values[f.free[j]] * math.Exp(p.residuals[i]-residuals[i])
	}, p.slopes)
	p.values, p.residuals = values, residuals
}
