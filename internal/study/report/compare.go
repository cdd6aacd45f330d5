package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/study/compare"
)

// OfComparison reports on predictions beside measurements.
func OfComparison(source Source, r *compare.Result) *Page {
	p := &Page{Source: source, Summary: fmt.Sprintf("Predicted against measured: %d of %d rows ran", r.Overall.Rows, len(r.Rows))}
	p.Warnings = slices.Concat(r.Warnings, r.Refusals())
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row compare.Row) bool { return !row.Ran() })
	if len(rows) == 0 {
		return p
	}
	p.Facts = []fact{{percent(r.Overall.Median), "median error"}, {percent(r.Overall.P90), "90th percentile"}, {signed(r.Overall.Bias), "bias"}}
	if r.Overall.Choices > 0 {
		p.Facts = append(p.Facts, fact{fmt.Sprintf("%.2f×", r.Overall.Regret), fmt.Sprintf("mean regret of %d choices of algorithm", r.Overall.Choices)})
	}
	p.figure("Predicted against measured", "Each mark is one measurement. On the solid line the model is exact; the dashed ones are 1.5 times too slow and too fast. "+
		"On the right, the share of the rows that are within each error.", scatter(rows), errorCurves(rows))
	p.addMeasuredSizes(rows)
	t := table{Title: "Errors", Note: "Regret is the measured time of the algorithm that the model picks, over the measured best.", Columns: []column{
		{"op", true}, {"algorithm", true}, {"rows", false}, {"median", false}, {"90th percentile", false}, {"worst", false}, {"bias", false}, {"regret", false},
	}}
	for _, op := range r.Ops {
		t.Rows = append(t.Rows, errorRow(op.Op, "all", op))
		for _, s := range r.Algorithms {
			if s.Op == op.Op && s.Rows < op.Rows {
				t.Rows = append(t.Rows, errorRow("", s.Algorithm, s))
			}
		}
	}
	p.table(t)
	return p
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
func signed(share float64) string {
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*share), "-", "−", 1)
}

func errorRow(op, algorithm string, s compare.Summary) []string {
	regret := ""
	if s.Choices > 0 {
		regret = fmt.Sprintf("%.2f×", s.Regret)
	}
	return []string{op, algorithm, fmt.Sprint(s.Rows), percent(s.Median), percent(s.P90), percent(s.Worst), signed(s.Bias), regret}
}

// deal groups rows by a name, in order of first appearance.
func deal(rows []compare.Row, name func(*compare.Row) string) (names []string, groups map[string][]compare.Row) {
	groups = map[string][]compare.Row{}
	for i := range rows {
		n := name(&rows[i])
		if groups[n] == nil {
			names = append(names, n)
		}
		groups[n] = append(groups[n], rows[i])
	}
	return names, groups
}

func opOf(r *compare.Row) string { return string(r.Op) }

func scatter(rows []compare.Row) *canvas {
	const band = 1.5
	var times []float64
	var all []series
	ops, groups := deal(rows, opOf)
	for i, op := range ops {
		s := series{name: op, color: seriesColor(i), noLine: true, open: len(rows) > 100}
		for _, row := range groups[op] {
			s.add(row.Micros, row.Predicted.Micros)
		}
		all, times = append(all, s), slices.Concat(times, s.x, s.y)
	}
	x, y := logAxis("measured (µs)", times), logAxis("predicted (µs)", times)
	c := newChart("Each row", halfWidth, 400, x, y)
	c.line(ink, 1, c.at(x.low, x.low), c.at(x.high, x.high))
	if x.high/x.low > band {
		c.line(rule, 1, c.at(x.low, x.low*band), c.at(x.high/band, x.high)).Dashed = true
		c.line(rule, 1, c.at(x.low*band, x.low), c.at(x.high, x.high/band)).Dashed = true
	}
	return c.plot(all)
}

// errorCurves draws the distribution of each op's errors, up to 100%.
func errorCurves(rows []compare.Row) *canvas {
	var all []series
	ops, groups := deal(rows, opOf)
	for i, op := range ops {
		s := series{color: seriesColor(i), noDots: true}
		for limit := 0.0; limit <= 100; limit++ {
			within := 0
			for _, row := range groups[op] {
				if d := 100 * row.Deviation(); max(d, -d) <= limit {
					within++
				}
			}
			s.add(limit, 100*float64(within)/float64(len(groups[op])))
		}
		all = append(all, s)
	}
	return newChart("Errors", halfWidth, 400, linearAxis("error (%)", 100), linearAxis("rows within it (%)", 100)).plot(all)
}

// addMeasuredSizes draws each op on each layout, or on layouts spread evenly over them all.
func (p *Page) addMeasuredSizes(rows []compare.Row) {
	const mostSeries = 8
	rows = slices.DeleteFunc(rows, func(r compare.Row) bool { return r.Bytes == 0 })
	slices.SortStableFunc(rows, func(a, b compare.Row) int { return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Ranks, b.Ranks)) })
	titles, groups := deal(rows, func(r *compare.Row) string {
		title := string(r.Op) + ", " + layoutName(r.Ranks, r.Nodes)
		if r.MapBy != "" {
			title += ", by " + string(r.MapBy)
		}
		return title
	})
	titles = slices.DeleteFunc(titles, func(t string) bool {
		return !slices.ContainsFunc(groups[t], func(r compare.Row) bool { return r.Bytes != groups[t][0].Bytes })
	})
	var panels []*canvas
	shown, some, crowded := min(len(titles), mostPanels), "", ""
	if shown < len(titles) {
		some = fmt.Sprintf(" These are %d of %d panels, picked at even steps.", shown, len(titles))
	}
	for i := range shown {
		title := titles[(i+1)*len(titles)/shown-1]
		var lines []series
		variants, byVariant := deal(groups[title], (*compare.Row).Variant)
		if len(variants) > mostSeries {
			crowded = fmt.Sprintf(" A panel shows its first %d algorithms.", mostSeries)
		}
		for i, variant := range variants[:min(len(variants), mostSeries)] {
			predicted, measured := series{name: variant, color: seriesColor(i), noDots: true}, series{color: seriesColor(i), noLine: true}
			for _, row := range byVariant[variant] {
				predicted.add(float64(row.Bytes), row.Predicted.Micros)
				measured.add(float64(row.Bytes), row.Micros)
			}
			lines = append(lines, predicted, measured)
		}
		panels = append(panels, sizeChart(title, "time (µs)", panelWidth(len(titles)), lines))
	}
	if panels != nil {
		p.figure("Time against size", "Dots are measured, and lines predicted."+some+crowded, panels...)
	}
}
