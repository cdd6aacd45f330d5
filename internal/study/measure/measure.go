// Package measure reads measurements of real machines: the output of the OSU and Intel
// MPI benchmarks, the measurement CSV, and simrun's own results.
package measure

import (
	"fmt"
	"io"
	"math"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/simrun/simrun/internal/scenario"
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
	Layout

	// Window and Bidirectional describe a bandwidth test.
	Window        int
	Bidirectional bool
	// WholeBuffer says that Bytes is the sum of all ranks' blocks.
	WholeBuffer bool

	// Step and Swept come with simrun's own results: the index of the workload's step,
	// and the values of the sweep.
	Step  *int
	Swept []scenario.Setting
}

// Layout is where the ranks ran. Without Nodes, it builds on the scenario's job. In a
// point-to-point test, the lower half of the ranks talks to the upper half.
type Layout struct {
	Nodes, Ranks, RanksPerNode int
	MapBy                      scenario.MapBy
}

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
func (r *Row) Rate(micros float64) float64 {
	streams := max(r.Ranks/2, 1)
	if r.Bidirectional {
		streams *= 2
	}
	return float64(r.Bytes) * float64(r.Window) * float64(streams) / micros
}

// Read recognises a file by its content. What given states replaces what the file does.
// Errors are [*scenario.Error].
func Read(name string, r io.Reader, given Setup) (*File, error) {
	f := &File{Name: name}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFileSize+1))
	switch {
	case err != nil:
		return nil, f.errorf(0, "%v; name a file that can be read", err)
	case len(data) > maxFileSize:
		return nil, f.errorf(0, "the file is larger than the limit of %s; split it", param.FormatSize(maxFileSize))
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	switch {
	case strings.TrimSpace(text) == "":
		err = f.errorf(1, "the file is empty; give %s", formats)
	case benchmarkTitle.MatchString(text):
		err = f.readLog(text, &given)
	case strings.HasPrefix(strings.TrimSpace(text), "{"):
		err = f.readJSON(text, &given)
	default:
		err = f.readCSV(text, &given)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

const formats = "the output of an OSU or IMB benchmark, a result of simrun run as CSV or JSON, " +
	"or CSV with the columns op,algorithm,radix,nodes,ranks,map_by,bytes,usec,statistic"

// add keeps a row, whose setup is complete.
func (f *File) add(row Row) error {
	if len(f.Rows) == maxRows {
		return f.errorf(row.Line, "the file has more than the limit of %d rows; split it", maxRows)
	}
	if row.Unusable == "" && (row.Micros <= 0 || math.IsInf(row.Micros, 0) || math.IsNaN(row.Micros)) {
		row.Unusable = "the measured figure is zero"
	}
	if row.File = f.Name; row.Unusable != "" {
		row.Micros = 0
	}
	f.Rows = append(f.Rows, row)
	return nil
}

func (f *File) errorf(line int, format string, args ...any) error {
	return &scenario.Error{File: f.Name, Line: line, Message: fmt.Sprintf(format, args...)}
}

func (f *File) warnf(line int, format string, args ...any) {
	f.Warnings = append(f.Warnings, f.errorf(line, format, args...).Error())
}
