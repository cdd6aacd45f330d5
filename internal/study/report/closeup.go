package report

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/explain"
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
	const mostRows, mostSteps, mostTrees = 32, 4, 8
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
		p.figure("Where the time goes", "The critical path, from the first rank in to the last rank out"+which+
			". Each bar is the whole span, split by cause on the left and by level on the right."+leftOut(len(rows), mostRows, "rows"),
			shares(rows[:min(len(rows), mostRows)]))
	}
	var shapes, lasts []*explain.Row
	for i := range u.Rows {
		if i == 0 || u.Rows[i-1].Step != u.Rows[i].Step || !sameSteps(&u.Rows[i-1], &u.Rows[i]) {
			shapes = append(shapes, &u.Rows[i])
		}
		if i+1 == len(u.Rows) || u.Rows[i+1].Step != u.Rows[i].Step {
			lasts = append(lasts, &u.Rows[i])
		}
	}
	more := leftOut(len(lasts), mostSteps, "steps")
	lasts = lasts[:min(len(lasts), mostSteps)]
	for _, row := range shapes[:min(len(shapes), mostTrees)] {
		p.addTrees(row, which, leftOut(len(shapes), mostTrees, "shapes"))
	}
	for _, row := range lasts {
		if len(row.Links) > 0 {
			p.figure("Link load", fmt.Sprintf("%s%s: the share of the row's %s µs in which a link was sending. Each direction of a cable is a link.%s",
				sentence(row.Title()), which, brief(row.Elapsed), more), busiest(row), loadCurve(row))
		}
	}
}

func sameSteps(a, b *explain.Row) bool {
	return slices.EqualFunc(a.Levels, b.Levels, func(a, b explain.Level) bool {
		return a.Name == b.Name && slices.EqualFunc(a.Ways(), b.Ways(), func(a, b explain.Way) bool { return a.Step.String() == b.Step.String() })
	})
}

func causeColor(c explain.Cause) string {
	return [explain.Causes]string{"#0072b2", "#56b4e9", "#009e73", "#e69f00", "#d55e00", "#b4bac2", "#cc79a7"}[c]
}

func levelColor(l timeline.Level) string {
	return [timeline.Levels]string{"#b4bac2", "#d9d4ea", "#a99fd0", "#7a6bb5", "#46347f"}[l]
}

func shares(rows []explain.Row) *canvas {
	const top, pitch, gap, spanRoom = 22, 24, 22, 76
	c := &canvas{Width: fullWidth, Label: "Shares of the critical path"}
	var left length
	ledgers := make([]explain.Ledger, len(rows))
	for i := range rows {
		ledgers[i], left = rows[i].Parts, min(max(left, textWidth(workName(&rows[i].Row), bodyText)+12), 220)
	}
	width := (fullWidth - left - gap - spanRoom) / 2
	stack := func(x, y length, parts []result.Time, names, colors []string, whole result.Time) {
		for i, t := range parts {
			w := width * length(t) / length(whole)
			if t > 0 {
				c.rect(x, y, w, pitch-5, colors[i]).Tip = fmt.Sprintf("%s: %s µs", names[i], result.Micros(t))
			}
			if label := fmt.Sprintf("%.0f%%", 100*float64(t)/float64(whole)); w > textWidth(label, smallText)+8 {
				c.text(x+w/2, y+(pitch-5)/2.0, label, middle, smallText, inkOn(colors[i]))
			}
			x += w
		}
	}
	var causeNames, causeColors, levelNames, levelColors []string
	causes, levels := explain.UsedCauses(ledgers...), explain.UsedLevels(ledgers...)
	for _, cause := range causes {
		causeNames, causeColors = append(causeNames, cause.String()), append(causeColors, causeColor(cause))
	}
	for _, level := range levels {
		levelNames, levelColors = append(levelNames, level.String()), append(levelColors, levelColor(level))
	}
	c.text(left, 8, "By cause", start, titleText, ink).Bold = true
	c.text(left+width+gap, 8, "By level", start, titleText, ink).Bold = true
	c.text(fullWidth, 8, "Span (µs)", end, titleText, ink).Bold = true
	for i := range rows {
		row, y := &rows[i], top+pitch*length(i)
		var byCause, byLevel []result.Time
		for _, cause := range causes {
			byCause = append(byCause, row.Parts.Cause(cause))
		}
		for _, level := range levels {
			byLevel = append(byLevel, row.Parts.Level(level))
		}
		c.text(0, y+pitch/2-2, shorten(workName(&row.Row), left-8, bodyText), start, bodyText, ink)
		stack(left, y, byCause, causeNames, causeColors, row.Span)
		stack(left+width+gap, y, byLevel, levelNames, levelColors, row.Span)
		c.text(fullWidth, y+pitch/2-2, result.Micros(row.Span), end, bodyText, ink)
	}
	y := top + pitch*length(len(rows)) + 10
	c.Height = max(c.legend(left, left+width, y, causeNames, causeColors), c.legend(left+width+gap, fullWidth, y, levelNames, levelColors))
	return c
}

// inkOn returns an ink that can be read on a fill.
func inkOn(fill string) string {
	var r, g, b int
	if _, err := fmt.Sscanf(fill, "#%02x%02x%02x", &r, &g, &b); err == nil && 3*r+6*g+b < 1350 {
		return paper
	}
	return ink
}

func busiest(row *explain.Row) *canvas {
	const most, top, pitch, valueRoom = 8, 28, 24, 46
	c := &canvas{Width: halfWidth}
	c.title("The busiest links")
	links := row.Links[:min(len(row.Links), most)]
	name := func(l *result.Link) string { return l.From + " → " + l.To }
	var left length
	for i := range links {
		left = min(max(left, textWidth(name(&links[i]), smallText)+4), 220)
	}
	for i := range links {
		l, y := &links[i], top+pitch*length(i)
		width := (halfWidth - left - valueRoom) * length(l.Busy) / length(max(links[0].Busy, 1))
		c.text(left-8, y+8, shorten(name(l), left-4, smallText), end, smallText, ink)
		c.rect(left, y, width, 16, seriesColor(0)).Tip = fmt.Sprintf("%d messages, %d bytes, delayed by %s µs in all", l.Messages, l.Bytes, result.Micros(l.Delay))
		c.text(left+width+5, y+8, number(100*row.Load(l))+"%", start, smallText, muted)
	}
	c.Height = top + pitch*length(len(links))
	return c
}

// loadCurve draws every link's load, from the busiest down.
func loadCurve(row *explain.Row) *canvas {
	n := len(row.Links)
	x := linearAxis("links, from the busiest", float64(n))
	x.ticks = slices.DeleteFunc(x.ticks, func(t tick) bool { return t.value != float64(int(t.value)) })
	c := newChart(fmt.Sprintf("All %d links in use", n), halfWidth, 226, x, linearAxis("busy (%)", 100*row.Load(&row.Links[0])))
	outline := []point{c.at(0, 0)}
	for i := range row.Links {
		at := c.at(float64(i), 100*row.Load(&row.Links[i]))
		if last := outline[len(outline)-1]; i == 0 || at.y-last.y > 0.2 {
			outline = append(outline, point{at.x, last.y}, at)
		}
	}
	corner := c.at(float64(n), 0)
	c.line(seriesColor(0), 1.2, append(outline, point{corner.x, outline[len(outline)-1].y}, corner)...).Fill = "#cfe4f1"
	return c.canvas
}
