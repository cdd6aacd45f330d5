package calibrate

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"
)

// Figure is one number of the calibrated scenario.
type Figure struct {
	// Key is its path. An asterisk stands for every adapter.
	Key string
	// Value is in picoseconds, bytes and bytes per second, and Text has its unit.
	Value float64
	Text  string
	// Uncertainty is the standard deviation of the logarithm of a fitted figure that is no threshold.
	Uncertainty float64
	Status      Status
	// Reason says why a figure is Held.
	Reason string
}

// Status is where a figure comes from.
type Status int

// The statuses. The first two leave a figure as it was.
const (
	Held Status = iota
	// Unseen means that no measurement depends on it enough to tell.
	Unseen
	// Loose means that it was fitted, but owes about as much to where it started.
	Loose
	Fitted
)

// Shares of a figure's spread that are left once the data has been seen, and the
// correlation from which two figures count as one.
const (
	unseenFrom, looseFrom = 0.995, 0.5
	confoundedFrom        = 0.8
	// unmoved is the change of a logarithm that is not worth keeping.
	unmoved = 0.05
)

// report says what the data made of each figure, and rounds the values as they are printed.
func (f *fit) report(r *Result, seen map[int]bool) error {
	// The search caps the scale to keep its way, but precision is claimed by the real one.
	f.scale = max(f.usualResidual(), leastScale)
	curvature, _ := f.normal(&f.point)
	var factors mat.Cholesky
	if !factors.Factorize(curvature) {
		return errSingular
	}
	var covariance mat.SymDense
	if err := factors.InverseTo(&covariance); err != nil {
		return err
	}
	r.Confounded = f.confounded(&covariance)
	r.Jobs = f.unusualJobs(r.Before.Rows, &covariance)
	r.strained = f.strains()
	for i := range f.figures {
		g := &f.figures[i]
		out := Figure{Key: g.key, Reason: g.held, Status: Unseen}
		switch j := slices.Index(f.free, i); {
		case g.held != "":
			out.Status = Held
		case seen[i] || g.threshold() && f.values[i] != g.start:
			out.Status = Fitted
		case j >= 0:
			out.Uncertainty = math.Sqrt(covariance.At(j, j))
			if left := out.Uncertainty / g.spread; left < looseFrom {
				out.Status = Fitted
			} else if left < unseenFrom || math.Abs(f.offset(f.values, j)) > unmoved {
				out.Status = Loose
			}
		}
		if out.Status < Loose {
			f.values[i], out.Uncertainty = g.start, 0
		} else if !g.threshold() {
			f.values[i] = max(significant(f.values[i]), 1)
		}
		out.Text = g.format(f.values[i])
		out.Value = f.values[i]
		r.Figures = append(r.Figures, out)
	}
	return nil
}

// confounded returns the sets of figures that strong correlations join.
func (f *fit) confounded(covariance *mat.SymDense) [][]string {
	set := make([]int, len(f.free))
	for j := range set {
		set[j] = j
		for k := range j {
			if math.Abs(covariance.At(j, k)) > confoundedFrom*math.Sqrt(covariance.At(j, j)*covariance.At(k, k)) {
				from, to := set[j], set[k]
				for i := range set[:j+1] {
					if set[i] == from {
						set[i] = to
					}
				}
			}
		}
	}
	sets := make([][]string, len(set))
	for j, index := range f.free {
		sets[set[j]] = append(sets[set[j]], f.figures[index].key)
	}
	return slices.DeleteFunc(sets, func(keys []string) bool { return len(keys) < 2 })
}

// significant rounds to four figures.
func significant(value float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'e', 3, 64), 64)
	return rounded
}
