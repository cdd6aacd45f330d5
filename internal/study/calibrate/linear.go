package calibrate

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A time is the sum of the costs on its critical path, so it is linear in them until that path
// changes. The fit does most of its work on that linear form, which takes no simulation.

var errSingular = errors.New("the fit's equations have no solution; check the measurements' units")

// growth returns by what share the time that each free figure takes is longer at to than at from.
func (f *fit) growth(from, to []float64) []float64 {
	growth := make([]float64, len(f.free))
	for j, index := range f.free {
		growth[j] = to[index]/from[index] - 1
		if f.figures[index].unit == rate {
			growth[j] = from[index]/to[index] - 1
		}
	}
	return growth
}

// sign is that of a time's slope by the j-th free figure.
func (f *fit) sign(j int) float64 {
	if f.figures[f.free[j]].unit == rate {
		return -1
	}
	return 1
}

// extrapolate returns the point with other values, as the linear form at p has it.
func (f *fit) extrapolate(p *point, values, strengths []float64) point {
	const leastRatio = 0.05
	there := point{values, strengths, slices.Clone(p.residuals), mat.DenseCopyOf(p.slopes), p.drift}
	growth := f.growth(p.values, values)
	for i := range there.residuals {
		slopes, ratio := there.slopes.RawRowView(i), 1.0
		for j, slope := range slopes {
			ratio += f.sign(j) * slope * growth[j]
			slopes[j] *= 1 + growth[j]
		}
		ratio = max(ratio, leastRatio)
		floats.Scale(1/ratio, slopes)
		there.residuals[i] += math.Log(ratio)
	}
	return there
}

// learn corrects p's slopes, as little as can be, so that they lead to a point that was simulated (Broyden's rule).
func (f *fit) learn(p, there *point) {
	growth := f.growth(p.values, there.values)
	for i := range p.residuals {
		slopes := p.slopes.RawRowView(i)
		miss, length := math.Expm1(there.residuals[i]-p.residuals[i]), nudge*nudge
		for j, slope := range slopes {
			miss -= f.sign(j) * slope * growth[j]
			if slope != 0 {
				length += growth[j] * growth[j]
			}
		}
		for j, slope := range slopes {
			if slope != 0 {
				slopes[j] += f.sign(j) * miss * growth[j] / length
			}
		}
	}
}

// optimum returns the best point of the linear form at p, with no figure further from p's than a
// factor. It takes damped Gauss-Newton steps on reweighted least squares.
func (f *fit) optimum(p *point, factor float64) (point, error) {
	const mostSteps, mostDamping, settled = 40, 1e6, 1e-3
	least, most := make([]float64, len(f.free)), make([]float64, len(f.free))
	for j, index := range f.free {
		least[j], most[j] = f.figures[index].limits()
		least[j] = max(least[j], p.values[index]/factor)
		most[j] = min(most[j], p.values[index]*factor)
		if f.figures[index].held != "" {
			least[j] = p.values[index]
			most[j] = p.values[index]
		}
	}
	best := p.clone()
	for steps, damping := 0, 0.0; steps < mostSteps && damping < mostDamping; steps++ {
		values, strengths, err := f.step(&best, least, most, damping)
		if err != nil {
			return best, err
		}
		next := f.extrapolate(p, values, strengths)
		gain := f.cost(&best) - f.cost(&next)
		if gain < 0 {
			damping = max(10*damping, 1)
			continue
		}
		best, damping = next, damping/10
		if gain < settled {
			break
		}
	}
	return best, nil
}

// step returns where one step from p leads, within bounds. Damping shortens it most where the data says least.
func (f *fit) step(p *point, least, most []float64, damping float64) (values, strengths []float64, err error) {
	const immovable = 1e12
	curvature, gradient := f.normal(p)
	for j := range gradient {
		curvature.SetSym(j, j, curvature.At(j, j)+damping)
	}
	for j, index := range f.free {
		if p.values[index] <= least[j] && gradient[j] > 0 || p.values[index] >= most[j] && gradient[j] < 0 {
			curvature.SetSym(j, j, immovable)
		}
	}
	var factors mat.Cholesky
	var step mat.VecDense
	if !factors.Factorize(curvature) || factors.SolveVecTo(&step, mat.NewVecDense(len(gradient), gradient)) != nil {
		return nil, nil, errSingular
	}
	values = slices.Clone(p.values)
	strengths = slices.Clone(p.strengths)
	for j, index := range f.free {
		values[index] = min(max(values[index]*math.Exp(-step.AtVec(j)), least[j]), most[j])
	}
	for k := range strengths {
		strengths[k] -= min(max(step.AtVec(len(f.free)+k), -1), 1)
	}
	return values, strengths, nil
}
