package calibrate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// convincing is by how much a threshold's move must lower the cost: odds of about 20 to 1.
const convincing = 3

// fewestWitnesses is how many rows must notice a move. The costs on either side of a
// threshold can be bent to suit fewer, wherever it stands.
const fewestWitnesses = 4

// moveThreshold tries the powers of two on either side of a threshold, for as long as they
// do better. It reports whether the data prefers its value to those next to it.
func (f *fit) moveThreshold(ctx context.Context, index int) (seen bool, err error) {
	bounds, moved := f.figures[index].sizes, false
	for _, factor := range []float64{2, 0.5} {
		value, misses := math.Exp2(math.Round(math.Log2(max(f.values[index], 1)))), 0
		// Measured sizes may be eight times apart, so it takes three moves to be sure of passing one.
		for value *= factor; misses < 3 && bounds[0] <= value && value <= bounds[1]; value *= factor {
			there, err := f.refitAt(ctx, index, value)
			if err != nil {
				return false, err
			}
			if there == nil {
				misses++
				continue
			}
			gain := f.cost(f.values, f.residuals) - f.cost(there.values, there.residuals)
			seen = seen || math.Abs(gain) > convincing
			if gain < -convincing {
				break
			} else if gain > convincing {
				f.point, moved, misses = *there, true, 0
			}
		}
		if moved {
			break
		}
	}
	return seen, nil
}

// refitAt returns where the other figures go if a threshold takes a value, or nil if too few rows notice.
func (f *fit) refitAt(ctx context.Context, index int, value float64) (*point, error) {
	p := &point{values: slices.Clone(f.values), slopes: mat.DenseCopyOf(f.slopes)}
	p.values[index] = value
	var err error
	if p.residuals, err = f.residualsAt(ctx, p.values, f.all()); err != nil {
		return nil, err
	}
	if len(f.where(func(i int) bool { return p.residuals[i] != f.residuals[i] })) < fewestWitnesses {
		return nil, nil
	}
	active := f.activeColumns()
	if err := f.differentiate(ctx, p, -1, func(i, j int) bool { return active[j] && p.residuals[i] != f.residuals[i] }); err != nil {
		return nil, err
	}
	if promise, err := f.promise(p); err != nil || promise > f.cost(f.values, f.residuals)+convincing {
		return p, err
	}
	return p, f.descend(ctx, p, 2)
}

// promise returns the cost that a few steps from p would reach if times were linear in the figures.
func (f *fit) promise(p *point) (float64, error) {
	guess := point{values: p.values, residuals: slices.Clone(p.residuals), slopes: mat.DenseCopyOf(p.slopes)}
	least := f.cost(p.values, p.residuals)
	for range 4 {
		values, err := f.propose(&guess, 0)
		if err != nil {
			return 0, err
		}
		residuals := slices.Clone(guess.residuals)
		for i := range residuals {
			growth := 1.0
			for j, index := range f.free {
				growth += guess.slopes.At(i, j) * (values[index]/guess.values[index] - 1)
			}
			residuals[i] += math.Log(max(growth, 0.1))
		}
		f.move(&guess, values, residuals)
		least = min(least, f.cost(values, residuals))
	}
	return least, nil
}
