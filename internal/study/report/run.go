package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
)

// OfRun reports on a run or a sweep. Summary says what ran, as in "64 ranks on sim, 1 step".
func OfRun(source Source, summary string, s *result.Sweep, u *CloseUp) *Page {
	p := &Page{Source: source, Summary: summary}
	all := result.Merge(s.Points)
	p.addProblems(all)
	if len(s.Points) > 1 {
		p.addVerdicts(result.Judge(all.Rows, s.Defaults, s.Objective), s.Objective)
		p.addSweep(s, all.Rows)
	}
	p.addSizes(s, all.Rows)
	p.addCloseUp(u)
	p.addRows(all.Rows)
	return p
}

func quantity(o result.Objective) string { return o.String() + " (µs)" }

func (p *Page) addVerdicts(verdicts []result.Verdict, o result.Objective) {
	if len(verdicts) == 1 {
		v := verdicts[0]
		p.Facts = []fact{{result.Micros(o.Of(v.Best)) + " µs", fmt.Sprintf("the least %v, at %v", o, v.Best.Swept)}}
		if v.Default != nil {
			p.Facts = append(p.Facts, fact{gain(o.Of(v.Default), o.Of(v.Best)), "over the defaults, which take " + result.Micros(o.Of(v.Default)) + " µs"})
		}
		return
	}
	t := table{Title: "The best points", Columns: []column{{"work", true}, {"best point", true}, {quantity(o), false}, {"ties", false}, {"defaults (µs)", false}, {"gain", false}}}
	for _, v := range verdicts {
		row := []string{v.Best.Work().String(), v.Best.Swept.String(), result.Micros(o.Of(v.Best)), fmt.Sprint(len(v.Ties)), "", ""}
		if v.Default != nil {
			row[4], row[5] = result.Micros(o.Of(v.Default)), gain(o.Of(v.Default), o.Of(v.Best))
		}
		t.Rows = append(t.Rows, row)
	}
	p.table(t)
}

func gain(base, best result.Time) string {
	if best == 0 {
		return "–"
	}
	return fmt.Sprintf("%.2f×", float64(base)/float64(best))
}

// addSweep draws each step and size against the swept keys: a heat map of two, or a line of one.
func (p *Page) addSweep(s *result.Sweep, rows []result.Row) {
	if len(rows) == 0 {
		return
	}
	var keys []int // that take several values, the radices first
	for i := range rows[0].Swept {
		if len(s.Axis(i)) > 1 {
			keys = append(keys, i)
		}
	}
	if keys == nil { // all points are the same
		return
	}
	name := func(key int) string { return rows[0].Swept[key].Key }
	if in, out := slices.IndexFunc(keys, func(k int) bool { return strings.HasSuffix(name(k), "fanin") }),
		slices.IndexFunc(keys, func(k int) bool { return strings.HasSuffix(name(k), "fanout") }); in >= 0 && out >= 0 {
		keys = append([]int{keys[in], keys[out]}, keys[2:]...)
	}
	groups := s.Panels()
	more := leftOut(len(groups), mostPanels, "panels")
	groups = groups[:min(len(groups), mostPanels)]
	var panels []*canvas
	for _, group := range groups {
		if len(keys) == 1 {
			panels = append(panels, keyChart(s, group, keys[0], panelWidth(len(groups))))
			continue
		}
		h := &heatMap{title: panelTitle(group), measure: quantity(s.Objective), downKey: name(keys[0]), overKey: name(keys[1]), down: s.Axis(keys[0]), over: s.Axis(keys[1])}
		for i := range group {
			h.offer(group[i].Swept[keys[0]].Value, group[i].Swept[keys[1]].Value, s.Objective.Of(&group[i]))
		}
		panels = append(panels, h.draw(panelWidth(len(groups))))
	}
	caption := fmt.Sprintf("%s in µs against %s", sentence(s.Objective.String()), name(keys[0]))
	if len(keys) > 1 {
		caption += " and " + name(keys[1]) + ". Pale is fast, on a logarithmic scale, and the least is framed"
	}
	if len(keys) > 2 {
		caption += ". Each cell is the least over the other swept keys"
	}
	p.figure("The sweep", caption+"."+more, panels...)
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
	if nodes == 1 {
		return fmt.Sprintf("%d ranks on 1 node", ranks)
	}
	return fmt.Sprintf("%d ranks on %d nodes", ranks, nodes)
}

// keyChart spaces a key's values evenly, in the order in which they were given.
func keyChart(s *result.Sweep, rows []result.Row, key int, width length) *canvas {
	values := s.Axis(key)
	x := axis{title: rows[0].Swept[key].Key, low: -0.5, high: float64(len(values)) - 0.5}
	var widest length
	for _, value := range values {
		widest = min(max(widest, textWidth(value, smallText)+8), 110)
	}
	for i := 0; i < len(values); i += int(1 + widest*length(len(values))/(width-70)) {
		x.ticks = append(x.ticks, tick{float64(i), shorten(values[i], widest, smallText)})
	}
	line := series{color: seriesColor(0)}
	for i := range rows {
		line.add(float64(slices.Index(values, rows[i].Swept[key].Value)), s.Objective.Of(&rows[i]).Micros())
	}
	best, least := series{color: accent, noLine: true}, slices.Min(line.y)
	best.add(line.x[slices.Index(line.y, least)], least)
	return newChart(panelTitle(rows), width, 260, x, linearAxis(quantity(s.Objective), slices.Max(line.y))).plot([]series{line, best})
}

func (p *Page) addRows(rows []result.Row) {
	if len(rows) == 0 {
		return
	}
	t := table{Title: "Results", Columns: []column{{"op", true}, {"algorithm", true}, {"nodes", false}, {"ranks", false}, {"size", false}}}
	for _, setting := range rows[0].Swept {
		t.Columns = append(t.Columns, column{setting.Key, false})
	}
	t.Columns = append(t.Columns, column{"avg (µs)", false}, column{"max (µs)", false}, column{"span (µs)", false}, column{"messages", false})
	for i := range rows {
		r := &rows[i]
		cells := []string{r.Op, r.Algorithm, fmt.Sprint(r.Nodes), fmt.Sprint(r.Ranks), result.Size(r.Bytes)}
		for _, setting := range r.Swept {
			cells = append(cells, setting.Value)
		}
		t.Rows = append(t.Rows, append(cells, result.Micros(r.Avg), result.Micros(r.Max), result.Micros(r.Span), fmt.Sprint(r.Messages)))
	}
	p.table(t)
}
