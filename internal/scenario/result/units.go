package result

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/simrun/simrun/runtime/param"
)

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
