package explain

import (
	"fmt"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words/table"
)

// sideBySide sets each row of a beside the one of b in the same place.
func (s *printer) sideBySide(a, b []Row, change string) {
	for i := range max(len(a), len(b)) {
		switch {
		case i >= len(b):
			s.row(&a[i], "A only")
		case i >= len(a):
			s.row(&b[i], "B only, with "+change)
		case a[i].Unexplained != "" || b[i].Unexplained != "":
			s.row(&a[i], "A")
			s.row(&b[i], "B, with "+change)
		default:
			s.versus(&a[i], &b[i], change)
		}
	}
}

func (s *printer) versus(a, b *Row, change string) {
	s.heading("", "A  "+a.Title(), "")
	s.Line(table.Bold.Of("B  "+b.Title()), table.Faint.Of("  with "+change))
	s.Line()
	la, lb := a.Parts.rounded(), b.Parts.rounded()
	longer := max(la.total(), lb.total())
	line := func(name table.Cell, st table.Style, ofA, ofB func(Cause) result.Time) []table.Cell {
		var ta, tb result.Time
		for c := range Causes {
			ta, tb = ta+ofA(c), tb+ofB(c)
		}
		name.Left = true
		return []table.Cell{name, figure(ta, st), figure(tb, st), difference(ta, tb), bar(ofA, longer), bar(ofB, longer)}
	}
	lines := [][]table.Cell{{
		table.Left("µs", table.Faint),
		table.Right("A", table.Faint),
		table.Right("B", table.Faint),
		table.Right("B − A", table.Faint),
		table.Left("A", table.Faint),
		table.Left("B", table.Faint),
	}}
	for _, level := range UsedLevels(la, lb) {
		at := func(l *Breakdown) func(Cause) result.Time { return func(c Cause) result.Time { return l[level][c] } }
		lines = append(lines, line(table.Left(level.String(), table.Plain), table.Plain, at(&la), at(&lb)))
	}
	lines = append(lines, nil)
	for _, cause := range UsedCauses(la, lb) {
		only := func(l *Breakdown) func(Cause) result.Time {
			return func(c Cause) result.Time {
				if c != cause {
					return 0
				}
				return l.Cause(c)
			}
		}
		name := causeHeading(cause)
		name.Spans[1].Style = table.Plain
		lines = append(lines, line(name, table.Plain, only(&la), only(&lb)))
	}
	s.Table(indent, append(lines, nil, line(table.Left("span", table.Bold), table.Bold, la.Cause, lb.Cause))...)
	s.heading(indent, verdict(&la, &lb), "")
	if a.outline() == b.outline() {
		s.tree("Tree of both", a.Levels)
	} else {
		s.tree("Tree of A", a.Levels)
		s.tree("Tree of B", b.Levels)
	}
	s.links("Busiest links of A", a)
	s.links("Busiest links of B", b)
}

// outline is the row's tree as a table shows it.
func (r *Row) outline() string {
	s := new(printer)
	s.tree("", r.Levels)
	return s.String()
}

func difference(a, b result.Time) table.Cell {
	switch {
	case b < a:
		return table.Right("−"+result.Micros(a-b), table.Green)
	case b > a:
		return table.Right("+"+result.Micros(b-a), table.Red)
	}
	return figure(0, table.Plain)
}

// verdict names the winner, and the one part in which it saves most.
func verdict(a, b *Breakdown) string {
	winner, fast, slow := "B", b, a
	if a.total() == b.total() {
		return "A and B take the same time."
	} else if a.total() < b.total() {
		winner, fast, slow = "A", a, b
	}
	var most result.Time
	var where string
	for _, level := range UsedLevels(*slow) {
		for c := range Causes {
			if saved := slow[level][c] - fast[level][c]; saved > most {
				most = saved
				where = fmt.Sprintf("%v at the %v level", c, level)
			}
		}
	}
	return fmt.Sprintf("%s takes %.1f%% less time. Its largest saving is %s µs of %s.", winner, 100*ratio(slow.total()-fast.total(), slow.total()), result.Micros(most), where)
}
