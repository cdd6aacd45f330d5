package table

import (
	"regexp"
	"testing"
)

func TestColumnsLineUpWithAndWithoutColour(t *testing.T) {
	const want = `  op      µs  note
  a b  12.50  fast
  a line that runs on

  x      1.0
`
	for _, color := range []bool{false, true} {
		w := Writer{Color: color}
		w.Table("  ",
			[]Cell{Left("op", Bold), Right("µs", Bold), Left("note ", Bold)},
			[]Cell{Left("a\x1bb", Plain), Right("12.50", Green), Left("fast", Faint)},
			Row(Left, "a line that runs on"),
			nil,
			[]Cell{Left("x", Plain), Right("1.0", Red), {}},
		)
		got := regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(w.String(), "")
		if got != want || color == (got == w.String()) {
			t.Errorf("with color %t:\n%q", color, w.String())
		}
	}
}
