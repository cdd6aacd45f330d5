package calibrate

import (
	"context"
	"math"
	"slices"
	"strings"
)

// By how much a threshold's move must lower the cost.
const (
	// convincing is odds of about 20 to 1.
	convincing = 3
	// overwhelming is for a move that few rows notice. The costs on either side of a threshold
	// can be bent to suit them wherever it stands, so they must have been far off.
	overwhelming, fewWitnesses = 8, 3
	// likelyAnyway is for turning on a protocol that most libraries have.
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
		return f.turnOn(ctx, index)
	}
	for _, factor := range []float64{2, 0.5} {
		from := f.values[index]
		value, misses := math.Exp2(math.Round(math.Log2(max(from, 1)))), 0
		// Measured sizes may be eight times apart, so it takes three moves to be sure of passing one.
		for value *= factor; misses < 3 && g.sizes[0] <= value && value <= g.sizes[1]; value *= factor {
			m, err := f.tryThreshold(ctx, index, value, convincing)
			if err != nil {
				return false, err
			}
			if m.gain < -convincing {
				seen = true
				break
			}
			misses++
			if m.gain > overwhelming || m.gain > convincing && m.witnesses > fewWitnesses {
				f.point, seen, misses = m.point, true, 0
			}
		}
		if f.values[index] != from {
			break
		}
	}
	return seen, nil
}

// turnOn tries each size for a protocol that the scenario has not asked for, from the usual one down.
// Another must do clearly better, and reaches no further than the rows show.
func (f *fit) turnOn(ctx context.Context, index int) (seen bool, err error) {
	const unusual, tie = 1, 0.1
	g, best := &f.figures[index], move{point: f.point, gain: likelyAnyway}
	for value := g.usual; value >= g.sizes[0]; value /= 2 {
		m, err := f.tryThreshold(ctx, index, value, best.gain)
		if err != nil {
			return false, err
		}
		seen = seen || m.gain < -convincing
		if value != g.usual {
			m.gain -= unusual
		}
		if m.witnesses > 0 && m.gain > best.gain-tie {
			best = m
		}
	}
	f.point = best.point
	return seen, nil
}

// move is where the other figures go if a threshold takes another value.
type move struct {
	point
	// gain is by how much that lowers the cost, and witnesses how many rows notice.
	gain      float64
	witnesses int
}

// tryThreshold returns a move. Unless the linear form promises a gain that is enough, it is only estimated.
func (f *fit) tryThreshold(ctx context.Context, index int, value, enough float64) (move, error) {
	m := move{point: f.clone()}
	m.values[index] = value
	if err := f.replay(ctx, &m.point, f.mayNotice(index)); err != nil {
		return m, err
	}
	witnesses := f.where(func(i int) bool { return math.Abs(m.residuals[i]-f.residuals[i]) > negligible })
	m.witnesses = len(witnesses)
	if m.witnesses == 0 {
		return m, nil
	}
	const otherPath = 0.03
	changed := f.where(func(i int) bool { return math.Abs(m.residuals[i]-f.residuals[i]) > otherPath })
	if err := f.differentiate(ctx, &m.point, changed); err != nil {
		return m, err
	}
	promise, err := f.optimum(&m.point, 3)
	m.gain = f.cost(&f.point) - f.cost(&promise)
	if err != nil || m.gain <= enough {
		return m, err
	}
	err = f.descend(ctx, &m.point, 3)
	m.gain = f.cost(&f.point) - f.cost(&m.point)
	return m, err
}

// mayNotice returns the data for which a threshold may matter. A step in some costs matters only where they do.
func (f *fit) mayNotice(index int) []int {
	const leastShare = 0.02
	key := f.figures[index].key
	folder, costs := key[:strings.LastIndex(key, ".")+1], []string{"send", "receive"}
	switch {
	case key == mappedKey, strings.HasPrefix(key, "params."):
		return f.all()
	case folder == "cluster.costs.":
		costs = []string{"copy", "reduce"}
	}
	return f.where(func(i int) bool {
		share := 0.0
		for j, index := range f.free {
			if name, ok := strings.CutPrefix(f.figures[index].key, folder); ok && slices.Contains(costs, name) {
				share += f.slopes.At(i, j)
			}
		}
		return share > leastShare
	})
}
