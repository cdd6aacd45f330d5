package explain

import (
	"fmt"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/simrun/simrun/internal/scenario/result"
)

// style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	strong style = "1"
	faint  style = "2"
	better style = "32"
	worse  style = "31"
)

func (c Cause) style() style { return [...]style{"34", "36", "32", "33", "31", "90", "35"}[c] }

// glyph tells a cause in a bar that has no colour.
func (c Cause) glyph() string { return [...]string{"█", "▓", "▒", "━", "≈", "░", "▚"}[c] }

// cell is pieces of text in one column.
type cell struct {
	pieces []piece
	left   bool
}

type piece struct {
	text  string
	style style
}

func right(text string, st style) cell { return cell{pieces: []piece{{text, st}}} }
func left(text string, st style) cell  { return cell{pieces: []piece{{text, st}}, left: true} }

func (c cell) width() (n int) {
	for _, p := range c.pieces {
		n += utf8.RuneCountInString(p.text)
	}
	return n
}

// sheet is text in blocks, with an empty line between two.
type sheet struct {
	strings.Builder

	color bool
}

func (s *sheet) paint(c cell) (text string) {
	for _, p := range c.pieces {
		safe := strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return ' '
			}
			return r
		}, p.text)
		if s.color && p.style != plain && safe != "" {
			safe = "\x1b[" + string(p.style) + "m" + safe + "\x1b[0m"
		}
		text += safe
	}
	return text
}

// heading begins a block.
func (s *sheet) heading(indent, title, remark string) {
	if s.Len() > 0 {
		s.WriteByte('\n')
	}
	if remark != "" {
		remark = "  " + remark
	}
	fmt.Fprintln(s, indent+s.paint(cell{pieces: []piece{{title, strong}, {remark, faint}}}))
}

const indent = "  "

func (s *sheet) note(text string) { fmt.Fprintln(s, indent+s.paint(left(text, faint))) }

// table writes lines in columns two spaces apart.
func (s *sheet) table(lines ...[]cell) {
	var widths []int
	for _, line := range lines {
		for i, c := range line {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], c.width())
		}
	}
	for _, line := range lines {
		text := ""
		for i, c := range line {
			if padding := strings.Repeat(" ", widths[i]-c.width()); c.left {
				text += indent + s.paint(c) + padding
			} else {
				text += indent + padding + s.paint(c)
			}
		}
		fmt.Fprintln(s, strings.TrimRight(text, " "))
	}
}

const barWidth = 24

// bar stacks the times of the causes, on a scale where full is the whole width.
func bar(time func(Cause) result.Time, full result.Time) cell {
	c, drawn := cell{left: true}, 0
	var sum result.Time
	for cause := range Causes {
		sum += time(cause)
		until := int(math.Round(barWidth * ratio(sum, full)))
		c.pieces, drawn = append(c.pieces, piece{strings.Repeat(cause.glyph(), until-drawn), cause.style()}), until
	}
	return c
}

// causeHeading doubles as the key to the bars.
func causeHeading(c Cause) cell {
	return cell{pieces: []piece{{c.glyph(), c.style()}, {" " + c.String(), faint}}}
}

func figure(t result.Time, st style) cell {
	if t == 0 {
		return right("·", faint)
	}
	return right(result.Micros(t), st)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
