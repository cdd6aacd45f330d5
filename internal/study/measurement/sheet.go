package measurement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/param"
)

// sheet is named columns and their records, from CSV or JSON.
type sheet struct {
	headerLine int
	columns    []string
	records    []record
	// mark is the decimal mark to assume if no time shows one, or 0.
	mark byte
}

type record struct {
	line  int
	cells []string
}

// columnName gives a column's name as this package knows it.
func columnName(written string) string {
	name := fold(strings.TrimLeft(written, "# "))
	if name == "mapby" {
		return "map_by"
	}
	return name
}

// timeColumn returns the column that holds the measured time.
func (s *sheet) timeColumn(given *Setup) string {
	if slices.Contains(s.columns, "usec") || !slices.Contains(s.columns, "avg_us") {
		return "usec"
	}
	if given.Statistic == "" && slices.Contains(s.columns, "median_us") {
		return "median_us"
	}
	return string(cmp.Or(given.Statistic, Avg)) + "_us"
}

func (f *File) readSheet(s *sheet, stated *statements) error {
	timed := s.timeColumn(&stated.whole)
	for _, needed := range []string{"op", "bytes", timed} {
		if !slices.Contains(s.columns, needed) {
			return f.errorf(s.headerLine, "there is no column %s; give %s", needed, formats)
		}
	}
	if len(s.columns) > maxColumns {
		return f.errorf(s.headerLine, "there are more than the limit of %d columns; leave some out", maxColumns)
	}
	for i, name := range s.columns {
		if name != "" && slices.Index(s.columns, name) != i {
			return f.errorf(s.headerLine, "there are two columns %s; keep one", name)
		}
	}
	if len(s.records) == 0 {
		return f.errorf(s.headerLine, "no row follows the header; the file may be cut short")
	}
	at := slices.Index(s.columns, timed)
	for _, r := range s.records {
		if mark := decimalMark(r.cells[at]); mark != 0 {
			s.mark = mark
			break
		}
	}
	f.Columns = s.columns
	f.warnOfColumns(s)
	keys := f.scenarioColumns(s, timed != "usec")
	for _, r := range s.records {
		row := Row{Line: r.line, Cells: r.cells}
		if timed != "usec" {
			row.Step = new(0)
		}
		for i, name := range s.columns {
			var err error
			if r.cells[i], err = row.read(name, r.cells[i], name == timed, s.mark); err != nil {
				return f.errorf(r.line, "%s: %v", name, err)
			}
		}
		for _, i := range keys {
			if r.cells[i] != "" {
				row.Swept = append(row.Swept, scenario.Setting{Key: s.columns[i], Value: r.cells[i]})
			}
		}
		if row.Op != "barrier" && r.cells[slices.Index(s.columns, "bytes")] == "" {
			return f.errorf(r.line, "bytes: the cell is empty; give the size")
		}
		if i := slices.Index(s.columns, "disturbed"); i >= 0 && row.Unusable == "" {
			row.Unusable = disturbance(result.Disturbance(strings.ToLower(r.cells[i])), timed)
		}
		given := stated.of(r.line, r.line)
		if timed != "usec" { // the column has settled it
			given.Statistic = stated.whole.Statistic
		}
		row.complete(&given)
		if err := f.add(row); err != nil {
			return err
		}
	}
	return nil
}

// disturbance says why the time in a column cannot be used, if a disturbance has spoilt it.
func disturbance(cause result.Disturbance, timeColumn string) string {
	isMean := timeColumn == "avg_us" || timeColumn == "max_us"
	if cause.Severity() == 0 || !cause.SpoilsMedian() && !isMean {
		return ""
	}
	return fmt.Sprintf("the measurement was disturbed (%s); repeat it on idle cores", cause)
}

// scenarioColumns returns the columns that are named after a parameter or a path, and set it for their row.
func (f *File) scenarioColumns(s *sheet, isResult bool) (keys []int) {
	for i, name := range s.columns {
		if !strings.Contains(name, ".") && name != "transports" && (name != "seed" || !isResult) {
			continue
		}
		if err := scenario.CheckKey(name); err != nil && !isResult {
			f.warnf(s.headerLine, "the column %s is ignored: %v", name, err)
		} else {
			keys = append(keys, i)
		}
	}
	return keys
}

// warnOfColumns points out a column that is ignored although it nearly has a name that counts.
func (f *File) warnOfColumns(s *sheet) {
	for _, name := range s.columns {
		if near, likely := param.Nearest(name, setupKeys()); likely && name != "" && !slices.Contains(s.columns, near) {
			f.warnf(s.headerLine, "the column %s is ignored; did you mean %s?", name, near)
		}
	}
}

// read takes one cell into the row, and returns its plain spelling.
func (r *Row) read(column, text string, isTime bool, mark byte) (plain string, err error) {
	switch {
	case isTime && slices.Contains([]string{"", "-", "na", "n/a", "#n/a", "nan", "null"}, strings.ToLower(text)):
		r.Unusable = "no time was measured"
		return "", nil
	case isTime:
		r.Micros, err = parseMicros(text, mark)
		return strconv.FormatFloat(r.Micros, 'f', -1, 64), err
	case column == "op":
		r.Op = opNamed(text)
		if text == "" {
			err = errors.New("the cell is empty; name the operation")
		}
		return string(r.Op), err
	case text == "":
	case column == "bytes":
		r.Bytes, err = param.ParseSize(ungroup(text))
		return fmt.Sprint(r.Bytes), err
	case slices.Contains(setupKeys(), column):
		return r.set(column, text)
	case r.Step != nil && column == "step":
		*r.Step, err = param.ParseInt(text)
	}
	return text, err
}

// opNamed returns the op of a name as benchmarks and people write it.
func opNamed(name string) scenario.Op {
	name = strings.TrimPrefix(fold(name), "mpi_")
	switch name {
	case "broadcast":
		return "bcast"
	case "ping_pong":
		return scenario.Pingpong
	case "all_to_all", "all_to_all_personalized_exchange":
		return "alltoall"
	}
	return scenario.Op(name)
}
