package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/report/figure"
)

// addSweep draws time against the swept settings, in a panel for each step, size and layout, as only
// those compete. Where nothing competes, it draws time against what was swept: the layout, or the seed.
func (p *Page) addSweep(s *result.Sweep) {
	means, remarks := s.Means(), seedRemark(s)
	if len(means.Points[0].Swept) == 0 {
		means, remarks = s, ""
	}
	var panels []figure.Panel
	for _, rows := range means.Panels() {
		before := len(panels)
		for _, rivals := range result.GroupBy(rows, func(r result.Row) result.Work { return r.Work() }) {
			if keys := varying(rivals); keys != nil && rivals[0].Swept[keys[0]].Key != result.SeedKey {
				panels = append(panels, rivalsPanel(means, rivals, keys))
			}
		}
		keys := slices.DeleteFunc(varying(rows), func(key int) bool { return strings.HasSuffix(rows[0].Swept[key].Key, ".bytes") })
		if len(panels) == before && len(keys) > 0 {
			panels = append(panels, keyChart(means, rows, keys[0]))
		}
	}
	if slices.ContainsFunc(panels, isHeatMap) {
		remarks += " In a heat map pale is fast, on a logarithmic scale; the best is framed, and its ties are framed with dashes."
		if len(means.Points[0].Swept) > 2 {
			remarks += " A cell is the least over the other swept settings."
		}
	}
	if panels != nil {
		p.addResult("The sweep", "Time against what was swept. Every point is a run."+remarks, panels...)
	}
}

func isHeatMap(panel figure.Panel) bool {
	_, ok := panel.(*figure.HeatMap)
	return ok
}

func seedRemark(s *result.Sweep) string {
	if s.Seeds() == 1 {
		return ""
	}
	return fmt.Sprintf(" Times are means over %d seeds, and bars their 95%% confidence intervals.", s.Seeds())
}

// varying returns the places of the swept keys that differ among rows, fan-in and fan-out first.
func varying(rows []result.Row) (keys []int) {
	for i, setting := range rows[0].Swept {
		if slices.ContainsFunc(rows, func(r result.Row) bool { return r.Swept[i] != setting }) {
			keys = append(keys, i)
		}
	}
	order := func(key int) int {
		switch name := rows[0].Swept[key].Key; {
		case strings.HasSuffix(name, "fanin"):
			return 0
		case strings.HasSuffix(name, "fanout"):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(keys, func(a, b int) int { return order(a) - order(b) })
	return keys
}

// rivalsPanel draws lines if one key varies, or a number and a few names. Otherwise it draws a heat map.
func rivalsPanel(s *result.Sweep, rows []result.Row, keys []int) figure.Panel {
	verdict := result.Judge(rows, s.Defaults, s.Objective)[0]
	numeric := func(key int) bool {
		_, _, ok := keyAxis(rows[0].Swept[key].Key, s.Axis(key))
		return ok
	}
	if len(keys) == 2 && numeric(keys[1]) && !numeric(keys[0]) {
		keys = []int{keys[1], keys[0]}
	}
	if len(keys) > 2 || len(keys) == 2 && (!numeric(keys[0]) || numeric(keys[1]) || len(s.Axis(keys[1])) > mostSeries) {
		return heatMap(s, rows, keys[0], keys[1], verdict)
	}
	chart := keyChart(s, rows, keys[0])
	best := verdict.Best.Swept[keys[0]]
	_, places, _ := keyAxis(best.Key, s.Axis(keys[0]))
	if verdict.Default != nil {
		defaults := figure.Series{Name: "defaults", Color: figure.Grey, Style: figure.Level}
		defaults.Add(places[best.Value], s.Objective.Of(verdict.Default).Micros(), 0)
		chart.Series = append(chart.Series, defaults)
	}
	ring := figure.Series{Name: "best: " + best.Value + " (" + figure.Number(s.Objective.Of(verdict.Best).Micros()) + " µs)", Color: figure.Accent, Style: figure.Rings}
	ring.Add(places[best.Value], s.Objective.Of(verdict.Best).Micros(), 0)
	chart.Series = append(chart.Series, ring)
	return chart
}

// keyChart draws time against one key, with a series for each point of the others.
func keyChart(s *result.Sweep, rows []result.Row, key int) *figure.Chart {
	x, places, numeric := keyAxis(rows[0].Swept[key].Key, s.Axis(key))
	chart := &figure.Chart{Title: panelTitle(rows), X: x, Y: figure.Axis{Title: timeLabel(s.Objective), FromZero: !numeric}}
	chart.Series = seriesOf(rows, s.Objective, key, func(r *result.Row) float64 { return places[r.Swept[key].Value] })
	for i := range chart.Series {
		if !numeric {
			chart.Series[i].Style = figure.Marks
		}
	}
	return chart
}

// seriesOf makes a series for each point of the keys that vary, but for the one along the x axis.
func seriesOf(rows []result.Row, o result.Objective, along int, x func(*result.Row) float64) (all []figure.Series) {
	others := slices.DeleteFunc(varying(rows), func(key int) bool { return key == along })
	name := func(r result.Row) string {
		var point result.Settings
		for _, key := range others {
			point = append(point, r.Swept[key])
		}
		return pointLabel(point)
	}
	for i, line := range result.GroupBy(rows, name) {
		s := figure.Series{Name: name(line[0]), Color: figure.Color(i)}
		for j := range line {
			s.Add(x(&line[j]), o.Of(&line[j]).Micros(), o.Margin(&line[j]).Micros())
		}
		all = append(all, s)
	}
	return all
}

func heatMap(s *result.Sweep, rows []result.Row, up, across int, verdict result.Verdict) *figure.HeatMap {
	xs, ys := s.Axis(across), s.Axis(up)
	h := &figure.HeatMap{
		Title: panelTitle(rows), Measure: timeLabel(s.Objective), Cells: map[[2]int]figure.Cell{},
		X: figure.Categories(keyLabel(rows[0].Swept[across].Key), xs), Y: figure.Categories(keyLabel(rows[0].Swept[up].Key), ys),
	}
	for i := range rows {
		row := &rows[i]
		at := [2]int{slices.Index(xs, row.Swept[across].Value), slices.Index(ys, row.Swept[up].Value)}
		cell := figure.Cell{Value: s.Objective.Of(row).Micros(), Best: row == verdict.Best, Tie: s.Objective.Ties(row, verdict.Best)}
		if old, taken := h.Cells[at]; !taken || cell.Value < old.Value {
			h.Cells[at] = cell
		}
	}
	return h
}
