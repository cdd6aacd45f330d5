package report

import (
	"fmt"
	"image/color"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/explain"
	"github.com/simrun/simrun/internal/study/report/figure"
	"github.com/simrun/simrun/model/timeline"
)

// CloseUp is the explanation of one of the runs of a report.
type CloseUp struct {
	// Which says what run that is, if there were several, as in "at the best point (radix=4)".
	Which string
	Rows  []explain.Row
	// Gaps tells of the rows that are not explained.
	Gaps []string
	// Missing, if set, says why there are no rows.
	Missing string
}

// addCloseUp adds where the time goes, the trees of each size at which they change, and the link load of each step's last size.
func (p *Page) addCloseUp(u *CloseUp) {
	if u.Missing != "" {
		p.Warnings = append(p.Warnings, "this page has no critical path, tree or link load: "+u.Missing)
	}
	p.Warnings = append(p.Warnings, u.Gaps...)
	which := ""
	if u.Which != "" {
		which = ", " + u.Which
	}
	rows := slices.DeleteFunc(slices.Clone(u.Rows), func(r explain.Row) bool { return r.Unexplained != "" || r.Span == 0 })
	if len(rows) > 0 {
		p.addFigure("Where the time goes", "The critical path, from the first rank in to the last rank out"+which+
			". Each bar is the whole span, split by cause and by level.", shares(rows)...)
	}
	for i := range u.Rows {
		if i == 0 || u.Rows[i-1].Step != u.Rows[i].Step || !sameSteps(&u.Rows[i-1], &u.Rows[i]) {
			p.addTrees(&u.Rows[i], which)
		}
	}
	for i := range u.Rows {
		row, last := &u.Rows[i], i+1 == len(u.Rows) || u.Rows[i+1].Step != u.Rows[i].Step
		if last && len(row.Links) > 0 {
			p.addFigure("Link load", fmt.Sprintf("%s%s: the share of the row's %s µs in which a link was sending. Each direction of a cable is a link.",
				sentence(row.Title()), which, figure.Number(row.Elapsed.Micros())), busiest(row), loadCurve(row))
			p.addCongestion(row, which)
		}
	}
}

func sameSteps(a, b *explain.Row) bool {
	return slices.EqualFunc(a.Levels, b.Levels, func(a, b explain.Level) bool {
		return a.Name == b.Name && slices.EqualFunc(a.Ways(), b.Ways(), func(a, b explain.Way) bool { return a.Step.String() == b.Step.String() })
	})
}

// levelColor darkens from a rank's own work to the network.
func levelColor(l timeline.Level) color.Color {
	depth := float64(l) / float64(timeline.Levels-1)
	mix := func(pale, dark float64) uint8 { return uint8(pale + depth*(dark-pale)) }
	return color.RGBA{R: mix(228, 70), G: mix(226, 52), B: mix(238, 127), A: 0xff}
}

func shares(rows []explain.Row) []figure.Panel {
	const measure = "Share of the critical path (%)"
	names, breakdowns := make([]string, len(rows)), make([]explain.Breakdown, len(rows))
	for i, row := range rows {
		names[i] = fmt.Sprintf("%s, %s µs", workName(row.Op, row.Bytes), figure.Number(row.Span.Micros()))
		breakdowns[i] = row.Parts
	}
	part := func(name string, ink color.Color, time func(*explain.Breakdown) result.Time) figure.Part {
		p := figure.Part{Name: name, Color: ink}
		for i := range rows {
			p.Percents = append(p.Percents, 100*float64(time(&breakdowns[i]))/float64(rows[i].Span))
		}
		return p
	}
	byCause := &figure.Bars{Title: "By cause", Measure: measure, Names: names}
	byLevel := &figure.Bars{Title: "By level", Measure: measure, Names: names}
	for _, cause := range explain.UsedCauses(breakdowns...) {
		byCause.Parts = append(byCause.Parts, part(cause.String(), figure.Color(int(cause)), func(l *explain.Breakdown) result.Time { return l.Cause(cause) }))
	}
	for _, level := range explain.UsedLevels(breakdowns...) {
		byLevel.Parts = append(byLevel.Parts, part(level.String(), levelColor(level), func(l *explain.Breakdown) result.Time { return l.Level(level) }))
	}
	return []figure.Panel{byCause, byLevel}
}

const busyLabel = "Time spent sending (%)"

func busiest(row *explain.Row) figure.Panel {
	const most = 9
	bars := &figure.Bars{Title: "The busiest links", Measure: busyLabel, Parts: []figure.Part{{Color: figure.Color(0)}}}
	for _, l := range row.Links[:min(len(row.Links), most)] {
		bars.Names = append(bars.Names, l.From+" to "+l.To)
		bars.Parts[0].Percents = append(bars.Parts[0].Percents, 100*row.Load(&l))
	}
	return bars
}

// loadCurve draws every link's load, from the busiest down, in steps that the eye can see.
func loadCurve(row *explain.Row) figure.Panel {
	curve := figure.Series{Color: figure.Color(0), Style: figure.Area}
	most := 100 * row.Load(&row.Links[0])
	last := most
	curve.Add(0, most, 0)
	for i := range row.Links {
		if load := 100 * row.Load(&row.Links[i]); last-load > most/500 {
			last = load
			curve.Add(float64(i), load, 0)
		}
	}
	curve.Add(float64(len(row.Links)), last, 0)
	return &figure.Chart{
		Title: fmt.Sprintf("All %d links in use", len(row.Links)), Series: []figure.Series{curve},
		X: figure.Axis{Title: "Links, from the busiest", FromZero: true}, Y: figure.Axis{Title: busyLabel, FromZero: true},
	}
}
