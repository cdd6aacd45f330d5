package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
)

// addSizes draws each step that has several sizes: a line for each point, or for the best and the defaults.
func (p *Page) addSizes(s *result.Sweep, rows []result.Row) {
	const mostSeries = 8
	var steps [][]result.Row
	for _, row := range rows {
		if row.Bytes > 0 {
			steps = append(steps, make([][]result.Row, max(row.Step+1-len(steps), 0))...)
			steps[row.Step] = append(steps[row.Step], row)
		}
	}
	steps = slices.DeleteFunc(steps, func(rows []result.Row) bool {
		return !slices.ContainsFunc(rows, func(r result.Row) bool { return r.Bytes != rows[0].Bytes })
	})
	if len(steps) == 0 {
		return
	}
	var panels []*canvas
	if len(s.Points) == 1 && len(steps) <= mostSeries {
		lines := linesBy(slices.Concat(steps...), s.Objective, func(r *result.Row) string { return stepName(steps, r.Step) })
		panels = append(panels, sizeChart(layoutName(rows[0].Ranks, rows[0].Nodes), quantity(s.Objective), panelWidth(1), lines))
	}
	for i := 0; i < min(len(steps), mostPanels) && (len(s.Points) > 1 || len(steps) > mostSeries); i++ {
		lines := linesBy(steps[i], s.Objective, func(r *result.Row) string { return withoutSize(r.Swept) })
		if len(lines) > mostSeries {
			lines = envelope(steps[i], s)
		}
		panels = append(panels, sizeChart(panelTitle(steps[i]), quantity(s.Objective), panelWidth(len(steps)), lines))
	}
	p.figure("Time against size", sentence(s.Objective.String())+" against the size of the message, on logarithmic scales."+leftOut(len(steps), mostPanels, "steps"), panels...)
}

func stepName(steps [][]result.Row, step int) string {
	rows := steps[slices.IndexFunc(steps, func(rows []result.Row) bool { return rows[0].Step == step })]
	name := fmt.Sprintf("step %d: %s", step, rows[0].Op)
	if !slices.ContainsFunc(rows, func(r result.Row) bool { return r.Algorithm != rows[0].Algorithm }) {
		name += " " + rows[0].Algorithm
	}
	return name
}

func withoutSize(point result.Settings) string {
	return slices.DeleteFunc(slices.Clone(point), func(s result.Setting) bool { return strings.HasSuffix(s.Key, ".bytes") }).String()
}

// linesBy makes a line of the rows of each name.
func linesBy(rows []result.Row, o result.Objective, name func(*result.Row) string) (lines []series) {
	places := map[string]int{}
	for i := range rows {
		n := name(&rows[i])
		if _, known := places[n]; !known {
			places[n], lines = len(lines), append(lines, series{name: n, color: seriesColor(len(lines))})
		}
		lines[places[n]].add(float64(rows[i].Bytes), o.Of(&rows[i]).Micros())
	}
	return lines
}

// envelope returns the least and the greatest time at each size, and that of the defaults.
func envelope(rows []result.Row, s *result.Sweep) []series {
	best, worst := series{name: "best point at each size", color: seriesColor(0)}, series{name: "worst", color: rule, dashed: true}
	for i := range rows {
		size, t := float64(rows[i].Bytes), s.Objective.Of(&rows[i]).Micros()
		if at := slices.Index(best.x, size); at >= 0 {
			best.y[at], worst.y[at] = min(best.y[at], t), max(worst.y[at], t)
		} else {
			best.add(size, t)
			worst.add(size, t)
		}
	}
	defaults := series{name: "defaults", color: seriesColor(1)}
	for i := range s.Defaults {
		if row := &s.Defaults[i]; row.Step == rows[0].Step && row.Ranks == rows[0].Ranks && row.Bytes > 0 {
			defaults.add(float64(row.Bytes), s.Objective.Of(row).Micros())
		}
	}
	if defaults.x == nil {
		return []series{worst, best}
	}
	return []series{worst, defaults, best}
}
