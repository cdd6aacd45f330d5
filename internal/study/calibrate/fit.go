package calibrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/sweep"
)

// fit looks for the likeliest figures. The logarithm of each is normal about its start,
// and that of predicted over measured follows Student's t, whose tails forgive outliers.
type fit struct {
	bench   *compare.Bench
	runner  *sweep.Runner
	figures []figure
	// free indexes the figures that vary smoothly; they are the columns of slopes.
	free    []int
	data    []observation
	effects []jobEffect
	// scale is the size of a usual residual.
	scale float64
	point
}

// point is a value for each figure and each job's effect, and how the data looks from there.
type point struct {
	values, strengths []float64
	// residuals are the logarithms of predicted over measured, without the jobs' effects.
	residuals []float64
	// slopes has the derivative of each residual by the logarithm of each free figure.
	slopes *mat.Dense
	// drift is by how much each row's slopes have missed in all since they were taken.
	drift []float64
}

func (p *point) clone() point {
	return point{slices.Clone(p.values), slices.Clone(p.strengths), slices.Clone(p.residuals), mat.DenseCopyOf(p.slopes), slices.Clone(p.drift)}
}

const (
	freedom = 4 // of the t distribution
	// A usual residual lies between how well a benchmark repeats, and the worst that the
	// model's form accounts for. Anything larger is for the figures to explain.
	leastScale, mostScale = 0.01, 0.15
)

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

// misfit returns what is left of a residual once its job's effects are taken off.
func (f *fit) misfit(p *point, i int) float64 { return p.residuals[i] + math.Log(f.jobFactor(p, i)) }

// quantile returns the size of the misfit below which that share of the evidence lies.
func (f *fit) quantile(share float64, size func(misfit float64) float64) float64 {
	sizes, weights := make([]float64, len(f.data)), make([]float64, len(f.data))
	for i := range f.data {
		sizes[i] = size(f.misfit(&f.point, i))
		weights[i] = f.data[i].weight
	}
	stat.SortWeighted(sizes, weights)
	return stat.Quantile(share, stat.Empirical, sizes, weights)
}

// usualResidual estimates the scale of the misfits.
func (f *fit) usualResidual() float64 {
	const medianOfT = 0.741 // of the size, at four degrees of freedom
	var evidence float64
	for _, o := range f.data {
		evidence += o.weight
	}
	// A fit of many figures to few rows leaves smaller residuals than it will meet elsewhere.
	few := math.Sqrt(1 + float64(len(f.free)+len(f.effects))/evidence)
	return few * f.quantile(0.5, math.Abs) / medianOfT
}

// offset returns how far the j-th free figure is from its start.
func (f *fit) offset(values []float64, j int) float64 {
	return math.Log(values[f.free[j]] / f.figures[f.free[j]].start)
}

// studentCost is the negative logarithm of Student's density, up to a constant.
func studentCost(x, scale, freedom float64) float64 {
	return (freedom + 1) / 2 * math.Log1p(x*x/(scale*scale*freedom))
}

// studentWeight is the weight of x in least squares that has the same gradient.
func studentWeight(x, scale, freedom float64) float64 {
	return (freedom + 1) / (freedom*scale*scale + x*x)
}

// cost is the negative logarithm of the likelihood, up to a constant.
func (f *fit) cost(p *point) (sum float64) {
	for i := range f.data {
		sum += f.data[i].weight * studentCost(f.misfit(p, i), f.scale, freedom)
	}
	for j, index := range f.free {
		z := f.offset(p.values, j) / f.figures[index].spread
		sum += z * z / 2
	}
	for k, e := range f.effects {
		sum += studentCost(p.strengths[k], e.scale, jobFreedom)
	}
	return sum
}

// normal returns the curvature of the cost at p, and its gradient: by the logarithm of each
// free figure, and then by each job's effect.
func (f *fit) normal(p *point) (*mat.SymDense, []float64) {
	n := len(f.free) + len(f.effects)
	curvature := mat.NewSymDense(n, nil)
	gradient := make([]float64, n)
	row := make([]float64, n)
	for i, o := range f.data {
		clear(row)
		copy(row, p.slopes.RawRowView(i))
		for _, e := range o.exposures {
			row[len(f.free)+e.effect] = e.share * math.Exp(p.strengths[e.effect]) / f.jobFactor(p, i)
		}
		r := f.misfit(p, i)
		weight := o.weight * studentWeight(r, f.scale, freedom)
		curvature.SymRankOne(curvature, weight, mat.NewVecDense(n, row))
		floats.AddScaled(gradient, weight*r, row)
	}
	pull := func(j int, precision, offset float64) {
		curvature.SetSym(j, j, curvature.At(j, j)+precision)
		gradient[j] += precision * offset
	}
	for j, index := range f.free {
		pull(j, math.Pow(f.figures[index].spread, -2), f.offset(p.values, j))
	}
	for k, e := range f.effects {
		pull(len(f.free)+k, studentWeight(p.strengths[k], e.scale, jobFreedom), p.strengths[k])
	}
	return curvature, gradient
}
