package measurement

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/simrun/simrun/runtime/param"
)

var (
	grouped     = regexp.MustCompile(`^[1-9]\d{0,2}([,.'’\p{Zs}]\d{3})+$`)
	groupMarks  = regexp.MustCompile(`[,.'’\p{Zs}]`)
	wholeNumber = regexp.MustCompile(`^(\d+)[.,]0{1,2}$`)
)

// ungroup writes a whole number without what a spreadsheet adds: 1,024 or 1.024 or 1024,00.
func ungroup(text string) string {
	if grouped.MatchString(text) {
		return groupMarks.ReplaceAllString(text, "")
	}
	return wholeNumber.ReplaceAllString(text, "$1")
}

// decimalMark returns the mark that a number shows to be the decimal one, or 0 if it
// has none or could be read either way, as 1,234 can.
func decimalMark(text string) byte {
	last := strings.LastIndexAny(text, ".,")
	switch {
	case last < 0:
		return 0
	case strings.Count(text, text[last:last+1]) > 1:
		return '.' + ',' - text[last]
	case strings.IndexAny(text, ".,") == last && grouped.MatchString(text):
		return 0
	}
	return text[last]
}

// parseMicros reads a time, in microseconds unless it has a unit. A number that could be
// read either way takes the decimal mark of its column, and is refused if that is 0.
func parseMicros(text string, columnMark byte) (float64, error) {
	mark := decimalMark(text)
	if mark == 0 {
		mark = columnMark
	}
	if mark == 0 && strings.Contains(text, ",") {
		return 0, fmt.Errorf("the comma in %q could mark decimals or thousands; write a decimal point and no other mark", text)
	}
	plain := groupMarks.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == mark || mark == 0 && found == "." {
			return "."
		}
		return ""
	})
	micros, err := strconv.ParseFloat(plain, 64)
	if t, unitErr := param.ParseTime(plain); err != nil && unitErr == nil {
		micros, err = t.Micros(), nil
	}
	if err != nil || micros < 0 || math.IsInf(micros, 0) || math.IsNaN(micros) {
		return 0, fmt.Errorf("%q is no time; give microseconds, as in 12.5", text)
	}
	return micros, nil
}
