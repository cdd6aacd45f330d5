package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/tune"
	"github.com/simrun/simrun/runtime/coll"
	"github.com/simrun/simrun/scenarios/result"
)

// OfTune reports on a search, and on a run with its rules.
func OfTune(source Source, r *tune.Result, u *CloseUp) *Page {
	runs := 0
	for i := range r.Cases {
		runs += r.Cases[i].Runs
	}
	p := &Page{Source: source, Summary: fmt.Sprintf("The settings with the least %v; cases: %d, runs: %d, rules: %d", r.Objective, len(r.Cases), runs, len(r.Rules))}
	if r.Target != "" {
		p.Summary += "; searched among what " + r.Target + " can run"
	}
	p.addProblems(r.Run)
	if len(r.Cases) > 0 {
		most := slices.MaxFunc(r.Cases, func(a, b tune.Case) int { return cmp.Compare(a.Best.Gain(&a.Default), b.Best.Gain(&b.Default)) })
		p.Facts = []fact{{gain(most.Default.Time, most.Best.Time), "the largest gain over the defaults, for " + most.String()}}
	}
	p.addRadices(r)
	p.addTunedSizes(r)
	p.addCloseUp(u)
	t := table{
		Title: "The best settings", Note: "Flat is the best flat binomial or recursive-doubling choice. With noise, ± is the 95% confidence interval.",
		Columns: []column{{"work", true}, {"best setting", true}, {quantity(r.Objective), false}, {"over defaults", false}, {"over flat", false}, {"ties", false}, {"runs", false}},
	}
	for i := range r.Cases {
		c := &r.Cases[i]
		time, flat := result.Micros(c.Best.Time), ""
		if c.Best.Margin > 0 {
			time += " ± " + result.Micros(c.Best.Margin)
		}
		if c.Baseline != nil {
			flat = gain(c.Baseline.Time, c.Best.Time)
		}
		t.Rows = append(t.Rows, []string{c.String(), c.Best.Method.String(), time, gain(c.Default.Time, c.Best.Time), flat, fmt.Sprint(len(c.Ties)), fmt.Sprint(c.Runs)})
	}
	p.table(t)
	return p
}

// radices returns the fan-in and fan-out of a method's top level, if that is a tree with both.
func radices(op string, m coll.Method) (in, out int, ok bool) {
	top := m.Shape
	if len(m.Levels) > 0 {
		top = m.Levels[len(m.Levels)-1].Shape
	}
	if op != "barrier" && op != "allreduce" || top.Algorithm != "kary" && top.Algorithm != "knomial" || len(top.Radix) != 1 || len(top.Out()) != 1 {
		return 0, 0, false
	}
	return top.Radix[0], top.Out()[0], true
}

// addRadices draws the part of the fan-in × fan-out plane that each search visited.
func (p *Page) addRadices(r *tune.Result) {
	var heats []*heatMap
	for i := range r.Cases {
		c := &r.Cases[i]
		h := &heatMap{title: c.String(), measure: quantity(r.Objective), downKey: "fan-in", overKey: "fan-out"}
		seen := map[int]bool{}
		for _, trial := range c.Tried {
			if in, out, ok := radices(c.Op, trial.Method); ok {
				seen[in], seen[out] = true, true
				h.offer(strconv.Itoa(in), strconv.Itoa(out), trial.Time)
			}
		}
		for _, radix := range slices.Sorted(maps.Keys(seen)) {
			h.down = append(h.down, strconv.Itoa(radix))
		}
		if h.over = h.down; len(h.down) > 1 {
			heats = append(heats, h)
		}
	}
	var panels []*canvas
	for _, h := range heats[:min(len(heats), mostPanels)] {
		panels = append(panels, h.draw(panelWidth(len(heats))))
	}
	if panels != nil {
		p.figure("Fan-in and fan-out", "The least "+r.Objective.String()+" in µs that the search found with each fan-in and fan-out radix of a tree at the top level, "+
			"whatever the other settings. It did not need to try the grey cells. A setting that is no such tree may be faster still."+leftOut(len(heats), mostPanels, "panels"), panels...)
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
		l.best.add(float64(c.Bytes), c.Best.Time.Micros())
		l.defaults.add(float64(c.Bytes), c.Default.Time.Micros())
		if c.Baseline != nil {
			l.flat.add(float64(c.Bytes), c.Baseline.Time.Micros())
		}
	}
	order = slices.DeleteFunc(order, func(w result.Work) bool { return len(all[w].best.x) < 2 })
	var panels []*canvas
	for _, work := range order[:min(len(order), mostPanels)] {
		shown := slices.DeleteFunc([]series{all[work].flat, all[work].defaults, all[work].best}, func(s series) bool { return s.x == nil })
		panels = append(panels, sizeChart(work.Op+", "+layoutName(work.Ranks, work.Nodes), quantity(r.Objective), panelWidth(len(order)), shown))
	}
	if panels != nil {
		p.figure("Time against size", "The tuned settings beside the defaults and the best flat binomial or recursive-doubling choice, on logarithmic scales."+
			leftOut(len(order), mostPanels, "panels"), panels...)
	}
}
