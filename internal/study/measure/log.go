package measure

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
)

var (
	benchmarkTitle = regexp.MustCompile(`(?i)#[ \t]*(OSU[ \t].*Test|Benchmarking[ \t]+\w|Intel ?\(R\) MPI Benchmark)`)
	// linePrefix is what srun --label, mpirun --tag-output, mpiexec -l and time stamps put before a line.
	linePrefix = regexp.MustCompile(`^\s*((\[[^\]]*\](<stdout>)?:?|\d{4}-\d\d-\d\d[T ][\d:.,]+Z?:?|[\w.-]+:(\s|$))\s*)+`)
	figure     = regexp.MustCompile(`(?i)^(-?[\d.]|-?nan$|-?inf$)`)
)

// table is one benchmark's table within a log.
type table struct {
	line  int
	title string
	setup Setup
	// columns has the names of [columnKinds], once the heading has been seen.
	columns []string
	// preferred is the statistic to take where the table has several.
	preferred Statistic

	rows     int
	lastSize int64
	decimals int  // of the last row's last figure
	paused   bool // other output has come since the last row
}

// logReader finds the tables in the output of a job.
type logReader struct {
	*File

	given *Setup
	table *table
	// openIMB is the line of an IMB banner whose closing words have not come, or 0.
	openIMB int
}

func (f *File) readLog(text string, given *Setup) error {
	l := logReader{File: f, given: given}
	number := 0
	for raw := range strings.Lines(text) {
		number++
		line := strings.TrimSpace(linePrefix.ReplaceAllString(raw, ""))
		var err error
		if strings.HasPrefix(line, "#") || benchmarkTitle.MatchString(line) {
			err = l.comment(number, line)
		} else if l.table != nil && line != "" {
			err = l.data(number, strings.Fields(line), !strings.HasSuffix(raw, "\n"))
		}
		if err != nil {
			return err
		}
	}
	if err := l.closeTable(); err != nil {
		return err
	}
	switch {
	case l.openIMB > 0:
		return f.errorf(number, "the IMB run that starts on line %d is cut short: it lacks its last line, %q; add that line to use the rows above it",
			l.openIMB, "# All processes entering MPI_Finalize")
	case len(f.Rows) == 0:
		return f.errorf(number, "the file holds no table of results; give %s", formats)
	}
	return nil
}

func (l *logReader) closeTable() error {
	t := l.table
	if l.table = nil; t != nil && t.rows == 0 {
		return l.errorf(t.line, "the table of %s has no rows; the run failed or the file is cut short, so remove the title or run it again", t.title)
	}
	return nil
}

// data reads a line that is no comment. In a log, it may be anybody's output.
func (l *logReader) data(line int, fields []string, unterminated bool) error {
	t := l.table
	sized := len(t.columns) == 0 || t.columns[0] == sizeColumn
	_, notWhole := strconv.ParseUint(fields[0], 10, 63)
	gaveUp := len(fields) > 1 && (strings.HasPrefix(fields[1], "time-out") || strings.HasPrefix(fields[1], "out-of-mem"))
	switch {
	case sized && notWhole == nil && gaveUp:
		size, _ := strconv.ParseInt(fields[0], 10, 64)
		return l.keep(Row{Line: line, Bytes: size, Unusable: "the benchmark gave up: " + strings.TrimRight(fields[1], ".;")}, 0)
	case !figure.MatchString(fields[0]), sized && notWhole != nil, len(fields) > 1 && !figure.MatchString(fields[1]):
		if notWhole == nil && !t.paused {
			l.warnf(line, "%q is taken as other output, not as a row of %s", strings.Join(fields, " "), t.title)
		}
		t.paused = t.rows > 0
		return nil
	case t.columns == nil:
		return l.errorf(line, "the table of %s has no line that names its columns; give the output as the benchmark printed it", t.title)
	}
	row, value, problem := t.parse(fields, cmp.Or(l.given.Statistic, t.preferred))
	last := fields[len(fields)-1]
	decimals := len(last) - strings.IndexAny(last+".", ".,")
	switch {
	case problem == "" && unterminated && t.rows > 0 && decimals < t.decimals:
		problem = "the last figure is cut short"
	case problem == "" && t.rows > 0 && row.Bytes <= t.lastSize:
		problem = "the size does not follow the one before, as if two runs wrote at once"
	}
	switch {
	case problem != "" && t.paused && !unterminated:
		l.warnf(line, "%q is taken as other output, not as a row of %s", strings.Join(fields, " "), t.title)
		return nil
	case problem != "":
		return l.errorf(line, "in the table of %s, %s; mend the line or remove it", t.title, problem)
	}
	row.Line, t.decimals = line, decimals
	return l.keep(row, value)
}

// parse returns a row's size and statistic, and its time or rate.
func (t *table) parse(fields []string, wanted Statistic) (row Row, value float64, problem string) {
	if len(fields) < len(t.columns) {
		return row, 0, "the row is cut short: it has " + strconv.Itoa(len(fields)) + " of " + strconv.Itoa(len(t.columns)) + " figures"
	}
	if t.columns[0] == sizeColumn {
		row.Bytes, _ = strconv.ParseInt(fields[0], 10, 64) // the caller has checked it
	}
	at := slices.Index(t.columns, string(wanted))
	row.Statistic = wanted
	if t.setup.Op == scenario.Bandwidth {
		at = slices.Index(t.columns, rateColumn)
	} else if at < 0 {
		at, row.Statistic = slices.Index(t.columns, string(Avg)), Avg
	}
	if at < 0 {
		row.Unusable = "simrun does not know the columns of " + t.title
		return row, 0, ""
	}
	read := func(at int) (float64, error) { return strconv.ParseFloat(strings.Replace(fields[at], ",", ".", 1), 64) }
	value, err := read(at)
	if err != nil || value < 0 || math.IsInf(value, 0) || math.IsNaN(value) {
		return row, 0, strconv.Quote(fields[at]) + " is no measurement"
	}
	return row, value, ""
}

// keep adds a row of the table in hand.
func (l *logReader) keep(row Row, value float64) error {
	t, given := l.table, *l.given
	given.Statistic = row.Statistic
	row.Setup = t.setup
	row.complete(&given)
	if row.Micros = value; row.Op == scenario.Bandwidth {
		row.Micros = row.Rate(value)
	}
	if _, collective := row.Op.Collective(); collective && row.Op != "barrier" && row.Bytes == 0 {
		row.Unusable = "a library returns at once from a collective of no bytes"
	}
	t.rows, t.lastSize, t.paused = t.rows+1, row.Bytes, false
	return l.add(row)
}
