package tune

import (
	"cmp"
	"slices"
)

// point is a setting with the time that is expected of it.
type point struct {
	setting

	time float64
}

func timeOf(p point) float64 { return p.time }

func sortBy[T any](items []T, time func(T) float64) {
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(time(a), time(b)) })
}

// leading returns the fastest few of the points that are within a factor of a time.
func leading(points []point, factor, of float64, most int) []point {
	points = slices.DeleteFunc(slices.Clone(points), func(p point) bool { return p.time == never || p.time/factor > of })
	sortBy(points, timeOf)
	return points[:min(most, len(points))]
}

// better returns the fastest of some points; the first, if none beats it.
func better(first point, others ...point) point {
	best := first
	for _, p := range others {
		if p.time < best.time {
			best = p
		}
	}
	return best
}

func mapped[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
