package result

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/simrun/simrun/runtime/param"
)

// A style is the parameter of an ANSI colour sequence.
type style string

const (
	plain   style = ""
	heading style = "1"
	faint   style = "2"
	winner  style = "1;32"
	tied    style = "32"
	failure style = "31"
)

type cell struct {
	text  string
	style style
	left  bool
}

// A sheet is text for people to read. Unlike text/tabwriter it aligns each cell
// by itself, and colours take up no width.
type sheet struct {
	strings.Builder
	color bool
}

func (s *sheet) paint(text string, st style) string {
	if !s.color || st == plain || text == "" {
		return text
	}
	return "\x1b[" + string(st) + "m" + text + "\x1b[0m"
}

func (s *sheet) line(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

// table writes lines in columns two spaces apart.
func (s *sheet) table(lines [][]cell) {
	var widths []int
	for _, line := range lines {
		for i := range line {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			line[i].text = printable(line[i].text)
			widths[i] = max(widths[i], utf8.RuneCountInString(line[i].text))
		}
	}
	for _, line := range lines {
		texts := make([]string, len(line))
		for i, c := range line {
			padding := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(c.text))
			visible := strings.TrimRight(c.text, " ")
			text := s.paint(visible, c.style) + c.text[len(visible):]
			if c.left {
				texts[i] = text + padding
			} else {
				texts[i] = padding + text
			}
		}
		s.line("%s", strings.TrimRight(strings.Join(texts, "  "), " "))
	}
}

// printable keeps users' text from moving the cursor.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// nanos rounds t to the nanosecond, which is what tables show.
func nanos(t Time) int64 { return int64(t+500) / 1000 }

// Micros gives a time in microseconds, to the nanosecond.
func Micros(t Time) string { return fmt.Sprintf("%d.%03d", nanos(t)/1000, nanos(t)%1000) }

// Size gives bytes exactly, in the largest unit that divides it.
func Size(bytes int64) string {
	text := param.FormatSize(bytes)
	unit := strings.IndexFunc(text, unicode.IsLetter)
	return text[:unit] + " " + text[unit:]
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
