package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/report/figure"
	"github.com/simrun/simrun/internal/study/tune"
)

// OfTune reports on a search, and on a run with its rules.
func OfTune(source Source, r *tune.Result, radices []tune.RadixCurves, u *CloseUp) *Page {
	p := &Page{Source: source, Summary: fmt.Sprintf("The settings with the least %v; cases: %d, runs: %d, rules: %d", r.Objective, len(r.Cases), r.Runs(), len(r.Rules))}
	if r.Target != "" {
		p.Summary += "; searched among what " + r.Target + " can run"
	}
	p.addProblems(r.Run)
	if len(r.Cases) > 0 {
		most := slices.MaxFunc(r.Cases, func(a, b tune.Case) int { return cmp.Compare(a.Best.Gain(&a.Default), b.Best.Gain(&b.Default)) })
		p.Facts = []fact{{gainOver(&most.Default, &most.Best), "the largest gain over simrun's defaults, for " + most.String()}}
	}
	p.addRadices(radices, r.Objective)
	p.addTunedSizes(r)
	p.addCloseUp(u)
	t := table{
		Title: "The best settings", Note: "Flat is the best flat binomial or recursive-doubling choice. With noise, ± is the 95% confidence interval, and a tie is a gain that noise could explain.",
		Columns: []column{{"work", true}, {"nodes", false}, {"best setting", true}, {quantity(r.Objective), false}, {"over defaults", false}, {"over flat", false}, {"ties", false}, {"runs", false}},
	}
	for i := range r.Cases {
		c := &r.Cases[i]
		time, flat := result.Interval(c.Best.Time, c.Best.Margin), ""
		if c.Baseline != nil {
			flat = gainOver(c.Baseline, &c.Best)
		}
		t.Rows = append(t.Rows, []string{c.String(), fmt.Sprint(c.Nodes), c.Best.Method.String(), time, gainOver(&c.Default, &c.Best), flat, fmt.Sprint(len(c.Ties)), fmt.Sprint(c.Runs)})
	}
	p.addTable(t)
	return p
}

func gainOver(base, best *tune.Trial) string {
	if best.Ties(base) {
		return gain(base.Time, best.Time) + " (tie)"
	}
	return gain(base.Time, best.Time)
}

// addRadices draws time against each radix of each case, through its answer.
func (p *Page) addRadices(all []tune.RadixCurves, o result.Objective) {
	var panels []figure.Panel
	for _, c := range all {
		var series []figure.Series
		rings := figure.Series{Name: "chosen radix", Color: figure.Accent, Style: figure.Rings}
		for i, curve := range c.Curves {
			s := figure.Series{Name: strings.Join(strings.Fields(curve.Level+" "+curve.Algorithm+" "+curve.Way), " "), Color: figure.Color(i)}
			for j, radix := range curve.Radices {
				t := &curve.Trials[j]
				s.Add(float64(radix), t.Time.Micros(), t.Margin.Micros())
				if radix == curve.Chosen {
					rings.Add(float64(radix), t.Time.Micros(), 0)
				}
			}
			series = append(series, s)
		}
		answer := figure.Series{Name: "answer (" + figure.Number(c.Answer.Time.Micros()) + " µs)", Color: figure.Accent, Style: figure.Level}
		answer.Add(2, c.Answer.Time.Micros(), 0)
		series = append(series, answer, rings)
		panels = append(panels, &figure.Chart{
			Title: workName(c.Op, c.Bytes) + ", " + layoutName(c.Ranks, c.Nodes) + "\nanswer: " + c.Answer.Method.String(), Series: series,
			X: powersOfTwo("Radix", series, func(radix int64) string { return fmt.Sprint(radix) }), Y: figure.Axis{Title: timeLabel(o), Log: true},
		})
	}
	if panels != nil {
		p.addResult("Time against radix", "Each line varies one radix of the answer, and leaves the rest alone; every point is a run. "+
			"Where the answer has no radix, they are those of the fastest setting that has. Where it has one for each round, no point is ringed.", panels...)
	}
}

func (p *Page) addTunedSizes(r *tune.Result) {
	cases := slices.DeleteFunc(slices.Clone(r.Cases), func(c tune.Case) bool { return c.Bytes == 0 })
	var panels []figure.Panel
	for _, sizes := range result.GroupBy(cases, func(c tune.Case) result.Work { return sizeless(c.Work) }) {
		tuned := figure.Series{Name: "tuned", Color: figure.Color(0)}
		defaults := figure.Series{Name: "defaults", Color: figure.Color(1)}
		flat := figure.Series{Name: "flat", Color: figure.Grey, Style: figure.Dashes}
		for _, c := range sizes {
			add := func(s *figure.Series, t *tune.Trial) { s.Add(float64(c.Bytes), t.Time.Micros(), t.Margin.Micros()) }
			add(&tuned, &c.Best)
			add(&defaults, &c.Default)
			if c.Baseline != nil {
				add(&flat, c.Baseline)
			}
		}
		if len(sizes) > 1 {
			title := sizes[0].Op + ", " + layoutName(sizes[0].Ranks, sizes[0].Nodes)
			panels = append(panels, sizeChart(title, timeLabel(r.Objective), []figure.Series{tuned, defaults, flat}))
		}
	}
	caption := "The tuned settings beside simrun's defaults and the best flat binomial or recursive-doubling choice, on logarithmic scales."
	if slices.ContainsFunc(r.Cases, func(c tune.Case) bool { return c.Best.Margin > 0 }) {
		caption += " Bars are 95% confidence intervals."
	}
	if panels != nil {
		p.addResult("Time against size", caption, panels...)
	}
}
