package calibrate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/compare"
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

// probe asks for the residuals of some of the data, given by index, at some values.
type probe struct {
	values []float64
	some   []int
	// whole runs the rows themselves, and not their miniatures.
	whole bool
}

func (f *fit) simulate(ctx context.Context, probes ...probe) ([][]float64, error) {
	queries := make([]compare.Query, len(probes))
	for k, p := range probes {
		queries[k].Edit = f.edit(p.values)
		for _, i := range p.some {
			replay := f.data[i].replay
			if p.whole {
				replay = f.data[i].row
			}
			queries[k].Rows = append(queries[k].Rows, replay)
		}
	}
	answers, err := f.bench.Predict(ctx, f.runner, queries...)
	if err != nil {
		return nil, err
	}
	residuals := make([][]float64, len(probes))
	for k, p := range probes {
		for at, predicted := range answers[k] {
			o := &f.data[p.some[at]]
			if predicted.Refusal != "" {
				row := &f.bench.Rows[o.row]
				return nil, fmt.Errorf("%s:%d no longer runs with other figures: %s", row.File, row.Line, predicted.Refusal)
			}
			residual := math.Log(predicted.Micros) - o.measured
			if !p.whole {
				residual += o.offset
			}
			residuals[k] = append(residuals[k], residual)
		}
	}
	return residuals, nil
}

// replay renews some of p's residuals.
func (f *fit) replay(ctx context.Context, p *point, some []int) error {
	residuals, err := f.simulate(ctx, probe{values: p.values, some: some})
	if err != nil {
		return err
	}
	for at, i := range some {
		p.residuals[i] = residuals[0][at]
	}
	return nil
}

// anchor runs the rows that miniatures stand in for, so that each has its row's residual again.
func (f *fit) anchor(ctx context.Context) error {
	some := f.where(func(i int) bool { return f.data[i].replay != f.data[i].row })
	residuals, err := f.simulate(ctx, probe{values: f.values, some: some, whole: true})
	if err != nil {
		return err
	}
	for at, i := range some {
		f.setResidual(i, residuals[0][at])
	}
	return nil
}

// setResidual takes note of a residual of the row itself.
func (f *fit) setResidual(i int, residual float64) {
	f.data[i].offset += residual - f.residuals[i]
	f.residuals[i] = residual
}

const (
	// nudge is large enough to see past the small jumps that a change of order makes.
	nudge = 0.1
	// negligible is the share of a time below which figures count as having none.
	negligible = 0.002
)

// span is a run of free figures, and the rows that depend on it. Low and high have their residuals with
// all figures nudged up to its start, and up to its end.
type span struct {
	start, end int
	some       []int
	low, high  []float64
}

// differentiate renews the slopes of some rows. A row depends on few figures, so it is run with the
// first half of them nudged, and each half that matters is split again.
func (f *fit) differentiate(ctx context.Context, p *point, some []int) error {
	nudged := func(end int, some []int) probe {
		values := slices.Clone(p.values)
		for j, index := range f.free[:end] {
			values[index] *= math.Pow(1+nudge, f.sign(j))
		}
		return probe{values: values, some: some}
	}
	all := span{end: len(f.free), some: some}
	for _, i := range some {
		clear(p.slopes.RawRowView(i))
		p.drift[i] = 0
		all.low = append(all.low, p.residuals[i])
	}
	residuals, err := f.simulate(ctx, nudged(all.end, some))
	if err != nil {
		return err
	}
	all.high = residuals[0]
	for spans := []span{all}; len(spans) > 0; {
		var wide []span
		var probes []probe
		for _, s := range spans {
			s = f.settle(p, s)
			if len(s.some) > 0 {
				wide = append(wide, s)
				probes = append(probes, nudged((s.start+s.end)/2, s.some))
			}
		}
		if residuals, err = f.simulate(ctx, probes...); err != nil {
			return err
		}
		spans = nil
		for k, s := range wide {
			middle := (s.start + s.end) / 2
			spans = append(spans, span{s.start, middle, s.some, s.low, residuals[k]}, span{middle, s.end, s.some, residuals[k], s.high})
		}
	}
	return nil
}

// settle notes the slopes that a span shows, and returns it with the rows for which it must be split.
func (f *fit) settle(p *point, s span) span {
	rest := span{start: s.start, end: s.end}
	for at, i := range s.some {
		share := (math.Exp(s.high[at]-p.residuals[i]) - math.Exp(s.low[at]-p.residuals[i])) / nudge
		switch {
		case math.Abs(share) < negligible:
		case s.end-s.start == 1:
			p.slopes.Set(i, s.start, f.sign(s.start)*share)
		default:
			rest.some = append(rest.some, i)
			rest.low = append(rest.low, s.low[at])
			rest.high = append(rest.high, s.high[at])
		}
	}
	return rest
}
