// Package table lays out every table that simrun prints. Unlike text/tabwriter it aligns each
// cell by itself, gives colours no width, and keeps users' text from moving the cursor.
package table

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Style is the parameter of an ANSI colour sequence.
type Style string

// The styles.
const (
	Plain     Style = ""
	Bold      Style = "1"
	Faint     Style = "2"
	Red       Style = "31"
	Green     Style = "32"
	BoldGreen Style = "1;32"
	Yellow    Style = "33"
	Blue      Style = "34"
	Magenta   Style = "35"
	Cyan      Style = "36"
	Grey      Style = "90"
)

// Span is text in one style.
type Span struct {
	Text  string
	Style Style
}

// Of returns text in the style.
func (s Style) Of(text string) Span { return Span{text, s} }

// Cell is the text of one column in one row. The zero value is empty.
type Cell struct {
	Spans []Span
	// Left aligns it to the left, as suits words. Numbers go to the right.
	Left bool
}

// Left returns a cell that is aligned to the left.
func Left(text string, style Style) Cell { return Cell{Spans: []Span{{text, style}}, Left: true} }

// Right returns a cell that is aligned to the right.
func Right(text string, style Style) Cell { return Cell{Spans: []Span{{text, style}}} }

// Row returns plain cells that are all aligned alike: align is [Left] or [Right].
func Row(align func(string, Style) Cell, texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i] = align(text, Plain)
	}
	return row
}

func (c Cell) width() (n int) {
	for _, span := range c.Spans {
		n += utf8.RuneCountInString(span.Text)
	}
	return n
}

// Writer collects tables and the lines between them.
type Writer struct {
	strings.Builder

	// Color turns styles into a terminal's escape sequences.
	Color bool
}

// Line writes one line of text.
func (w *Writer) Line(spans ...Span) { w.WriteString(w.paint(spans) + "\n") }

// Table writes rows in columns two spaces apart, after an indent. A row's
// last cell, if it is aligned to the left, may run on over the other columns.
func (w *Writer) Table(indent string, rows ...[]Cell) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if !cell.Left || i < len(row)-1 {
				widths[i] = max(widths[i], cell.width())
			}
		}
	}
	for _, row := range rows {
		texts := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", max(widths[i]-cell.width(), 0))
			if cell.Left {
				texts[i] = w.paint(cell.Spans) + padding
			} else {
				texts[i] = padding + w.paint(cell.Spans)
			}
		}
		w.WriteString(strings.TrimRight(indent+strings.Join(texts, "  "), " ") + "\n")
	}
}

// paint leaves trailing spaces outside the colours, where the end of a line can be trimmed.
func (w *Writer) paint(spans []Span) string {
	var out strings.Builder
	for _, span := range spans {
		text := strings.Map(printable, span.Text)
		visible := strings.TrimRight(text, " ")
		if w.Color && span.Style != Plain && visible != "" {
			text = "\x1b[" + string(span.Style) + "m" + visible + "\x1b[0m" + text[len(visible):]
		}
		out.WriteString(text)
	}
	return out.String()
}

func printable(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
