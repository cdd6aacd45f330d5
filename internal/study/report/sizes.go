package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/report/figure"
)

// mostSeries is how many lines a chart can tell apart.
const mostSeries = 8

// sizeless returns what a row measured, but for the size.
func sizeless(w result.Work) result.Work {
	w.Bytes = 0
	return w
}

// addSizes draws each step that has several sizes, on each layout: a line for each point, or for the best and the defaults.
func (p *Page) addSizes(s *result.Sweep) {
	means := s.Means()
	rows := slices.DeleteFunc(result.Merge(means.Points).Rows, func(r result.Row) bool { return r.Bytes == 0 })
	slices.SortStableFunc(rows, func(a, b result.Row) int { return a.Step - b.Step })
	steps := result.GroupBy(rows, func(r result.Row) result.Work { return sizeless(r.Work()) })
	steps = slices.DeleteFunc(steps, func(rows []result.Row) bool {
		return !slices.ContainsFunc(rows, func(r result.Row) bool { return r.Bytes != rows[0].Bytes })
	})
	if len(steps) == 0 {
		return
	}
	var panels []figure.Panel
	var together []figure.Series
	for i, rows := range steps {
		sizeKey := slices.IndexFunc(rows[0].Swept, func(s result.Setting) bool { return strings.HasSuffix(s.Key, ".bytes") })
		lines := seriesOf(rows, s.Objective, sizeKey, func(r *result.Row) float64 { return float64(r.Bytes) })
		if len(lines) > mostSeries {
			lines = envelope(rows, means)
		}
		panels = append(panels, sizeChart(panelTitle(rows), timeLabel(s.Objective), lines))
		together = append(together, figure.Series{Name: stepName(rows), Color: figure.Color(i), Points: lines[0].Points})
	}
	if len(means.Points) == 1 && len(steps) > 1 && len(steps) <= mostSeries {
		panels = []figure.Panel{sizeChart(layoutName(rows[0].Ranks, rows[0].Nodes), timeLabel(s.Objective), together)}
	}
	p.addResult("Time against size", "Time against the size of the message, on logarithmic scales."+seedRemark(s), panels...)
}

func stepName(rows []result.Row) string {
	name := fmt.Sprintf("step %d: %s", rows[0].Step, rows[0].Op)
	if !slices.ContainsFunc(rows, func(r result.Row) bool { return r.Algorithm != rows[0].Algorithm }) {
		name += " " + rows[0].Algorithm
	}
	return name
}

// envelope returns the greatest and the least time at each size of one layout, and that of the defaults.
func envelope(rows []result.Row, s *result.Sweep) []figure.Series {
	add := func(to *figure.Series, r result.Row) {
		to.Add(float64(r.Bytes), s.Objective.Of(&r).Micros(), s.Objective.Margin(&r).Micros())
	}
	faster := func(a, b result.Row) int { return cmp.Compare(s.Objective.Of(&a), s.Objective.Of(&b)) }
	best := figure.Series{Name: "best at each size", Color: figure.Color(0)}
	worst := figure.Series{Name: "worst", Color: figure.Grey, Style: figure.Dashes}
	for _, rivals := range result.GroupBy(rows, func(r result.Row) int64 { return r.Bytes }) {
		add(&best, slices.MinFunc(rivals, faster))
		add(&worst, slices.MaxFunc(rivals, faster))
	}
	defaults := figure.Series{Name: "defaults", Color: figure.Color(1)}
	for _, row := range s.Defaults {
		if sizeless(row.Work()) == sizeless(rows[0].Work()) {
			add(&defaults, row)
		}
	}
	return []figure.Series{best, defaults, worst}
}
