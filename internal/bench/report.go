package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"text/tabwriter"
)

func (b *bench) report(w io.Writer, comparisons []comparison) error {
	fmt.Fprintf(w, "\nMedians of %d on %d cores of %s. A ratio is the peer's figure over simrun's.\n", b.repeats, runtime.NumCPU(), processor())
	fmt.Fprintln(w, "Times are of the whole process, but per call on real, and per message where the work is one. Memory is the resident peak.")
	if b.tiny {
		fmt.Fprintln(w, "The work was tiny: these figures mean nothing.")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nrow\twork\tsimrun\tpeer\tratio\tsimrun MiB\tpeer MiB\tratio\tpeer is")
	for _, c := range comparisons {
		var ours, theirs contender
		var peer string
		switch {
		case c.err != nil:
			peer = "(the row failed)"
		case c.peer == nil:
			ours, peer = *c.simrun, c.missing.Error()
		default:
			ours, theirs, peer = *c.simrun, *c.peer, c.peer.name
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", c.name, c.work, figures(ours.seconds, theirs.seconds, duration),
			figures(ours.peakMiB, theirs.peakMiB, func(mib float64) string { return fmt.Sprintf("%.0f", mib) }), peer)
	}
	return table.Flush()
}

// figures gives three cells: our median, theirs, and their ratio.
func figures(ours, theirs []float64, format func(float64) string) string {
	switch {
	case len(ours) == 0:
		return "-\t-\t-"
	case len(theirs) == 0:
		return format(median(ours)) + "\t-\t-"
	}
	return fmt.Sprintf("%s\t%s\t%.2f", format(median(ours)), format(median(theirs)), median(theirs)/median(ours))
}

func duration(seconds float64) string {
	switch {
	case seconds < 1e-3:
		return fmt.Sprintf("%.3f µs", seconds*1e6)
	case seconds < 1:
		return fmt.Sprintf("%.1f ms", seconds*1e3)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // Without it, the architecture will do.
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}
