package measurement

import (
	"regexp"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
)

var (
	osuTitle    = regexp.MustCompile(`# ?osu (\S+) (.*?) ?test\b`)
	osuPairs    = regexp.MustCompile(`pairs: (\d{1,7}) ?\] ?\[ ?window size: (\d{1,5}|varied)\b`)
	osuDatatype = regexp.MustCompile(`^# ?datatype ?:`)
)

// osuTable returns the table that a line of the OSU Micro-Benchmarks opens, if it does.
func osuTable(line string) *table {
	m := osuTitle.FindStringSubmatch(line)
	if m == nil {
		return nil
	}
	return &table{description: description{tool: osu, title: "OSU " + m[2], setup: osuSetup(m[1], m[2]), preferred: Avg, megabyte: 1e6}}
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
	return Setup{Op: op, WholeBuffer: op == reduceScatter}
}

// describeOSU reports whether a line gave the pairs and window of osu_mbw_mr.
func (t *table) describeOSU(line string) bool {
	m := osuPairs.FindStringSubmatch(line)
	if m == nil {
		return false
	}
	t.setup.Ranks, t.setup.Window = 2*digits(m[1]), digits(m[2])
	if t.setup.Window == 0 {
		t.unusable = "the table has a column for each window; run osu_mbw_mr without -V"
	}
	return true
}
