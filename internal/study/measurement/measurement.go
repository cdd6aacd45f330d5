// Package measurement reads measurements of real machines: the output of the OSU and Intel
// MPI benchmarks and of perftest, the measurement CSV, and simrun's own results.
package measurement

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/runtime/param"
)

// Limits of one file.
const (
	maxFileSize = 64 << 20
	maxRows     = 200_000
)

// File is the measurements of one file.
type File struct {
	Name string
	// Columns names the Cells of the rows. It is nil for a benchmark's output.
	Columns []string
	Rows    []Row
	// Warnings tell of lines that may be measurements and were not read.
	Warnings []string
}

// Row is one measured time.
type Row struct {
	File string
	Line int
	Setup
	Bytes int64
	// Micros is the time of one call, half a round trip, or one window and its reply.
	Micros float64
	// Unusable, if set, says why the row holds no time that a model could match.
	Unusable string
	Cells    []string
}

// Setup is what was measured, and how. A zero field was not stated.
type Setup struct {
	Op        scenario.Op
	Algorithm string
	Radix     []int
	Segment   int64
	Statistic Statistic
	// Sync is what parted the iterations, if not the benchmark's usual loop.
	Sync scenario.Sync
	Layout

	// Window and Bidirectional describe a bandwidth test.
	Window        int
	Bidirectional bool
	// WholeBuffer says that Bytes is the sum of all ranks' blocks.
	WholeBuffer       bool
	statesWholeBuffer bool
	// Order lists the job's ranks that took part in a point-to-point test, unless they are its first.
	Order []int

	// Step comes with simrun's own results: the index of the workload's step.
	Step *int
	// Swept has the scenario's keys that the row's columns set.
	Swept []scenario.Setting
}

// Layout is where the ranks ran. Without Nodes, it builds on the scenario's job. In a
// point-to-point test, the lower half of the ranks talks to the upper half.
type Layout struct {
	Nodes, Ranks, RanksPerNode int
	MapBy                      scenario.MapBy
	// JobRanks, if set, is the size of the job of which Ranks took part while the rest
	// waited. The other fields then describe that job.
	JobRanks int
}

// The benchmarks that are no step of a workload. The ranks form a ring, and each sends
// to the next or, in an exchange, to both its neighbours.
const (
	Sendrecv scenario.Op = "sendrecv"
	Exchange scenario.Op = "exchange"
)

const reduceScatter scenario.Op = "reduce_scatter"

// Statistic is how the ranks' times became one.
type Statistic string

// The statistics.
const (
	Avg Statistic = "avg"
	Max Statistic = "max"
)

// PointToPoint reports whether pairs of ranks were measured.
func (s *Setup) PointToPoint() bool {
	return s.Op == scenario.Pingpong || s.Op == scenario.Bandwidth
}

// Rate returns the MB/s of a bandwidth row that takes so many microseconds. It is its own inverse.
func (r *Row) Rate(micros float64) float64 { return float64(r.Bytes) * r.messages() / micros }

// messages returns how many messages all pairs of a bandwidth row send in one turn.
func (r *Row) messages() float64 {
	streams := max(r.Ranks/2, 1)
	if r.Bidirectional {
		streams *= 2
	}
	return float64(r.Window) * float64(streams)
}

// Read recognises a file by its content. What given states replaces what the file does,
// except on the lines of a section. Errors are [*scenario.Error].
func Read(name string, r io.Reader, given Setup, sections ...Section) (*File, error) {
	f := &File{Name: name}
	stated := &statements{whole: given, sections: sections, used: make([]bool, len(sections))}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	switch {
	case err != nil:
		return nil, f.errorf(0, "%v; name a file that can be read", err)
	case len(data) > maxFileSize:
		return nil, f.errorf(0, "the file is larger than the limit of %s; split it", param.FormatSize(maxFileSize))
	}
	text := words.Plain(string(data))
	switch {
	case strings.TrimSpace(text) == "":
		err = f.errorf(1, "the file is empty; give %s", formats)
	case benchmarkTitle.MatchString(text) || perftestColumns.MatchString(text):
		err = f.readLog(text, stated)
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		err = f.readJSON(text, stated)
	default:
		err = f.readCSV(text, stated)
	}
	if err != nil {
		return nil, err
	}
	if i := slices.Index(stated.used, false); i >= 0 {
		return nil, f.errorf(sections[i].First, "--layout names these lines, but they hold no table or row; name a line from a table's title to its last row")
	}
	return f, nil
}

const formats = "the output of OSU, IMB or perftest, a result of simrun run as CSV or JSON, " +
	"or CSV with the columns op,algorithm,radix,nodes,ranks,map_by,bytes,usec,statistic"

// add keeps a row, whose setup is complete.
func (f *File) add(row Row) error {
	if len(f.Rows) == maxRows {
		return f.tooManyRows(row.Line)
	}
	if row.Unusable == "" && (row.Micros <= 0 || math.IsInf(row.Micros, 0) || math.IsNaN(row.Micros)) {
		row.Unusable = "the measured figure is zero"
	}
	row.File = f.Name
	if row.Unusable != "" {
		row.Micros = 0
	}
	f.Rows = append(f.Rows, row)
	return nil
}

func (f *File) tooManyRows(line int) error {
	return f.errorf(line, "the file has more than the limit of %d rows; split it", maxRows)
}

func (f *File) errorf(line int, format string, args ...any) error {
	return &scenario.Error{File: f.Name, Line: line, Message: fmt.Sprintf(format, args...)}
}

func (f *File) warnf(line int, format string, args ...any) {
	f.Warnings = append(f.Warnings, f.errorf(line, format, args...).Error())
}
