package calibrate

import (
	"context"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"
)

// blameOtherEnd escapes a trap. A stream goes at the pace of its slower end, so once both
// ends have been slowed to explain it, no slope leads back. It takes each end of such a
// path back to its start in turn, and keeps the refit if that is better.
func (f *fit) blameOtherEnd(ctx context.Context) error {
	for _, path := range []string{"network", "socket", "cross"} {
		ends := [][]int{f.raised("cluster.costs." + path + ".send"), f.raised("cluster.costs." + path + ".receive")}
		if ends[0] == nil || ends[1] == nil {
			continue
		}
		for _, end := range ends {
			p := point{values: slices.Clone(f.values), slopes: mat.DenseCopyOf(f.slopes)}
			for _, index := range end {
				p.values[index] = f.figures[index].start
			}
			if err := f.refit(ctx, &p); err != nil {
				return err
			}
			if f.cost(p.values, p.residuals) < f.cost(f.values, f.residuals) {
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
func (f *fit) refit(ctx context.Context, p *point) (err error) {
	active := f.activeColumns()
	p.residuals, err = f.residualsAt(ctx, p.values, f.all())
	if err == nil {
		err = f.differentiate(ctx, p, 1, func(_, j int) bool { return active[j] })
	}
	if err == nil {
		err = f.descend(ctx, p, 8)
	}
	return err
}

// activeColumns tells for each free figure whether any row depends on it.
func (f *fit) activeColumns() []bool {
	active := make([]bool, len(f.free))
	for j := range active {
		active[j] = mat.Norm(f.slopes.ColView(j), 1) > 0
	}
	return active
}
