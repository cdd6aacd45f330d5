package calibrate

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/study/measurement"
)

// blameOtherEnd escapes a trap. A stream goes at the pace of its slower end, so once both
// ends have been slowed to explain it, no slope leads back. It takes each end of such a
// path back to its start in turn, and keeps the refit if that is better.
func (f *fit) blameOtherEnd(ctx context.Context) error {
	if !slices.ContainsFunc(f.bench.Rows, func(row measurement.Row) bool { return row.Op == scenario.Bandwidth }) {
		return nil
	}
	for _, path := range []string{"network", "socket", "cross"} {
		ends := [][]int{f.raised("cluster.costs." + path + ".send"), f.raised("cluster.costs." + path + ".receive")}
		if ends[0] == nil || ends[1] == nil {
			continue
		}
		for _, end := range ends {
			p := f.clone()
			for _, index := range end {
				p.values[index] = f.figures[index].start
			}
			if err := f.refit(ctx, &p); err != nil {
				return err
			}
			if f.cost(&p) < f.cost(&f.point) {
				f.point = p
			}
		}
	}
	return nil
}

// raised returns the figures under a prefix, if one of them has grown by half.
func (f *fit) raised(prefix string) []int {
	end := slices.DeleteFunc(slices.Clone(f.free), func(i int) bool { return !strings.HasPrefix(f.figures[i].key, prefix) })
	if !slices.ContainsFunc(end, func(i int) bool { return f.values[i] > 1.5*f.figures[i].start }) {
		return nil
	}
	return end
}

// refit goes downhill from p's values, wherever they are.
func (f *fit) refit(ctx context.Context, p *point) error {
	before := slices.Clone(p.residuals)
	if err := f.replay(ctx, p, f.all()); err != nil {
		return err
	}
	moved := f.where(func(i int) bool { return math.Abs(p.residuals[i]-before[i]) > f.scale })
	if err := f.differentiate(ctx, p, moved); err != nil {
		return err
	}
	return f.descend(ctx, p, 3)
}
