package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/simrun/simrun/internal/words/table"
)

func (b *bench) report(w io.Writer, comparisons []comparison) error {
	fmt.Fprintf(w, "\nMedians of %d on %d cores of %s. A ratio is the peer's figure over simrun's.\n", b.repeats, runtime.NumCPU(), processor())
	fmt.Fprintln(w, "Times are of the whole process, but per call on real, and per message where the work is one. Memory is the resident peak.")
	if b.tiny {
		fmt.Fprintln(w, "The work was tiny: these figures mean nothing.")
	}
	rows := [][]table.Cell{nil, table.Row(table.Left, "row", "work", "simrun", "peer", "ratio", "simrun MiB", "peer MiB", "ratio", "peer is")}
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
		times := figures(ours.seconds, theirs.seconds, duration)
		peaks := figures(ours.peakMiB, theirs.peakMiB, func(mib float64) string { return fmt.Sprintf("%.0f", mib) })
		rows = append(rows, table.Row(table.Left, slices.Concat([]string{c.name, c.work}, times, peaks, []string{peer})...))
	}
	var out table.Writer
	out.Table("", rows...)
	_, err := io.WriteString(w, out.String())
	return err
}

// figures gives three cells: our median, theirs, and their ratio.
func figures(ours, theirs []float64, format func(float64) string) []string {
	switch {
	case len(ours) == 0:
		return []string{"-", "-", "-"}
	case len(theirs) == 0:
		return []string{format(median(ours)), "-", "-"}
	}
	return []string{format(median(ours)), format(median(theirs)), fmt.Sprintf("%.2f", median(theirs)/median(ours))}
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
