package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words"
)

// sweep writes a line for each of the rows that did the same work, and the best in full.
func (s *sheet) sweep(rows []*Row, objective result.Objective) {
	best := slices.MinFunc(rows, func(a, b *Row) int { return cmp.Compare(objective.Of(&a.Row), objective.Of(&b.Row)) })
	if len(rows) == 1 {
		s.row(best, best.Swept.String())
		return
	}
	ledgers := make([]Ledger, len(rows))
	var longest result.Time
	for i, row := range rows {
		ledgers[i] = row.Parts.rounded()
		longest = max(longest, ledgers[i].total())
	}
	causes := UsedCauses(ledgers...)
	var header []cell
	for _, setting := range best.Swept {
		header = append(header, right(setting.Key, faint))
	}
	for _, c := range causes {
		header = append(header, causeHeading(c))
	}
	lines := [][]cell{append(header, right("span ", faint))}
	for i, row := range rows {
		var line []cell
		for _, setting := range row.Swept {
			line = append(line, right(setting.Value, plain))
		}
		for _, c := range causes {
			line = append(line, figure(ledgers[i].Cause(c), plain))
		}
		span := right(result.Micros(row.Span)+" ", plain)
		if row == best {
			span = right(result.Micros(row.Span)+"*", better)
		}
		lines = append(lines, append(line, span, bar(ledgers[i].Cause, longest)))
	}
	s.heading("", best.Work().String(), "µs by cause, at each point")
	s.table(lines...)
	s.row(best, "at the best point, "+best.Swept.String())
}

func (s *sheet) row(r *Row, remark string) {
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

func (s *sheet) parts(r *Row) {
	l := r.Parts.rounded()
	total, levels, causes := l.total(), UsedLevels(l), UsedCauses(l)
	header, sums, shares := []cell{left("µs", faint)}, []cell{left("span", strong)}, []cell{{}}
	for _, c := range causes {
		header, sums = append(header, causeHeading(c)), append(sums, figure(l.Cause(c), strong))
		shares = append(shares, right(percent(ratio(l.Cause(c), total)), faint))
	}
	lines := [][]cell{append(header, right("total", faint))}
	for _, level := range levels {
		line := []cell{left(level.String(), plain)}
		for _, c := range causes {
			line = append(line, figure(l[level][c], plain))
		}
		lines = append(lines, append(line, figure(l.Level(level), strong), right(percent(ratio(l.Level(level), total)), faint),
			bar(func(c Cause) result.Time { return l[level][c] }, total)))
	}
	s.table(append(lines, append(sums, right(result.Micros(total), strong), cell{}, bar(l.Cause, total)), shares)...)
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

func (s *sheet) path(p *Path) {
	const ends = 5
	if len(p.Phases) == 0 {
		return
	}
	s.heading(indent, "Critical path", p.scope()+", "+result.Micros(p.Time)+" µs")
	lines := [][]cell{{right("from", faint), right("takes", faint), left("level", faint), left("mostly", faint), left("through ranks", faint)}}
	for i, phase := range p.Phases {
		switch skipped := len(p.Phases) - 2*ends; {
		case skipped < 3 || i < ends || i >= ends+skipped:
			lines = append(lines, []cell{
				right(result.Micros(phase.Start), plain), right(result.Micros(phase.Time), plain), left(phase.Level.String(), plain),
				left(phase.Cause.String(), phase.Cause.style()), left(chain(phase.Ranks), plain),
			})
		case i == ends:
			time := p.Phases[ends+skipped].Start - phase.Start
			lines = append(lines, []cell{right(result.Micros(phase.Start), faint), right(result.Micros(time), faint), left("…", faint), {}, left(fmt.Sprint(skipped, " more stretches"), faint)})
		}
	}
	s.table(lines...)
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

func (s *sheet) links(title string, r *Row) {
	const most = 3
	if len(r.Links) == 0 {
		return
	}
	s.heading(indent, title, fmt.Sprintf("of %d in use, over the row's %s µs", len(r.Links), result.Micros(r.Elapsed)))
	lines := [][]cell{{left("from", faint), left("to", faint), right("busy", faint), right("messages", faint), right("bytes", faint), right("mean delay", faint)}}
	for _, l := range r.Links[:min(len(r.Links), most)] {
		lines = append(lines, []cell{
			left(l.From, plain), left(l.To, plain), right(fmt.Sprintf("%.1f%%", 100*r.Load(&l)), strong), right(fmt.Sprint(l.Messages), plain),
			right(fmt.Sprint(l.Bytes), plain), right(result.Micros(l.Delay/result.Time(l.Messages))+" µs", plain),
		})
	}
	s.table(lines...)
}
