package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/compare"
	"github.com/simrun/simrun/internal/study/report/figure"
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
	p.addResult("Predicted against measured", "Each mark is one measurement. On the solid line the model is exact; the dashed ones are 1.5 times too slow and too fast. "+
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
	p.addTable(t)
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

func byOp(rows []compare.Row) [][]compare.Row {
	return result.GroupBy(rows, func(r compare.Row) string { return string(r.Op) })
}

func scatter(rows []compare.Row) figure.Panel {
	const band = 1.5
	chart := &figure.Chart{
		Title: "Each measurement", Square: true,
		X: figure.Axis{Title: "Measured time (µs)", Log: true}, Y: figure.Axis{Title: "Predicted time (µs)", Log: true},
	}
	low, high := math.Inf(1), 0.0
	for _, row := range rows {
		low = min(low, row.Micros, row.Predicted.Micros)
		high = max(high, row.Micros, row.Predicted.Micros)
	}
	high = max(high, low*band)
	chart.Series = []figure.Series{
		{Color: figure.Black, Style: figure.Line, Points: []figure.Point{{X: low, Y: low}, {X: high, Y: high}}},
		{Color: figure.Grey, Style: figure.Dashes, Points: []figure.Point{{X: low, Y: low * band}, {X: high / band, Y: high}}},
		{Color: figure.Grey, Style: figure.Dashes, Points: []figure.Point{{X: low * band, Y: low}, {X: high, Y: high / band}}},
	}
	for i, group := range byOp(rows) {
		s := figure.Series{Name: string(group[0].Op), Color: figure.Color(i), Style: figure.Marks}
		for _, row := range group {
			s.Add(row.Micros, row.Predicted.Micros, 0)
		}
		chart.Series = append(chart.Series, s)
	}
	return chart
}

// errorCurves draws the distribution of each op's errors, up to 100%.
func errorCurves(rows []compare.Row) figure.Panel {
	chart := &figure.Chart{
		Title: "Errors", Square: true,
		X: figure.Axis{Title: "Error (%)", FromZero: true}, Y: figure.Axis{Title: "Measurements within it (%)", FromZero: true},
	}
	for i, group := range byOp(rows) {
		s := figure.Series{Name: string(group[0].Op), Color: figure.Color(i), Style: figure.Line}
		for limit := 0.0; limit <= 100; limit++ {
			within := 0
			for _, row := range group {
				if math.Abs(100*row.Deviation()) <= limit {
					within++
				}
			}
			s.Add(limit, 100*float64(within)/float64(len(group)), 0)
		}
		chart.Series = append(chart.Series, s)
	}
	return chart
}

// addMeasuredSizes draws each op on each layout, in as many panels as its algorithms need.
func (p *Page) addMeasuredSizes(rows []compare.Row) {
	rows = slices.DeleteFunc(rows, func(r compare.Row) bool { return r.Bytes == 0 })
	slices.SortStableFunc(rows, func(a, b compare.Row) int { return cmp.Or(cmp.Compare(a.Op, b.Op), cmp.Compare(a.Ranks, b.Ranks)) })
	title := func(r compare.Row) string {
		title := string(r.Op) + ", " + layoutName(r.Ranks, r.Nodes)
		if r.MapBy != "" {
			title += ", by " + string(r.MapBy)
		}
		return title
	}
	var panels []figure.Panel
	for _, group := range result.GroupBy(rows, title) {
		if !slices.ContainsFunc(group, func(r compare.Row) bool { return r.Bytes != group[0].Bytes }) {
			continue
		}
		for variants := range slices.Chunk(result.GroupBy(group, func(r compare.Row) string { return r.Variant() }), mostSeries) {
			var lines []figure.Series
			for i, variant := range variants {
				predicted := figure.Series{Name: variant[0].Variant(), Color: figure.Color(i), Style: figure.Line}
				measured := figure.Series{Color: figure.Color(i), Style: figure.Marks}
				for _, row := range variant {
					predicted.Add(float64(row.Bytes), row.Predicted.Micros, 0)
					measured.Add(float64(row.Bytes), row.Micros, 0)
				}
				lines = append(lines, predicted, measured)
			}
			panels = append(panels, sizeChart(title(group[0]), "Time (µs)", lines))
		}
	}
	if panels != nil {
		p.addResult("Time against size", "Marks are measured, and lines predicted.", panels...)
	}
}
