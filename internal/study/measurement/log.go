package measurement

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	benchmarkTitle = regexp.MustCompile(`(?i)#[ \t]*(OSU[ \t].*Test|Benchmarking[ \t]+\w|Intel ?\(R\) MPI Benchmark)`)
	// linePrefix is what srun --label, mpirun --tag-output, mpiexec -l and time stamps put before a line.
	linePrefix = regexp.MustCompile(`^\s*((\[[^\]]*\](<stdout>)?:?|\d{4}-\d\d-\d\d[T ][\d:.,]+Z?:?|[\w.-]+:(\s|$))\s*)+`)
)

// logReader finds the tables in the output of a job.
type logReader struct {
	*File

	stated *statements
	table  *table
	imb    imbRun
	// earlier has the rows of the first table of each benchmark and setup.
	earlier map[string][]Row
	warned  map[string]bool
}

func (f *File) readLog(text string, stated *statements) error {
	l := logReader{File: f, stated: stated, earlier: map[string][]Row{}, warned: map[string]bool{}}
	number := 0
	for raw := range strings.Lines(text) {
		number++
		fields := strings.Fields(linePrefix.ReplaceAllString(raw, ""))
		line := strings.Join(fields, " ")
		var err error
		switch {
		case line == "":
		case line[0] == '#' || benchmarkTitle.MatchString(line) || perftestTitle.MatchString(line) || perftestDepth.MatchString(line):
			err = l.heading(number, strings.ToLower(line))
		case l.table != nil:
			err = l.data(number, fields, !strings.HasSuffix(raw, "\n"))
		}
		if err != nil {
			return err
		}
	}
	if err := l.closeTable(); err != nil {
		return err
	}
	switch {
	case l.imb.line > 0:
		return f.errorf(number, "the IMB run that starts on line %d is cut short: it lacks its last line, %q; add that line to use the rows above it",
			l.imb.line, "# All processes entering MPI_Finalize")
	case len(f.Rows) == 0:
		return f.errorf(number, "the file holds no table of results; give %s", formats)
	}
	return nil
}

// heading reads a line, in lower case and with single spaces, that may open a table, describe it or close it.
func (l *logReader) heading(number int, line string) error {
	for _, titled := range []func(string) *table{osuTable, l.imb.table, perftestTable} {
		if t := titled(line); t != nil {
			return l.openTable(number, t)
		}
	}
	if l.imb.startsOrEnds(number, line) {
		return l.closeTable()
	}
	t := l.table
	switch {
	case perftestColumns.MatchString(line) && (t == nil || t.tool != perftest || len(t.readings) > 0):
		return l.errorf(number, "this table of perftest has lost its title, which says what was measured; put it above, as in RDMA_Write BW Test")
	case t == nil:
		l.imb.readOptions(line)
	case len(t.readings) > 0 && t.tool == osu && osuDatatype.MatchString(line):
		return l.openTable(number, &table{description: t.description, datatype: line})
	case len(t.readings) > 0:
		t.paused = true
	case osuDatatype.MatchString(line):
		t.datatype = line
	case t.describeOSU(line), t.describeIMB(line), t.describePerftest(line):
	case !strings.Contains(line, ":"):
		t.nameColumns(line)
	}
	return nil
}

func (l *logReader) openTable(line int, t *table) error {
	err := l.closeTable()
	t.line, l.table = line, t
	return err
}

// closeTable turns the table in hand into rows. Only now is it known which lines it has, and so what was stated of it.
func (l *logReader) closeTable() error {
	t := l.table
	l.table = nil
	switch {
	case t == nil:
		return nil
	case len(t.readings) == 0 && t.tool == perftest:
		l.warnf(t.line, "%s has no rows, as on the server of a one-sided test", t.title)
		return nil
	case len(t.readings) == 0:
		return l.errorf(t.line, "the table of %s has no rows; the run failed or the file is cut short, so remove the title or run it again", t.title)
	}
	last := t.readings[len(t.readings)-1].line
	given := l.stated.of(t.line, last)
	if open := t.settleIMB(&given); open != nil {
		return l.errorf(t.line, "%s; settle it with --layout %s:%d:%s", open.cause, l.Name, t.line, open.keys)
	}
	first := len(l.Rows)
	for _, r := range t.readings {
		if err := l.add(t.row(r, given)); err != nil {
			return err
		}
	}
	if t.tool == perftest && t.unusable == "" {
		l.warnOnce("perftest", t.line, "perftest has no MPI library above the adapter, and its replay has one, with overheads and a rendezvous; fit to OSU or IMB where you can")
	}
	l.compareWithEarlier(t, l.Rows[first:])
	return nil
}

func (l *logReader) warnOnce(about string, line int, format string, args ...any) {
	if !l.warned[about] {
		l.warned[about] = true
		l.warnf(line, format, args...)
	}
}

// otherLayout is the factor between two tables' times from which they are hardly repeats of one run.
const otherLayout = 1.5

// compareWithEarlier warns of tables that are replayed alike, although their times are far apart.
func (l *logReader) compareWithEarlier(t *table, rows []Row) {
	kind := fmt.Sprint(t.title, t.datatype, rows[0].Setup)
	earlier, repeated := l.earlier[kind]
	if !repeated {
		l.earlier[kind] = slices.Clone(rows)
		return
	}
	var ratios []float64
	for i, row := range rows[:min(len(rows), len(earlier))] {
		if other := earlier[i]; row.Bytes == other.Bytes && row.Micros > 0 && other.Micros > 0 {
			ratios = append(ratios, row.Micros/other.Micros)
		}
	}
	if ratios == nil {
		return
	}
	slices.Sort(ratios)
	if median := ratios[len(ratios)/2]; max(median, 1/median) > otherLayout {
		l.warnOnce(kind, t.line, "this table of %s differs from that on line %d by a factor of %.1f, yet both are replayed alike; "+
			"if they ran in other ways, state each one's, as in --layout %s:%d:nodes=1", t.title, earlier[0].Line, max(median, 1/median), l.Name, t.line)
	}
}
