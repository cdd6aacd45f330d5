package tune

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

// errorModel is what the runs so far say about the errors of the estimates. The logarithm of
// time over estimate is a Gaussian process, in which like settings have like errors.
// The zero value knows of no run.
type errorModel struct {
	seen []*candidate
	// common is the variance of an error that all estimates share.
	common float64
	// whitener is the inverse of the Cholesky factor of the covariance of those seen.
	whitener mat.TriDense
	weights  mat.VecDense
	// excess is by how much the errors have been larger than their doubts, as a share.
	excess float64
}

// priorRuns is how many runs the doubts count for, against the errors that are seen.
const priorRuns = 4

// leastExcess keeps a few good estimates from hiding that the next may be far out.
const leastExcess = -0.15

func (b *errorModel) covariance(x, y *candidate) float64 {
	return b.common + x.doubt*y.doubt*correlation(&x.features, &y.features)
}

// fitErrorModel fits the candidates that have run, whose times vary by a share from run to run.
func fitErrorModel(seen []*candidate, common, noise float64) errorModel {
	b, n := errorModel{seen: seen, common: common}, len(seen)
	if n == 0 {
		return b
	}
	covariance, errors := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i, x := range seen {
		errors.SetVec(i, math.Log(max(x.entry.time(), 1)/x.estimate))
		for j, y := range seen[:i] {
			covariance.SetSym(i, j, b.covariance(x, y))
		}
		// The last term keeps two settings with the same features from making it singular.
		covariance.SetSym(i, i, b.covariance(x, x)+noise*noise+x.doubt*x.doubt/1e4)
	}
	var factored mat.Cholesky
	if !factored.Factorize(covariance) || factored.SolveVecTo(&b.weights, errors) != nil {
		return errorModel{}
	}
	factored.LTo(&b.whitener)
	if b.whitener.InverseTri(&b.whitener) != nil {
		return errorModel{}
	}
	b.excess = max(math.Sqrt((priorRuns+mat.Dot(errors, &b.weights))/(priorRuns+float64(n)))-1, leastExcess)
	return b
}

func (b *errorModel) covariances(c *candidate) []float64 {
	return mapped(b.seen, func(seen *candidate) float64 { return b.covariance(c, seen) })
}

// predict returns the likeliest time of a candidate.
func (b *errorModel) predict(c *candidate) float64 {
	switch {
	case c.closed:
		return c.entry.time()
	case !c.estimated() || len(b.seen) == 0:
		return c.estimate
	}
	return c.estimate * math.Exp(floats.Dot(b.covariances(c), b.weights.RawVector().Data))
}

// posterior is the distribution of a candidate's time, which is log-normal.
type posterior struct{ median, sigma float64 }

func (b *errorModel) posterior(c *candidate) posterior {
	if c.closed {
		return posterior{median: c.entry.time()}
	}
	bias, variance := 0.0, b.covariance(c, c)
	if n := len(b.seen); n > 0 {
		var explained mat.VecDense
		covariances := mat.NewVecDense(n, b.covariances(c))
		explained.MulVec(&b.whitener, covariances)
		bias = mat.Dot(covariances, &b.weights)
		variance -= mat.Dot(&explained, &explained)
	}
	return posterior{c.estimate * math.Exp(bias), (1 + b.excess) * math.Sqrt(max(variance, 0))}
}

// lowerConfidenceBound returns the time that lies so many standard deviations below the median.
func (o posterior) lowerConfidenceBound(sigmas float64) float64 {
	return o.median * math.Exp(-sigmas*o.sigma)
}

// expectedImprovement returns that on a time, as a share.
func (o posterior) expectedImprovement(on float64) float64 {
	lead := math.Log(on) - math.Log(o.median)
	if o.sigma == 0 {
		return max(lead, 0)
	}
	return lead*distuv.UnitNormal.CDF(lead/o.sigma) + o.sigma*distuv.UnitNormal.Prob(lead/o.sigma)
}
