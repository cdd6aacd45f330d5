package result

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/internal/words/table"
)

// WriteTable writes a panel for each step and size: a grid if two settings were
// swept, else a list. Each marks the best and its ties, and gives the gain over
// the defaults. With color it uses a terminal's escape sequences.
func (s *Sweep) WriteTable(w io.Writer, color bool) error {
	out, means, seeds := &table.Writer{Color: color}, s.Means(), s.Seeds()
	for i, rows := range means.Panels() {
		if i > 0 {
			out.Line()
		}
		p := newPanel(out, rows, means)
		out.Line(table.Bold.Of(p.title()))
		out.Line()
		switch len(rows[0].Swept) {
		case 0:
			p.eachSeed(&rows[0])
		case 2:
			p.grid(means.Axis(0), means.Axis(1))
		default:
			p.list()
		}
		for _, v := range p.verdicts {
			p.verdict(v)
		}
		if slices.ContainsFunc(rows, func(r Row) bool { return seeds > 1 && len(r.PerSeed) < seeds }) {
			out.Line(table.Red.Of("The seeds that failed are missing from these means."))
		}
	}
	if seeds > 1 && out.Len() > 0 {
		out.Line()
		out.Line(table.Faint.Of(fmt.Sprintf("Means are over %d seeds, ± their 95%% confidence interval. A tie is a difference that noise could explain.", seeds)))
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
	return table.Right(fmt.Sprintf("%s%1s", p.objective.Text(row), mark.Text), mark.Style)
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
		lines = append(lines, line)
		margin = max(margin, len(first))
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

// eachSeed lists the repeats of the only setting, none of which is the best.
func (p *panel) eachSeed(mean *Row) {
	(&panel{Writer: p.Writer, rows: mean.PerSeed, objective: p.objective}).list()
	p.Line()
	p.Line(table.Plain.Of("mean  " + p.objective.Text(mean) + " µs"))
}

func (p *panel) verdict(v Verdict) {
	const mostTies = 3
	lines := [][]table.Cell{{table.Left("* best", table.BoldGreen), table.Right(p.objective.Text(v.Best)+" µs", table.Plain), table.Left(v.Best.Swept.String(), table.BoldGreen)}}
	for i, row := range v.Ties {
		if i == mostTies && len(v.Ties) > mostTies+1 {
			lines = append(lines, []table.Cell{table.Left("= ties", table.Green), {}, table.Left(fmt.Sprintf("and %d more", len(v.Ties)-i), table.Plain)})
			break
		}
		lines = append(lines, []table.Cell{table.Left("= tie", table.Green), {}, table.Left(row.Swept.String(), table.Plain)})
	}
	if v.Default != nil {
		lines = append(lines, []table.Cell{table.Left("  defaults", table.Plain), table.Right(p.objective.Text(v.Default)+" µs", table.Plain), table.Left(p.gain(v), table.Plain)})
	}
	p.Line()
	p.Table("", lines...)
}

func (p *panel) gain(v Verdict) string {
	base, best := p.objective.Of(v.Default), p.objective.Of(v.Best)
	switch {
	case nanos(base) == nanos(best):
		return "as fast as the best: no gain"
	case p.objective.Ties(v.Default, v.Best):
		return "ties with the best: no gain"
	case base < best:
		return "faster than every point: no gain"
	}
	saved := 100 * float64(base-best) / float64(base)
	if best == 0 {
		return fmt.Sprintf("gain: %.1f%% less time", saved)
	}
	return fmt.Sprintf("gain: %.2f×, %.1f%% less time", float64(base)/float64(best), saved)
}
