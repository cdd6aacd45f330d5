package measurement

import (
	"regexp"
	"strings"

	"github.com/simrun/simrun/internal/scenario"
)

var (
	perftestTitle   = regexp.MustCompile(`(?i)^(send|rdma_write|rdma_read|atomic)(?:_imm)?((?: \w+){0,4}?) (bw|latency)(?: forwarding| multicast)* test$`)
	perftestColumns = regexp.MustCompile(`(?i)#bytes\s+(#sl\s+)?#iterations`)
	perftestDepth   = regexp.MustCompile(`(?i)^tx depth ?: ?(\d{1,5})$`)
)

// perftestWindow is the requests that perftest keeps in flight by default.
const perftestWindow = 128

// perftestTable returns the table that a line of ib_send_lat, ib_write_bw or their like opens, if it does.
func perftestTable(line string) *table {
	m := perftestTitle.FindStringSubmatch(line)
	if m == nil {
		return nil
	}
	// Its megabyte is 2²⁰ bytes, also in the versions that print MB.
	d := description{tool: perftest, title: "perftest " + m[1] + " " + m[3], setup: Setup{Op: scenario.Pingpong}, preferred: Avg, megabyte: 1 << 20}
	if m[3] == "bw" {
		d.setup = Setup{Op: scenario.Bandwidth, Window: perftestWindow, Bidirectional: strings.Contains(m[2], "bidirectional")}
	}
	if m[1] == "rdma_read" || m[1] == "atomic" {
		d.unusable = "reads and atomics are one-sided round trips, which no message matches; use the tests of send or write"
	}
	return &table{description: d}
}

// describePerftest reports whether a line gave the depth of the send queue.
func (t *table) describePerftest(line string) bool {
	m := perftestDepth.FindStringSubmatch(line)
	if m != nil && t.tool == perftest && t.setup.Op == scenario.Bandwidth {
		t.setup.Window = digits(m[1])
	}
	return m != nil
}
