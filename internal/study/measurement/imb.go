package measurement

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
)

var (
	imbBanner  = regexp.MustCompile(`intel ?\(r\) mpi benchmark(?:s? (?:suite v)?(\d{1,4})(?:(?:\.| update )(\d{1,2}))?)?`)
	imbWindow  = regexp.MustCompile(`-window_size[ =](\d{1,5})\b`)
	imbTitle   = regexp.MustCompile(`# ?benchmarking (\S+)`)
	imbRanks   = regexp.MustCompile(`^# ?#?processes ?= ?(\d{1,7})\b`)
	imbWaiting = regexp.MustCompile(`(\d{1,7}) additional process`)
	imbOrder   = regexp.MustCompile(`^#( \d{1,7})+$`)
)

// imbVersion is a release of the Intel MPI Benchmarks: 100 times its major number, and its update.
type imbVersion int

// The releases that changed what a table means.
const (
	decimalMegabytes imbVersion = 2017_00
	blockSizes       imbVersion = 2019_01 // of Reduce_scatter, which had given the whole buffer's
	wideWindow       imbVersion = 2021_02 // of Uniband and Biband: 256 messages, not 64
)

// imbRun is what the head of a run's output says. It is zero between runs.
type imbRun struct {
	line    int // of the banner
	version imbVersion
	window  int
	onGPU   bool
}

// startsOrEnds reports whether a line is a run's first or last.
func (run *imbRun) startsOrEnds(number int, line string) bool {
	if m := imbBanner.FindStringSubmatch(line); m != nil {
		*run = imbRun{line: number, version: imbVersion(100*digits(m[1]) + digits(m[2])), onGPU: strings.Contains(line, "(gpu)")}
		return true
	}
	if strings.Contains(line, "all processes entering mpi_finalize") {
		*run = imbRun{}
		return true
	}
	return false
}

// readOptions looks through the command line that a run repeats.
func (run *imbRun) readOptions(line string) {
	if m := imbWindow.FindStringSubmatch(line); m != nil {
		run.window = digits(m[1])
	}
}

// table returns the table that a line opens, if it does.
func (run *imbRun) table(line string) *table {
	m := imbTitle.FindStringSubmatch(line)
	if m == nil {
		return nil
	}
	d := description{tool: imb, title: "IMB " + m[1], setup: run.setup(m[1]), preferred: Max, unversioned: run.version == 0}
	switch {
	case run.version >= decimalMegabytes:
		d.megabyte = 1e6
	case run.version > 0:
		d.megabyte = 1 << 20
	}
	if run.onGPU {
		d.unusable = "buffers on a GPU are not modelled"
	}
	return &table{description: d}
}

func (run *imbRun) setup(name string) Setup {
	switch name {
	case "pingpongspecificsource", "pingponganysource":
		return Setup{Op: scenario.Pingpong}
	case "pingping", "pingpingspecificsource", "pingpinganysource":
		return Setup{Op: scenario.Bandwidth, Window: 1, Bidirectional: true}
	case "uniband", "biband":
		window := run.window
		if window == 0 && run.version >= wideWindow {
			window = 256
		}
		return Setup{Op: scenario.Bandwidth, Window: window, Bidirectional: name == "biband"}
	}
	op := opNamed(name)
	return Setup{Op: op, WholeBuffer: op == reduceScatter && run.version < blockSizes}
}

// describeIMB reports whether a line told of the ranks of an IMB table.
func (t *table) describeIMB(line string) bool {
	s := &t.setup
	ranks := imbRanks.FindStringSubmatch(line)
	waiting := imbWaiting.FindStringSubmatch(line)
	switch {
	case t.tool != imb:
		return false
	case ranks != nil:
		s.Ranks, s.JobRanks = digits(ranks[1]), digits(ranks[1])
		if strings.Contains(line, "rank order") {
			s.Order = []int{}
		}
	case waiting != nil:
		s.JobRanks = s.Ranks + digits(waiting[1])
	case s.Order != nil && imbOrder.MatchString(line):
		for rank := range strings.FieldsSeq(line[1:]) {
			s.Order = append(s.Order, digits(rank))
		}
	default:
		return false
	}
	return true
}

// doubt is what a table leaves open, and the keys of a setup that would settle it.
type doubt struct{ cause, keys string }

// settleIMB reconciles an IMB table's ranks and sizes with what was stated of it, and takes the ranks out of that.
func (t *table) settleIMB(given *Setup) *doubt {
	s := &t.setup
	if t.tool != imb {
		return nil
	}
	if s.Op == reduceScatter && t.unversioned && !given.statesWholeBuffer {
		return &doubt{"the sizes of Reduce_scatter are each rank's block from IMB 2019 Update 1 on, and the whole buffer before, and no banner gives the version",
			"whole_buffer=false, or true"}
	}
	switch {
	case s.Ranks == 0:
		return nil
	case given.Ranks == s.Ranks && (s.Ranks < s.JobRanks || s.Order != nil && !s.PointToPoint()): // the layout is this table's, not the job's
		s.JobRanks, s.Order = 0, nil
	case given.Ranks != 0 && given.Ranks != s.JobRanks:
		return &doubt{fmt.Sprintf("this table ran on %d of a job's %d ranks, not on the %d that were stated", s.Ranks, s.JobRanks, given.Ranks), fmt.Sprint("ranks=", s.JobRanks)}
	case s.Ranks == 2 && s.JobRanks > 2 && given.Nodes > 1 && given.Layout == (Layout{Nodes: given.Nodes}) && s.Op == scenario.Pingpong && s.Order == nil:
		return &doubt{
			fmt.Sprintf("this ping-pong ran on 2 of a job's %d ranks, and the %d nodes that were stated may be its own or the job's", s.JobRanks, given.Nodes),
			fmt.Sprintf("ranks=2 for its own, or ranks=%d for the job's", s.JobRanks),
		}
	case s.JobRanks <= 2: // a job of its own, like any ping-pong
		s.JobRanks = 0
	}
	given.Ranks = 0
	// Two ranks in a ring are a pair.
	if neighbours := map[scenario.Op]int{Sendrecv: 1, Exchange: 2}[s.Op]; neighbours > 0 && s.Ranks == 2 {
		s.Op, s.Window, s.Bidirectional = scenario.Bandwidth, neighbours, true
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(s.Order)))
	switch {
	case s.Order == nil:
	case len(s.Order) != s.Ranks || len(distinct) != s.Ranks || distinct[s.Ranks-1] >= max(s.JobRanks, 2):
		t.unusable, s.Order = "the order of ranks that -map gave is not listed in full", nil
	case s.JobRanks == 0, slices.IsSorted(s.Order) && s.Order[s.Ranks-1] == s.Ranks-1:
		s.Order = nil
	case !s.PointToPoint():
		t.unusable = "-map has reordered the ranks; give this table's lines a layout of their own, with its ranks"
		s.Order = nil
	}
	return nil
}
