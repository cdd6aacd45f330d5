package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/report/figure"
	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/runtime/param"
)

// timeLabel says what an objective is to a reader who does not know simrun.
func timeLabel(o result.Objective) string {
	return [...]string{result.Span: "Completion time", result.Max: "Time of the slowest rank", result.Avg: "Mean time per rank"}[o] + " (µs)"
}

// keyLabel puts a swept key in words, as in "Fan-in radix, network level". One that it does not know stays as it is.
func keyLabel(key string) string {
	parts := strings.Split(key, ".")
	label, known := map[string]string{
		"radix": "Radix", "radix_fanin": "Fan-in radix", "radix_fanout": "Fan-out radix", "k_nomial_radix": "k-nomial radix",
		"scatter_kary_radix": "Scatter radix", "order_reduction_tree": "Reduction radix", "radix_read_tree": "Release radix",
		"algorithm": "Algorithm", "segment": "Segment size", "bytes": "Message size", "hierarchy": "Hierarchy", "pipeline_depth": "Pipeline depth",
		"nodes": "Nodes", "ranks": "Ranks", "ranks_per_node": "Ranks per node", "map_by": "Placement", "preset": "Fabric", "routing": "Routing",
		"sockets": "Sockets per node", "cores_per_socket": "Cores per socket", "iterations": "Iterations", "seed": "Seed", "backend": "Backend", "op": "Operation",
	}[parts[len(parts)-1]]
	switch {
	case !known, len(parts) > 3:
		return key
	case len(parts) == 3 && parts[0] == "coll":
		return label + ", " + parts[1] + " level"
	}
	return label
}

// pointLabel names a point in a chart's key.
func pointLabel(point result.Settings) string {
	parts := make([]string, len(point))
	for i, setting := range point {
		parts[i] = keyLabel(setting.Key) + ": " + setting.Value
	}
	return strings.Join(parts, "; ")
}

// keyAxis returns the axis of a swept key, and where on it each value stands. Counts and
// sizes are to scale, which is logarithmic if they grow by factors; others are evenly spaced.
func keyAxis(key string, values []string) (axis figure.Axis, places map[string]float64, numeric bool) {
	axis = figure.Categories(keyLabel(key), values)
	scaled := slices.Clone(axis.Ticks)
	numeric = key != result.SeedKey
	for i, value := range values {
		n, err := strconv.ParseFloat(value, 64)
		if size, sizeErr := param.ParseSize(value); sizeErr == nil {
			n, err = float64(size), nil
		}
		scaled[i].Value = n
		numeric = numeric && err == nil && math.Abs(n) < math.MaxInt64
	}
	if numeric {
		slices.SortFunc(scaled, func(a, b plot.Tick) int { return cmp.Compare(a.Value, b.Value) })
		last := len(scaled) - 1
		axis.Ticks = scaled
		axis.Log = scaled[0].Value > 0 && last > 1 && scaled[last].Value-scaled[last-1].Value > 2*(scaled[1].Value-scaled[0].Value)
	}
	places = map[string]float64{}
	for _, t := range axis.Ticks {
		places[t.Label] = t.Value
	}
	return axis, places, numeric
}

// powersOfTwo returns a logarithmic axis with a tick at each power of two that the series span.
func powersOfTwo(title string, series []figure.Series, label func(int64) string) figure.Axis {
	low, high := math.Inf(1), 1.0
	for _, s := range series {
		for _, at := range s.Points {
			low, high = min(low, at.X), max(high, at.X)
		}
	}
	axis := figure.Axis{Title: title, Log: true}
	for power := int64(1); float64(power) < 2*high && power > 0; power *= 2 {
		if float64(power) > low/2 {
			axis.Ticks = append(axis.Ticks, plot.Tick{Value: float64(power), Label: label(power)})
		}
	}
	return axis
}

// sizeChart plots times against sizes, both on logarithmic scales.
func sizeChart(title, time string, series []figure.Series) *figure.Chart {
	const mostLabels = 7
	x := powersOfTwo("Message size", series, result.Size)
	for i := range x.Ticks {
		if i%(1+(len(x.Ticks)-1)/mostLabels) != 0 {
			x.Ticks[i].Label = ""
		}
	}
	return &figure.Chart{Title: title, X: x, Y: figure.Axis{Title: time, Log: true}, Series: series}
}

// panelTitle names what some rows have in common.
func panelTitle(rows []result.Row) string {
	same := func(of func(r *result.Row) string) string {
		if slices.ContainsFunc(rows, func(r result.Row) bool { return of(&r) != of(&rows[0]) }) {
			return ""
		}
		return of(&rows[0])
	}
	parts := []string{
		same(func(r *result.Row) string { return r.Op }),
		strings.TrimPrefix(same(func(r *result.Row) string { return result.Size(r.Bytes) }), "0 B"),
		same(func(r *result.Row) string { return r.Algorithm }),
		same(func(r *result.Row) string { return layoutName(r.Ranks, r.Nodes) }),
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
}

func layoutName(ranks, nodes int) string {
	return words.Count(ranks, "rank") + " on " + words.Count(nodes, "node")
}

func workName(op string, bytes int64) string {
	if bytes == 0 {
		return op
	}
	return op + " " + result.Size(bytes)
}

// sentence capitalises text that begins with one of simrun's own words.
func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func gain(base, best result.Time) string {
	if best == 0 {
		return "–"
	}
	return fmt.Sprintf("%.2f×", float64(base)/float64(best))
}
