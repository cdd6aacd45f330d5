package report

import (
	"fmt"

	"github.com/simrun/simrun/internal/scenario/result"
)

// OfRun reports on a run or a sweep. Summary says what ran, as in "64 ranks on sim, 1 step".
func OfRun(source Source, summary string, s *result.Sweep, u *CloseUp) *Page {
	p := &Page{Source: source, Summary: summary}
	all := result.Merge(s.Points)
	p.addProblems(all)
	if len(s.Points) > 1 {
		p.addVerdicts(s.Verdicts(), s.Objective)
		p.addSweep(s)
	}
	p.addSizes(s)
	p.addCloseUp(u)
	p.addRows(all.Rows)
	return p
}

func quantity(o result.Objective) string { return o.String() + " (µs)" }

func (p *Page) addVerdicts(verdicts []result.Verdict, o result.Objective) {
	if len(verdicts) == 1 {
		v := verdicts[0]
		p.Facts = []fact{{o.Text(v.Best) + " µs", fmt.Sprintf("the least %v, at %v", o, v.Best.Swept)}}
		if v.Default != nil {
			p.Facts = append(p.Facts, fact{gain(o.Of(v.Default), o.Of(v.Best)), "over the defaults, which take " + o.Text(v.Default) + " µs"})
		}
		return
	}
	t := table{Title: "The best points", Columns: []column{{"work", true}, {"best point", true}, {quantity(o), false}, {"ties", false}, {"defaults (µs)", false}, {"gain", false}}}
	for _, v := range verdicts {
		row := []string{v.Best.Work().String(), v.Best.Swept.String(), o.Text(v.Best), fmt.Sprint(len(v.Ties)), "", ""}
		if v.Default != nil {
			row[4], row[5] = o.Text(v.Default), gain(o.Of(v.Default), o.Of(v.Best))
		}
		t.Rows = append(t.Rows, row)
	}
	p.addTable(t)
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
	p.addTable(t)
}
