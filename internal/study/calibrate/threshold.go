package calibrate

import (
	"context"
	"math"
	"slices"
)

// By how much a threshold's move must lower the cost.
const (
	// convincing is odds of about 20 to 1.
	convincing = 3
	// overwhelming is for a move that few rows notice. The costs on either side of a threshold
	// can be bent to suit them wherever it stands, so they must have been far off.
	overwhelming, fewWitnesses = 8, 3
	// likelyAnyway is for a move to the commonest library's value.
	likelyAnyway = -1
)

func (f *fit) scan(ctx context.Context, seen map[int]bool) (err error) {
	for i := range slices.Backward(f.figures) { // the protocols' limits matter most
		if g := &f.figures[i]; g.threshold() && g.held == "" {
			if seen[i], err = f.moveThreshold(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveThreshold tries the powers of two on either side of a threshold, for as long as they
// do better. It reports whether the data prefers its value to those next to it.
func (f *fit) moveThreshold(ctx context.Context, index int) (seen bool, err error) {
	g := &f.figures[index]
	if g.usual > 0 && g.start == 0 {
		if _, err := f.tryThreshold(ctx, index, g.usual); err != nil {
			return false, err
		}
	}
	for _, factor := range []float64{2, 0.5} {
		from := f.values[index]
		value, misses := math.Exp2(math.Round(math.Log2(max(from, g.sizes[0]/2)))), 0
		// Measured sizes may be eight times apart, so it takes three moves to be sure of passing one.
		for value *= factor; misses < 3 && g.sizes[0] <= value && value <= g.sizes[1]; value *= factor {
			outcome, err := f.tryThreshold(ctx, index, value)
			if err != nil {
				return false, err
			}
			seen = seen || outcome == better || outcome == worse
			if outcome == worse {
				break
			}
			misses++
			if outcome == better {
				misses = 0
			}
		}
		if f.values[index] != from {
			break
		}
	}
	return seen, nil
}

// preference is what the data thinks of a threshold's move.
type preference int

const (
	indifferent preference = iota
	better
	worse
)

// tryThreshold refits the other figures with a threshold at a value, and moves there if that is better.
func (f *fit) tryThreshold(ctx context.Context, index int, value float64) (preference, error) {
	p := f.clone()
	p.values[index] = value
	if err := f.replay(ctx, &p, f.all()); err != nil {
		return indifferent, err
	}
	witnesses := f.where(func(i int) bool { return math.Abs(p.residuals[i]-f.residuals[i]) > negligible })
	if len(witnesses) == 0 {
		return indifferent, nil
	}
	needed := float64(convincing)
	if g := &f.figures[index]; value == g.usual && f.values[index] == 0 {
		needed = likelyAnyway
	} else if len(witnesses) <= fewWitnesses {
		needed = overwhelming
	}
	if err := f.differentiate(ctx, &p, witnesses); err != nil {
		return indifferent, err
	}
	promise, err := f.optimum(&p, 3)
	if err != nil {
		return indifferent, err
	}
	gain := f.cost(&f.point) - f.cost(&promise)
	if gain > needed {
		if err := f.descend(ctx, &p, 2); err != nil {
			return indifferent, err
		}
		gain = f.cost(&f.point) - f.cost(&p)
	}
	switch {
	case gain > needed:
		f.point = p
		return better, nil
	case gain < -convincing:
		return worse, nil
	}
	return indifferent, nil
}
