package tune

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/calibrate"
	"github.com/simrun/simrun/internal/words/table"
	"github.com/simrun/simrun/runtime/param"
)

// Annotated returns the run with columns that say what was found for each row.
func (r *Result) Annotated() *result.Run {
	run := *r.Run
	run.Rows = slices.Clone(run.Rows)
	for i := range run.Rows {
		row := &run.Rows[i]
		if n := slices.IndexFunc(r.Cases, func(c Case) bool { return c.Work == row.Work() }); n >= 0 {
			row.Swept = r.Cases[n].columns()
		}
	}
	return &run
}

func (c *Case) columns() result.Settings {
	ratio := func(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }
	columns := result.Settings{
		{Key: "setting", Value: c.Best.Method.String()}, {Key: "best_us", Value: c.Best.Time.String()},
		{Key: "margin_us", Value: c.Best.Margin.String()}, {Key: "default_us", Value: c.Default.Time.String()},
		{Key: "gain", Value: ratio(c.Best.Gain(&c.Default))},
	}
	if c.Baseline != nil {
		columns = append(columns, result.Setting{Key: "baseline_us", Value: c.Baseline.Time.String()},
			result.Setting{Key: "baseline_gain", Value: ratio(c.Best.Gain(c.Baseline))})
	}
	columns = append(columns, result.Setting{Key: "ties", Value: strconv.Itoa(len(c.Ties))}, result.Setting{Key: "runs", Value: strconv.Itoa(c.Runs)})
	if len(c.Best.Samples) > 1 {
		columns = append(columns, result.Setting{Key: "ties_default", Value: strconv.FormatBool(c.Best.Ties(&c.Default))})
	}
	columns = append(columns, result.Setting{Key: "fastest_setting", Value: c.Fastest.Method.String()}, result.Setting{Key: "fastest_us", Value: c.Fastest.Time.String()})
	if len(c.Risks) > 0 {
		worst := &c.Risks[0]
		columns = append(columns, result.Setting{Key: "can_lose", Value: ratio(worst.Loss)}, result.Setting{Key: "loses_if", Value: worst.cause()})
	}
	return columns
}

// Runs counts the runs of all cases.
func (r *Result) Runs() (runs int) {
	for i := range r.Cases {
		runs += r.Cases[i].Runs
	}
	return runs
}

// WriteSummary writes each case's setting, gains and ties for people to read.
func (r *Result) WriteSummary(w io.Writer) error {
	rows := [][]table.Cell{nil, table.Row(table.Left, "op", "nodes", "ranks", "bytes", r.Objective.String()+"_us", "vs defaults", "vs flat", "runs", "setting")}
	repeats := 1
	for i := range r.Cases {
		c := &r.Cases[i]
		flat := "-"
		if c.Baseline != nil {
			flat = c.Best.gainText(c.Baseline) + " " + c.Baseline.Method.String()
		}
		rows = append(rows, table.Row(table.Left, c.Op, strconv.Itoa(c.Nodes), strconv.Itoa(c.Ranks), param.FormatSize(c.Bytes),
			c.Best.interval(), c.Best.gainText(&c.Default), flat, strconv.Itoa(c.Runs), c.Best.Method.String()))
		repeats = max(repeats, len(c.Best.Samples))
		if len(c.Best.Samples) > 1 {
			for _, tie := range c.Ties {
				rows = append(rows, table.Row(table.Left, "", "", "", "", tie.interval(), "", "", "tie", tie.Method.String()))
			}
		}
	}
	var text table.Writer
	text.Table("", rows...)
	fmt.Fprintf(&text, "\nRuns: %d. Rules: %d. A radix of 4/8 is 4 on the way up and 8 on the way down.\n", r.Runs(), len(r.Rules))
	if r.Tolerance > 0 && !r.Varied {
		fmt.Fprintf(&text, "Each setting is the simplest within %s of the fastest; --tolerance 0 gives the fastest.\n", param.FormatFraction(r.Tolerance))
	}
	if repeats > 1 {
		fmt.Fprintf(&text, "These times are means of %d paired runs, with 95%% confidence intervals; the rows above are one run.\n", repeats)
	}
	if r.OwnDefaults {
		fmt.Fprintln(&text, "The defaults are what Open MPI's component tuned picks with no rules, unless a step sets its algorithm, radix or segment.")
	} else if r.Target != "" {
		fmt.Fprintf(&text, "The defaults are simrun's, which may be hierarchical, and not those of %s.\n", r.Target)
	}
	r.writeRisks(&text)
	_, err := io.WriteString(w, text.String())
	return err
}

// cause returns the figure and its value, or "" if the loss is too small to print.
func (r *Risk) cause() string {
	if r.Loss < 0.0005 {
		return ""
	}
	return r.Key + "=" + r.Value
}

// writeRisks writes the most that each choice can lose, and what would settle it.
func (r *Result) writeRisks(text *table.Writer) {
	rows := [][]table.Cell{nil, table.Row(table.Left, "op", "nodes", "ranks", "bytes", "can lose", "if", "to")}
	var open []string
	for i := range r.Cases {
		c := &r.Cases[i]
		if len(c.Risks) == 0 {
			continue
		}
		worst, rival := &c.Risks[0], ""
		if worst.cause() != "" {
			rival = worst.Best.String()
		}
		rows = append(rows, table.Row(table.Left, c.Op, strconv.Itoa(c.Nodes), strconv.Itoa(c.Ranks), param.FormatSize(c.Bytes),
			fmt.Sprintf("%.1f%%", 100*worst.Loss), cmp.Or(worst.cause(), "-"), cmp.Or(rival, "-")))
		if worst.Loss > max(r.Tolerance, DefaultTolerance) && !slices.Contains(open, worst.Key) {
			open = append(open, worst.Key)
		}
	}
	if len(rows) == 2 {
		return
	}
	text.Table("", rows...)
	if r.Varied {
		fmt.Fprintln(text, "\nEach setting is the simplest of those that can lose least, with one figure varied at a time.")
	} else {
		fmt.Fprintln(text, "\nEach calibrated figure was moved by its uncertainty, one at a time; --vary chooses for a figure's whole range.")
	}
	for _, key := range open {
		if benchmark := calibrate.Benchmark(key); benchmark != "" {
			fmt.Fprintf(text, "To settle %s, measure %s.\n", key, benchmark)
		}
	}
}

func (t *Trial) gainText(over *Trial) string {
	if t.Ties(over) {
		return fmt.Sprintf("%.2fx (tie)", t.Gain(over))
	}
	return fmt.Sprintf("%.2fx", t.Gain(over))
}

func (t *Trial) interval() string {
	if len(t.Samples) > 1 {
		return fmt.Sprintf("%.3f ± %.3f", t.Time.Micros(), t.Margin.Micros())
	}
	return fmt.Sprintf("%.3f", t.Time.Micros())
}
