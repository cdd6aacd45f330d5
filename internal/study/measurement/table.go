package measurement

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
)

// tool is the suite that printed a table.
type tool int

const (
	osu tool = iota
	imb
	perftest
)

// description is what a table's heading says.
type description struct {
	tool  tool
	title string
	setup Setup
	// preferred is the statistic to take where the table has several.
	preferred Statistic
	// unusable, if set, says why no model could match the table.
	unusable string
	// megabyte is the bytes in the unit of the bandwidth column, or 0 if that is not known.
	megabyte float64
	// unversioned says that an IMB table has come without its banner.
	unversioned bool
}

// table is one benchmark's table within a log.
type table struct {
	description

	line     int
	datatype string
	columns  []column
	readings []reading
	decimals int  // of the last row's last figure
	paused   bool // other output has come since the last row
}

// reading is the figures of one line. Those that it lacks are 0.
type reading struct {
	line     int
	bytes    int64
	avg, max float64 // microseconds
	messages float64 // in a microsecond
	unusable string
}

var figure = regexp.MustCompile(`(?i)^(-?[\d.]|-?nan$|-?inf$)`)

// giveUpWords are how IMB's rows go on where it has measured nothing.
var giveUpWords = []string{"time-out", "out-of-mem", "int-overflow"}

// data reads a line that is no heading. In a log, it may be anybody's output.
func (l *logReader) data(line int, fields []string, unterminated bool) error {
	t := l.table
	if len(l.Rows)+len(t.readings) == maxRows {
		return l.tooManyRows(line)
	}
	sized := len(t.columns) == 0 || t.columns[0] == sizeColumn
	size, notWhole := strconv.ParseUint(fields[0], 10, 63)
	gaveUp := len(fields) > 1 && slices.ContainsFunc(giveUpWords, func(word string) bool { return strings.HasPrefix(fields[1], word) })
	other := func() {
		l.warnf(line, "%.200q is taken as other output, not as a row of %s", strings.Join(fields, " "), t.title)
	}
	switch {
	case notWhole == nil && gaveUp:
		t.keep(reading{line: line, bytes: int64(size), unusable: "the benchmark gave up: " + strings.TrimRight(fields[1], ".;")})
		return nil
	case !figure.MatchString(fields[0]), sized && notWhole != nil, len(fields) > 1 && !figure.MatchString(fields[1]) && !isVerdict(fields[1]):
		if notWhole == nil && !t.paused {
			other()
		}
		t.paused = len(t.readings) > 0
		return nil
	case t.unusable != "" && t.columns == nil:
		t.keep(reading{line: line, bytes: int64(size)})
		return nil
	case t.columns == nil:
		return l.errorf(line, "the table of %s has no line that names its columns; give the output as the benchmark printed it", t.title)
	}
	r, problem := t.parse(fields)
	last := fields[len(fields)-1]
	decimals := len(last) - strings.IndexAny(last+".", ".,")
	switch {
	case problem != "" || len(t.readings) == 0:
	case unterminated && decimals < t.decimals:
		problem = "the last figure is cut short"
	case r.bytes <= t.readings[len(t.readings)-1].bytes && !t.repeatsSizes():
		problem = "the size does not follow the one before, as if two runs wrote at once"
	}
	switch {
	case problem != "" && t.paused && !unterminated:
		other()
	case problem != "":
		return l.errorf(line, "in the table of %s, %s; mend the line or remove it", t.title, problem)
	default:
		r.line, t.decimals = line, decimals
		t.keep(r)
	}
	return nil
}

func (t *table) keep(r reading) { t.readings, t.paused = append(t.readings, r), false }

// repeatsSizes reports whether the table may have a row for each group of ranks, or each period of an endless run.
func (t *table) repeatsSizes() bool { return t.tool == perftest || t.columns[0] == groupColumn }

func isVerdict(field string) bool {
	return strings.EqualFold(field, "pass") || strings.EqualFold(field, "fail")
}

// parse reads the figures of a row, or says what is wrong with them.
func (t *table) parse(fields []string) (r reading, problem string) {
	if len(fields) < len(t.columns) {
		return r, fmt.Sprintf("the row is cut short: it has %d of %d figures", len(fields), len(t.columns))
	}
	rateDigits := 0
	for i, kind := range t.columns {
		text := fields[i]
		value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
		switch {
		case kind == otherColumn || kind == groupColumn:
			continue
		case kind == verdictColumn && isVerdict(text):
			if strings.EqualFold(text, "fail") {
				r.unusable = failedValidation
			}
			continue
		case kind == verdictColumn, err != nil, value < 0, math.IsInf(value, 0), math.IsNaN(value), kind == sizeColumn && value > 1<<53:
			return r, strconv.Quote(text) + " is no measurement"
		}
		// A rate may be printed in bytes and in messages. The one with more digits counts.
		rate := func(messages float64) {
			if digits := len(strings.TrimLeft(strings.NewReplacer(".", "", ",", "").Replace(text), "0")); digits > rateDigits && messages > 0 {
				r.messages, rateDigits = messages, digits
			}
		}
		switch kind {
		case sizeColumn:
			r.bytes = int64(value)
		case typicalColumn, avgColumn: // the mean comes later, where there is one
			r.avg = value
		case maxColumn:
			r.max = value
		case bandwidthColumn:
			rate(value / float64(max(r.bytes, 1)) * (t.megabyte / 1e6))
		case messagesColumn:
			rate(value / 1e6)
		case megaMessagesColumn:
			rate(value)
		case defectsColumn:
			if value > 0 {
				r.unusable = failedValidation
			}
		}
	}
	return r, ""
}

const failedValidation = "the data failed the benchmark's validation"

// row completes a reading with the table's setup, and with what was stated of it.
func (t *table) row(r reading, given Setup) Row {
	row := Row{Line: r.line, Setup: t.setup, Bytes: r.bytes, Micros: r.avg, Unusable: cmp.Or(t.unusable, r.unusable)}
	timed := slices.Contains(t.columns, avgColumn) || slices.Contains(t.columns, typicalColumn)
	wanted := cmp.Or(given.Statistic, t.preferred)
	given.Statistic = Avg
	if wanted == Max && slices.Contains(t.columns, maxColumn) {
		row.Micros, given.Statistic = r.max, Max
	}
	if timed { // such a test's window is part of its definition
		given.Window = 0
	}
	row.complete(&given)
	_, collective := row.Op.Collective()
	switch {
	case row.Unusable != "":
	case collective && row.Op != "barrier" && row.Bytes == 0:
		row.Unusable = "a library returns at once from a collective of no bytes"
	case timed:
	case row.Op == scenario.Bandwidth:
		row.Micros = row.messages() / r.messages
	default:
		row.Unusable = "simrun does not know the columns of " + t.title
	}
	return row
}
