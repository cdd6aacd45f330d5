package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/internal/words/table"
)

// sweep writes a line for each of the rows that did the same work, and the best in full.
func (s *printer) sweep(rows []*Row, objective result.Objective) {
	if len(rows) == 1 {
		s.row(rows[0], rows[0].Swept.String())
		return
	}
	points := make([]*result.Run, len(rows))
	for i, row := range rows {
		points[i] = &result.Run{Swept: row.Swept, Rows: []result.Row{row.Row}}
	}
	// The best setting has the least mean over seeds, and its first seed is shown.
	best, which := rows[0], "at the first point, "
	wins := func(*Row) bool { return false }
	if verdicts := (&result.Sweep{Points: points, Objective: objective}).Verdicts(); verdicts != nil {
		wins = func(r *Row) bool { return slices.Equal(r.Swept.WithoutSeed(), verdicts[0].Best.Swept.WithoutSeed()) }
		best = rows[slices.IndexFunc(rows, wins)]
		which = "at the best point, "
	}
	breakdowns := make([]Breakdown, len(rows))
	var longest result.Time
	for i, row := range rows {
		breakdowns[i] = row.Parts.rounded()
		longest = max(longest, breakdowns[i].total())
	}
	causes := UsedCauses(breakdowns...)
	var header []table.Cell
	for _, setting := range best.Swept {
		header = append(header, table.Right(setting.Key, table.Faint))
	}
	for _, c := range causes {
		header = append(header, causeHeading(c))
	}
	lines := [][]table.Cell{append(header, table.Right("span ", table.Faint))}
	for i, row := range rows {
		var line []table.Cell
		for _, setting := range row.Swept {
			line = append(line, table.Right(setting.Value, table.Plain))
		}
		for _, c := range causes {
			line = append(line, figure(breakdowns[i].Cause(c), table.Plain))
		}
		span := table.Right(result.Micros(row.Span)+" ", table.Plain)
		if wins(row) {
			span = table.Right(result.Micros(row.Span)+"*", table.Green)
		}
		lines = append(lines, append(line, span, bar(breakdowns[i].Cause, longest)))
	}
	s.heading("", best.Work().String(), "µs by cause, at each point")
	s.Table(indent, lines...)
	s.row(best, which+best.Swept.String())
}

func (s *printer) row(r *Row, remark string) {
	s.heading("", r.Title()+": "+result.Micros(r.Span)+" µs", remark)
	if r.Unexplained != "" {
		s.note("Not explained: " + r.Unexplained)
	} else {
		s.WriteByte('\n')
		s.parts(r)
		s.path(&r.Path)
		s.tree("Tree", r.Levels)
	}
	s.links("Busiest links", r)
}

func (s *printer) parts(r *Row) {
	l := r.Parts.rounded()
	total, levels, causes := l.total(), UsedLevels(l), UsedCauses(l)
	header := []table.Cell{table.Left("µs", table.Faint)}
	sums := []table.Cell{table.Left("span", table.Bold)}
	shares := []table.Cell{{}}
	for _, c := range causes {
		header = append(header, causeHeading(c))
		sums = append(sums, figure(l.Cause(c), table.Bold))
		shares = append(shares, table.Right(percent(ratio(l.Cause(c), total)), table.Faint))
	}
	lines := [][]table.Cell{append(header, table.Right("total", table.Faint))}
	for _, level := range levels {
		line := []table.Cell{table.Left(level.String(), table.Plain)}
		for _, c := range causes {
			line = append(line, figure(l[level][c], table.Plain))
		}
		lines = append(lines, append(line, figure(l.Level(level), table.Bold), table.Right(percent(ratio(l.Level(level), total)), table.Faint),
			bar(func(c Cause) result.Time { return l[level][c] }, total)))
	}
	s.Table(indent, append(lines, append(sums, table.Right(result.Micros(total), table.Bold), table.Cell{}, bar(l.Cause, total)), shares)...)
	if r.Extrapolated > 0 {
		s.note(fmt.Sprintf("%s of the span is extrapolated from the first fragments, and booked as they were.", percent(ratio(r.Extrapolated, r.Span))))
	}
}

// scope says what the path covers, as in "iteration 2, the longest".
func (p *Path) scope() string {
	switch {
	case p.First != p.Last:
		return words.Count(p.Last, "iteration") + " back to back"
	case p.First > 1:
		return fmt.Sprintf("iteration %d, the longest", p.First)
	}
	return "iteration 1"
}

func (s *printer) path(p *Path) {
	const ends = 5
	if len(p.Phases) == 0 {
		return
	}
	s.heading(indent, "Critical path", p.scope()+", "+result.Micros(p.Time)+" µs")
	lines := [][]table.Cell{{
		table.Right("from", table.Faint),
		table.Right("takes", table.Faint),
		table.Left("level", table.Faint),
		table.Left("mostly", table.Faint),
		table.Left("through ranks", table.Faint),
	}}
	for i, phase := range p.Phases {
		switch skipped := len(p.Phases) - 2*ends; {
		case skipped < 3 || i < ends || i >= ends+skipped:
			lines = append(lines, []table.Cell{
				table.Right(result.Micros(phase.Start), table.Plain),
				table.Right(result.Micros(phase.Time), table.Plain),
				table.Left(phase.Level.String(), table.Plain),
				table.Left(phase.Cause.String(), phase.Cause.style()), table.Left(chain(phase.Ranks), table.Plain),
			})
		case i == ends:
			time := p.Phases[ends+skipped].Start - phase.Start
			lines = append(lines, []table.Cell{
				table.Right(result.Micros(phase.Start), table.Faint),
				table.Right(result.Micros(time), table.Faint),
				table.Left("…", table.Faint), {},
				table.Left(fmt.Sprint(skipped, " more stretches"), table.Faint),
			})
		}
	}
	s.Table(indent, lines...)
}

func chain(ranks []int32) string {
	const ends = 3
	var names []string
	for i, rank := range ranks {
		if skipped := len(ranks) - 2*ends; skipped < 3 || i < ends || i >= ends+skipped {
			names = append(names, fmt.Sprint(rank))
		} else if i == ends {
			names = append(names, fmt.Sprintf("(%d more)", skipped))
		}
	}
	return strings.Join(names, " → ")
}

func (s *printer) links(title string, r *Row) {
	const most = 3
	if len(r.Links) == 0 {
		return
	}
	s.heading(indent, title, fmt.Sprintf("of %d in use, over the row's %s µs", len(r.Links), result.Micros(r.Elapsed)))
	lines := [][]table.Cell{{
		table.Left("from", table.Faint),
		table.Left("to", table.Faint),
		table.Right("busy", table.Faint),
		table.Right("messages", table.Faint),
		table.Right("bytes", table.Faint),
		table.Right("mean delay", table.Faint),
	}}
	for _, l := range r.Links[:min(len(r.Links), most)] {
		lines = append(lines, []table.Cell{
			table.Left(l.From, table.Plain),
			table.Left(l.To, table.Plain),
			table.Right(fmt.Sprintf("%.1f%%", 100*r.Load(&l)), table.Bold),
			table.Right(fmt.Sprint(l.Messages), table.Plain),
			table.Right(fmt.Sprint(l.Bytes), table.Plain),
			table.Right(result.Micros(l.Delay/result.Time(max(l.Messages, 1)))+" µs", table.Plain),
		})
	}
	s.Table(indent, lines...)
	s.congestion(r)
}
