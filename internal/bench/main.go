// Bench measures simrun beside SimGrid, LogGOPSim and Open MPI. Each row takes
// turns with its peer, and is reported as medians and their ratio.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// bench holds the settings of one run.
type bench struct {
	simrun, earlier, logGOPSim string
	// cache outlives the run, and scratch does not.
	cache, scratch string
	repeats        int
	tiny           bool
	scenarios      int // written so far
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var b bench
	cache, _ := os.UserCacheDir() // Without one, the cache is in the working folder.
	flag.StringVar(&b.simrun, "simrun", "bin/simrun", "the `program` to measure")
	flag.StringVar(&b.earlier, "earlier", "", "the `program` of another version, to compare with")
	flag.StringVar(&b.logGOPSim, "loggopsim", "", "the `folder` that holds LogGOPSim, txt2bin and schedgen")
	flag.StringVar(&b.cache, "cache", filepath.Join(cache, "simrun-bench"), "the `folder` that keeps LogGOPSim's schedules")
	flag.IntVar(&b.repeats, "repeats", 3, "runs of each side of each row")
	flag.BoolVar(&b.tiny, "tiny", false, "shrink the work, only to see that every row runs")
	names := flag.String("rows", "all", "a comma-separated `list` of "+strings.Join(rowNames(b.rows()), ", "))
	flag.Parse()
	if b.repeats < 1 || flag.NArg() > 0 {
		return errors.New("-repeats must be at least 1, and there are no arguments; see -help")
	}
	rows, err := selectRows(b.rows(), *names)
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "simrun-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.scratch)) }()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var comparisons []comparison
	for _, r := range rows {
		if c := b.compare(ctx, r); ctx.Err() == nil {
			comparisons = append(comparisons, c)
			err = errors.Join(err, c.err)
		}
	}
	return errors.Join(err, b.report(os.Stdout, comparisons), context.Cause(ctx))
}

func rowNames(rows []row) []string {
	names := make([]string, len(rows))
	for i, r := range rows {
		names[i] = r.name
	}
	return names
}

func selectRows(all []row, list string) ([]row, error) {
	if list == "all" {
		return all, nil
	}
	var chosen []row
	for name := range strings.SplitSeq(list, ",") {
		i := slices.Index(rowNames(all), strings.TrimSpace(name))
		if i < 0 {
			return nil, fmt.Errorf("no row %q: use %s", name, strings.Join(rowNames(all), ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
