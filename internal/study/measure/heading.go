package measure

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
)

// What the benchmarks print above their figures, in lower case and with single spaces.
var (
	osuTitle  = regexp.MustCompile(`# ?osu (\S+) (.*?) ?test\b`)
	osuPairs  = regexp.MustCompile(`pairs: (\d{1,7}) ?\] ?\[ ?window size: (\d{1,5})\b`)
	imbBanner = regexp.MustCompile(`intel ?\(r\) mpi benchmark`)
	imbTitle  = regexp.MustCompile(`# ?benchmarking (\S+)`)
	imbRanks  = regexp.MustCompile(`^# ?#?processes ?= ?(\d{1,7})\b`)
	// columnKinds has a group for each of the kinds that [columnsOf] names.
	columnKinds = regexp.MustCompile(`(\bsize\b|#bytes)|(max latency ?\(us\)|t_max\[usec\])|(min latency ?\(us\)|t_min\[usec\])` +
		`|((?:avg )?latency ?\(us\)|t(?:_avg)?\[usec\])|(mb/s|mbytes/sec)|(#repetitions|iterations|messages/s|\(us\)|\[usec\])`)
)

const (
	sizeColumn = "size"
	rateColumn = "rate"
)

// columnsOf returns the kinds of the columns that a heading names.
func columnsOf(heading string) []string {
	kinds := []string{sizeColumn, string(Max), "min", string(Avg), rateColumn, "other"}
	var columns []string
	for _, groups := range columnKinds.FindAllStringSubmatch(heading, -1) {
		for i, text := range groups[1:] {
			if text != "" {
				columns = append(columns, kinds[i])
			}
		}
	}
	return columns
}

// comment reads a line that may open a table, describe it or close it.
func (l *logReader) comment(number int, written string) error {
	line := strings.Join(strings.Fields(strings.ToLower(written)), " ")
	open := func(title string, setup Setup, preferred Statistic) error {
		err := l.closeTable()
		l.table = &table{line: number, title: title, setup: setup, preferred: preferred}
		return err
	}
	if m := osuTitle.FindStringSubmatch(line); m != nil {
		return open("OSU "+m[2], osuSetup(m[1], m[2]), Avg)
	}
	if m := imbTitle.FindStringSubmatch(line); m != nil {
		op := opNamed(m[1])
		return open("IMB "+m[1], Setup{Op: op, WholeBuffer: op == "reduce_scatter"}, Max)
	}
	t := l.table
	switch pairs, ranks := osuPairs.FindStringSubmatch(line), imbRanks.FindStringSubmatch(line); {
	case imbBanner.MatchString(line):
		l.openIMB = number
		return l.closeTable()
	case strings.Contains(line, "all processes entering mpi_finalize"):
		l.openIMB = 0
		return l.closeTable()
	case t == nil:
	case t.rows > 0:
		t.paused = true
	case pairs != nil:
		t.setup.Ranks, t.setup.Window = 2*digits(pairs[1]), digits(pairs[2])
	case ranks != nil:
		t.setup.Ranks = digits(ranks[1])
	case !strings.Contains(line, ":"):
		if columns := columnsOf(line); columns != nil {
			t.columns = columns
		}
	}
	return nil
}

// digits reads a number that a pattern has matched.
func digits(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// osuSetup tells a test by its title. One that simrun has no loop for keeps its name.
func osuSetup(library, name string) Setup {
	if library != "mpi" {
		return Setup{Op: opNamed(library + " " + name)}
	}
	switch name {
	case "latency":
		return Setup{Op: scenario.Pingpong}
	case "bandwidth", "multiple bandwidth / message rate":
		return Setup{Op: scenario.Bandwidth}
	case "bi-directional bandwidth":
		return Setup{Op: scenario.Bandwidth, Bidirectional: true}
	}
	op := opNamed(strings.TrimSuffix(name, " latency"))
	return Setup{Op: op, WholeBuffer: op == "reduce_scatter"}
}
