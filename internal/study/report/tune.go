package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/tune"
	"github.com/simrun/simrun/runtime/coll"
)

// OfTune reports on a search, and on a run with its rules.
func OfTune(source Source, r *tune.Result, u *CloseUp) *Page {
	p := &Page{Source: source, Summary: fmt.Sprintf("The settings with the least %v; cases: %d, runs: %d, rules: %d", r.Objective, len(r.Cases), r.Runs(), len(r.Rules))}
	if r.Target != "" {
		p.Summary += "; searched among what " + r.Target + " can run"
	}
	p.addProblems(r.Run)
	if len(r.Cases) > 0 {
		most := slices.MaxFunc(r.Cases, func(a, b tune.Case) int { return cmp.Compare(a.Best.Gain(&a.Default), b.Best.Gain(&b.Default)) })
		p.Facts = []fact{{gainOver(&most.Default, &most.Best), "the largest gain over simrun's defaults, for " + most.String()}}
	}
	p.addRadices(r)
	p.addTunedSizes(r)
	p.addCloseUp(u)
	t := table{
		Title: "The best settings", Note: "Flat is the best flat binomial or recursive-doubling choice. With noise, ± is the 95% confidence interval, and a tie is a gain that noise could explain.",
		Columns: []column{{"work", true}, {"nodes", false}, {"best setting", true}, {quantity(r.Objective), false}, {"over defaults", false}, {"over flat", false}, {"ties", false}, {"runs", false}},
	}
	for i := range r.Cases {
		c := &r.Cases[i]
		time, flat := result.Micros(c.Best.Time), ""
		if c.Best.Margin > 0 {
			time += " ± " + result.Micros(c.Best.Margin)
		}
		if c.Baseline != nil {
			flat = gainOver(c.Baseline, &c.Best)
		}
		t.Rows = append(t.Rows, []string{c.String(), fmt.Sprint(c.Nodes), c.Best.Method.String(), time, gainOver(&c.Default, &c.Best), flat, fmt.Sprint(len(c.Ties)), fmt.Sprint(c.Runs)})
	}
	p.table(t)
	return p
}

func gainOver(base, best *tune.Trial) string {
	if best.Ties(base) {
		return gain(base.Time, best.Time) + " (tie)"
	}
	return gain(base.Time, best.Time)
}

// radixMap prefers the settings that are flat if the best one is, and else those that are not.
func radixMap(c *tune.Case, o result.Objective) *heatMap {
	if c.Op != "barrier" && c.Op != "allreduce" {
		return nil
	}
	all := slices.Concat(c.Tried, c.Expected)
	alike := slices.DeleteFunc(slices.Clone(all), func(t tune.Trial) bool {
		return (len(t.Method.Levels) == 0) != (len(c.Best.Method.Levels) == 0)
	})
	return cmp.Or(mostTried(c, alike, o), mostTried(c, all, o))
}

// mostTried returns the fan-in × fan-out pairs of the level at which trials have the most, or nil if that is fewer than two.
func mostTried(c *tune.Case, trials []tune.Trial, o result.Objective) (best *heatMap) {
	byLevel, seen := map[string]*heatMap{}, map[*heatMap][]int{}
	for _, trial := range trials {
		levels, suffix := trial.Method.Levels, " level"
		if len(levels) == 0 {
			levels, suffix = []coll.Level{{Grouper: "flat", Shape: trial.Method.Shape}}, ""
		}
		for _, l := range levels {
			if l.Algorithm != "kary" && l.Algorithm != "knomial" || len(l.Radix) != 1 || len(l.Out()) != 1 {
				continue
			}
			h := byLevel[l.Grouper]
			if h == nil {
				h = &heatMap{title: c.String() + ", " + l.Grouper + suffix, measure: quantity(o), downKey: "fan-in", overKey: "fan-out"}
				byLevel[l.Grouper] = h
			}
			seen[h] = append(seen[h], l.Radix[0], l.Out()[0])
			if h.offer(strconv.Itoa(l.Radix[0]), strconv.Itoa(l.Out()[0]), trial.Time); len(h.times) > 1 && (best == nil || len(h.times) > len(best.times)) {
				best = h
			}
		}
	}
	for _, radix := range slices.Compact(slices.Sorted(slices.Values(seen[best]))) {
		best.down = append(best.down, strconv.Itoa(radix))
		best.over = best.down
	}
	return best
}

// addRadices draws the part of the fan-in × fan-out plane that each search visited.
func (p *Page) addRadices(r *tune.Result) {
	var heats []*heatMap
	for i := range r.Cases {
		if h := radixMap(&r.Cases[i], r.Objective); h != nil {
			heats = append(heats, h)
		}
	}
	var panels []*canvas
	for _, h := range heats[:min(len(heats), mostPanels)] {
		panels = append(panels, h.draw(panelWidth(len(heats))))
	}
	if panels != nil {
		p.figure("Fan-in and fan-out", "The least "+r.Objective.String()+" in µs that the search expects with each fan-in and fan-out radix of a tree, at the level where it tried the most, "+
			"whatever the other settings. Most are estimates, corrected by the few settings that ran; a sweep times them all. It did not try the grey cells. A setting that is no such tree may be faster still."+leftOut(len(heats), mostPanels, "panels"), panels...)
	}
}

func (p *Page) addTunedSizes(r *tune.Result) {
	type lines struct{ flat, defaults, best series }
	var order []result.Work
	all := map[result.Work]*lines{}
	for i := range r.Cases {
		c := &r.Cases[i]
		work := result.Work{Op: c.Op, Nodes: c.Nodes, Ranks: c.Ranks}
		if c.Bytes == 0 {
			continue
		}
		if all[work] == nil {
			order, all[work] = append(order, work), &lines{
				series{name: "flat", color: rule, dashed: true}, series{name: "defaults", color: seriesColor(1)}, series{name: "tuned", color: seriesColor(0)},
			}
		}
		l := all[work]
		add := func(s *series, t *tune.Trial) {
			s.add(float64(c.Bytes), t.Time.Micros())
			s.margins = append(s.margins, t.Margin.Micros())
		}
		add(&l.best, &c.Best)
		add(&l.defaults, &c.Default)
		if c.Baseline != nil {
			add(&l.flat, c.Baseline)
		}
	}
	order = slices.DeleteFunc(order, func(w result.Work) bool { return len(all[w].best.x) < 2 })
	var panels []*canvas
	for _, work := range order[:min(len(order), mostPanels)] {
		shown := slices.DeleteFunc([]series{all[work].flat, all[work].defaults, all[work].best}, func(s series) bool { return s.x == nil })
		panels = append(panels, sizeChart(work.Op+", "+layoutName(work.Ranks, work.Nodes), quantity(r.Objective), panelWidth(len(order)), shown))
	}
	caption := "The tuned settings beside simrun's defaults and the best flat binomial or recursive-doubling choice, on logarithmic scales."
	if slices.ContainsFunc(r.Cases, func(c tune.Case) bool { return c.Best.Margin > 0 }) {
		caption += " Bars are 95% confidence intervals."
	}
	if panels != nil {
		p.figure("Time against size", caption+leftOut(len(order), mostPanels, "panels"), panels...)
	}
}
