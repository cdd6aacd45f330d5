package explain

import (
	"fmt"
	"math"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words/table"
)

func (c Cause) style() table.Style {
	return [...]table.Style{table.Blue, table.Cyan, table.Green, table.Yellow, table.Red, table.Grey, table.Magenta}[c]
}

// glyph tells a cause in a bar that has no colour.
func (c Cause) glyph() string { return [...]string{"█", "▓", "▒", "━", "≈", "░", "▚"}[c] }

// printer is text in blocks, with an empty line between two.
type printer struct{ table.Writer }

// heading begins a block.
func (s *printer) heading(indent, title, remark string) {
	if s.Len() > 0 {
		s.WriteByte('\n')
	}
	if remark != "" {
		remark = "  " + remark
	}
	s.Line(table.Plain.Of(indent), table.Bold.Of(title), table.Faint.Of(remark))
}

const indent = "  "

func (s *printer) note(text string) { s.Line(table.Plain.Of(indent), table.Faint.Of(text)) }

const barWidth = 24

// bar stacks the times of the causes, on a scale where full is the whole width.
func bar(time func(Cause) result.Time, full result.Time) table.Cell {
	c, drawn := table.Cell{Left: true}, 0
	var sum result.Time
	for cause := range Causes {
		sum += time(cause)
		until := int(math.Round(barWidth * ratio(sum, full)))
		c.Spans = append(c.Spans, cause.style().Of(strings.Repeat(cause.glyph(), until-drawn)))
		drawn = until
	}
	return c
}

// causeHeading doubles as the key to the bars.
func causeHeading(c Cause) table.Cell {
	return table.Cell{Spans: []table.Span{c.style().Of(c.glyph()), table.Faint.Of(" " + c.String())}}
}

func figure(t result.Time, st table.Style) table.Cell {
	if t == 0 {
		return table.Right("·", table.Faint)
	}
	return table.Right(result.Micros(t), st)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
