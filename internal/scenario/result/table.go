package result

import (
	"fmt"
	"io"

	"github.com/simrun/simrun/internal/words/table"
)

// WriteTable writes r's rows for people to read, with times to the nanosecond.
// With color it uses a terminal's escape sequences.
func (r *Run) WriteTable(w io.Writer, color bool) error {
	s := table.Writer{Color: color}
	if len(r.Rows) > 0 {
		s.Table("", rowCells(r.Rows, tableColumns(r.Rows))...)
	}
	_, err := io.WriteString(w, s.String())
	return err
}

// tableColumns returns the columns of the CSV, rounded for the eye.
func tableColumns(rows []Row) []column {
	rounded := map[string]func(*Row) string{
		"bytes":      func(r *Row) string { return Size(r.Bytes) },
		"avg_us":     func(r *Row) string { return Micros(r.Avg) },
		"min_us":     func(r *Row) string { return Micros(r.Min) },
		"max_us":     func(r *Row) string { return Micros(r.Max) },
		"span_us":    func(r *Row) string { return Micros(r.Span) },
		"mb_per_s":   func(r *Row) string { return rate(r, 1) },
		"median_us":  sampled(func(s *Samples) string { return Micros(s.Median) }),
		"fastest_us": sampled(func(s *Samples) string { return Micros(s.Fastest) }),
		"spread":     sampled(func(s *Samples) string { return fmt.Sprintf("%.0f%%", 100*s.Spread) }),
		"verified": func(r *Row) string {
			if r.Verified {
				return "yes"
			}
			return "no"
		},
	}
	var list []column
	for _, c := range columns(rows) {
		if text, ok := rounded[c.name]; ok {
			c.text = text
		}
		if c.name != "step" {
			list = append(list, c)
		}
	}
	return list
}

// rowCells returns a header and a line for each row.
func rowCells(rows []Row, list []column) [][]table.Cell {
	lines := make([][]table.Cell, 1+len(rows))
	for _, c := range list {
		align := table.Right
		if c.name == "op" || c.name == "algorithm" || c.name == "verified" || c.name == "disturbed" {
			align = table.Left
		}
		lines[0] = append(lines[0], align(c.name, table.Bold))
		for i := range rows {
			lines[1+i] = append(lines[1+i], align(c.text(&rows[i]), table.Plain))
		}
	}
	return lines
}
