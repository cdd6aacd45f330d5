package result

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/internal/words/table"
)

// WriteTable writes a panel for each step and size: a grid if two keys were
// swept, else a list. Each marks the best and its ties, and gives the gain over
// the defaults. With color it uses a terminal's escape sequences.
func (s *Sweep) WriteTable(w io.Writer, color bool) error {
	out := &table.Writer{Color: color}
	for i, rows := range s.Panels() {
		if i > 0 {
			out.Line()
		}
		p := newPanel(out, rows, s)
		out.Line(table.Bold.Of(p.title()))
		out.Line()
		if len(rows[0].Swept) == 2 {
			p.grid(s.Axis(0), s.Axis(1))
		} else {
			p.list()
		}
		for _, v := range p.verdicts {
			p.verdict(v)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// A panel shows one step at one size, at every point.
type panel struct {
	*table.Writer

	rows      []Row
	objective Objective
	verdicts  []Verdict
	marks     map[*Row]table.Span
}

func newPanel(out *table.Writer, rows []Row, s *Sweep) *panel {
	p := &panel{out, rows, s.Objective, Judge(rows, s.Defaults, s.Objective), map[*Row]table.Span{}}
	for _, v := range p.verdicts {
		p.marks[v.Best] = table.BoldGreen.Of("*")
		for _, row := range v.Ties {
			p.marks[row] = table.Green.Of("=")
		}
	}
	return p
}

func (p *panel) column() string { return p.objective.String() + "_us" }

// figure is the row's objective, with its mark.
func (p *panel) figure(row *Row) table.Cell {
	mark := p.marks[row]
	return table.Right(fmt.Sprintf("%s%1s", Micros(p.objective.Of(row)), mark.Text), mark.Style)
}

// facts are what may be the same in a whole panel, and then stands in its title.
func facts() []column {
	return []column{
		{"op", func(r *Row) string { return r.Op }},
		{"bytes", func(r *Row) string { return Size(r.Bytes) }},
		{"algorithm", func(r *Row) string { return r.Algorithm }},
		{"ranks", func(r *Row) string { return words.Count(r.Ranks, "rank") }},
		{"nodes", func(r *Row) string { return words.Count(r.Nodes, "node") }},
	}
}

func (p *panel) varies(c column) bool {
	first := c.text(&p.rows[0])
	return slices.ContainsFunc(p.rows, func(r Row) bool { return c.text(&r) != first })
}

func (p *panel) title() string {
	var parts []string
	for _, fact := range facts() {
		if text := fact.text(&p.rows[0]); !p.varies(fact) && text != "" && text != Size(0) {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ", ")
}

func (p *panel) grid(down, across []string) {
	at := map[[2]string]*Row{}
	for i, row := range p.rows {
		at[[2]string{row.Swept[0].Value, row.Swept[1].Value}] = &p.rows[i]
	}
	keys := p.rows[0].Swept
	header := []table.Cell{table.Right(keys[0].Key, table.Bold)}
	for _, value := range across {
		header = append(header, table.Right(value+" ", table.Bold))
	}
	lines, margin := [][]table.Cell{header}, len(keys[0].Key)
	for _, first := range down {
		line := []table.Cell{table.Right(first, table.Bold)}
		for _, second := range across {
			if row := at[[2]string{first, second}]; row != nil {
				line = append(line, p.figure(row))
			} else {
				line = append(line, table.Right("failed ", table.Red))
			}
		}
		lines, margin = append(lines, line), max(margin, len(first))
	}
	gap := strings.Repeat(" ", max(margin-len(p.column()), 0)+2)
	p.Line(table.Faint.Of(p.column()+gap), table.Bold.Of(keys[1].Key))
	p.Table("", lines...)
}

func (p *panel) list() {
	shown := slices.DeleteFunc(tableColumns(p.rows), func(c column) bool {
		return slices.ContainsFunc(facts(), func(fact column) bool { return fact.name == c.name }) && !p.varies(c)
	})
	lines := rowCells(p.rows, shown)
	figure := slices.IndexFunc(shown, func(c column) bool { return c.name == p.column() })
	lines[0][figure].Spans[0].Text += " "
	for i := range p.rows {
		lines[1+i][figure] = p.figure(&p.rows[i])
	}
	p.Table("", lines...)
}

func (p *panel) verdict(v Verdict) {
	const mostTies = 3
	best := p.objective.Of(v.Best)
	lines := [][]table.Cell{{table.Left("* best", table.BoldGreen), table.Right(Micros(best)+" µs", table.Plain), table.Left(v.Best.Swept.String(), table.BoldGreen)}}
	for i, row := range v.Ties {
		if i == mostTies && len(v.Ties) > mostTies+1 {
			lines = append(lines, []table.Cell{table.Left("= ties", table.Green), {}, table.Left(fmt.Sprintf("and %d more", len(v.Ties)-i), table.Plain)})
			break
		}
		lines = append(lines, []table.Cell{table.Left("= tie", table.Green), {}, table.Left(row.Swept.String(), table.Plain)})
	}
	if v.Default != nil {
		base := p.objective.Of(v.Default)
		lines = append(lines, []table.Cell{table.Left("  defaults", table.Plain), table.Right(Micros(base)+" µs", table.Plain), table.Left(gain(base, best), table.Plain)})
	}
	p.Line()
	p.Table("", lines...)
}

func gain(base, best Time) string {
	switch {
	case nanos(base) == nanos(best):
		return "as fast as the best: no gain"
	case base < best:
		return "faster than every point: no gain"
	}
	saved := 100 * float64(base-best) / float64(base)
	if best == 0 {
		return fmt.Sprintf("gain: %.1f%% less time", saved)
	}
	return fmt.Sprintf("gain: %.2f×, %.1f%% less time", float64(base)/float64(best), saved)
}
