package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"gonum.org/v1/gonum/stat"
)

// A contender is one command that does a row's work.
type contender struct {
	name      string
	argv, env []string
	dir       string
	// micros, if set, reads the time per call from the output. Otherwise the whole process is timed.
	micros func(output []byte) (float64, error)
	// parts, if set, reads from the output what the process's time is divided by.
	parts func(output []byte) (float64, error)

	seconds, peakMiB []float64
}

func (c *contender) command(ctx context.Context) (output []byte, state *os.ProcessState, err error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, c.argv[0], c.argv[1:]...)
	cmd.Env = append(os.Environ(), c.env...)
	cmd.Dir = c.dir
	cmd.Stderr = &complaint
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // Launchers then end their ranks.
	cmd.WaitDelay = 5 * time.Second
	if output, err = cmd.Output(); err != nil {
		err = fmt.Errorf("%s: %w\n%s", c.argv[0], err, complaint.Bytes())
	}
	return output, cmd.ProcessState, err
}

func execute(ctx context.Context, argv ...string) error {
	_, _, err := (&contender{argv: argv}).command(ctx)
	return err
}

// sample runs the command once.
func (c *contender) sample(ctx context.Context) error {
	start := time.Now()
	output, state, err := c.command(ctx)
	elapsed := time.Since(start)
	if err != nil {
		return err
	}
	if c.micros != nil {
		micros, err := c.micros(output)
		c.seconds = append(c.seconds, micros/1e6)
		return err
	}
	parts := 1.0
	if c.parts != nil {
		if parts, err = c.parts(output); err != nil {
			return err
		}
	}
	c.seconds = append(c.seconds, elapsed.Seconds()/parts)
	c.peakMiB = append(c.peakMiB, float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	return nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return stat.Mean(sorted[(len(sorted)-1)/2:len(sorted)/2+1], nil)
}

// A comparison is a measured row. A side that did not run is nil.
type comparison struct {
	row
	simrun, peer *contender
	// missing says why there is no peer, and err why the row failed.
	missing, err error
}

// compare runs the two sides in turn, so that a change in the machine's load hits both.
func (b *bench) compare(ctx context.Context, r row) comparison {
	c := comparison{row: r}
	ours, err := r.ours(ctx)
	theirs, peerErr := r.theirs(ctx)
	if errors.Is(peerErr, errMissing) {
		c.missing, peerErr = peerErr, nil
	}
	err = errors.Join(err, peerErr)
	for range b.repeats {
		for _, ways := range [][]contender{ours, theirs} {
			for i := 0; i < len(ways) && err == nil; i++ {
				if err = ways[i].sample(ctx); err == nil {
					fmt.Fprintf(os.Stderr, "%s: %s: %s\n", r.name, ways[i].name, duration(ways[i].seconds[len(ways[i].seconds)-1]))
				}
			}
		}
	}
	if err != nil {
		c.err = fmt.Errorf("row %s: %w", r.name, err)
		return c
	}
	c.simrun, c.peer = fastest(ours), fastest(theirs)
	return c
}

func fastest(ways []contender) *contender {
	if len(ways) == 0 {
		return nil
	}
	best := slices.MinFunc(ways, func(a, b contender) int { return cmp.Compare(median(a.seconds), median(b.seconds)) })
	return &best
}
