package compare

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/measurement"
	"github.com/simrun/simrun/internal/study/sweep"
)

// Result sets predictions beside measurements.
type Result struct {
	// Rows has every row of every file, in order, whether it could be run or not.
	Rows []Row
	// Columns names the Cells of the rows of each file that has some.
	Columns map[string][]string
	// Overall, Ops and Algorithms sum up the rows that ran. An entry of Ops has no Algorithm.
	Overall         Summary
	Ops, Algorithms []Summary
	// Choices has an entry for each case that was measured with several algorithms.
	Choices  []Choice
	Warnings []string
}

// Row is a measurement and its prediction.
type Row struct {
	measurement.Row

	Predicted Prediction
}

// Ran reports whether the row has a prediction.
func (r *Row) Ran() bool { return r.Predicted.Refusal == "" }

// Deviation returns by what share of the measured time the prediction is longer.
func (r *Row) Deviation() float64 { return r.Predicted.Micros/r.Micros - 1 }

// Variant names the algorithm with its radix and segment, or the kind of a bandwidth test.
func (r *Row) Variant() string {
	name := r.Algorithm
	switch {
	case r.Bidirectional:
		name = "bidirectional"
	case r.PointToPoint() && r.Ranks > 2 && r.Step == nil:
		name = fmt.Sprint(r.Ranks/2, " pairs")
	}
	if len(r.Radix) > 0 {
		name += " " + measurement.FormatRadix(r.Radix)
	}
	if r.Segment > 0 {
		name += fmt.Sprint(" /", r.Segment)
	}
	return name
}

// AlgorithmUnknown reports whether the row is a collective by a library's own choice of algorithm.
func AlgorithmUnknown(row *measurement.Row) bool {
	_, collective := row.Op.Collective()
	return collective && (row.Algorithm == "" || row.Algorithm == scenario.Auto)
}

// Summary is the errors of some rows, as shares of the measured times.
type Summary struct {
	Op        string `json:"op,omitempty"`
	Algorithm string `json:"algorithm,omitempty"`
	Rows      int    `json:"rows"`
	// Median, P90 and Worst are of the errors' sizes. Bias is their median with the sign.
	Median float64 `json:"median_error"`
	P90    float64 `json:"p90_error"`
	Worst  float64 `json:"worst_error"`
	Bias   float64 `json:"bias"`
	// Regret is the mean over so many Choices.
	Choices int     `json:"choices,omitempty"`
	Regret  float64 `json:"mean_regret,omitempty"`
}

// Compare replays every row.
func (b *Bench) Compare(ctx context.Context, runner *sweep.Runner, edit func(*scenario.Scenario)) (*Result, error) {
	all := make([]int, len(b.Rows))
	for i := range all {
		all[i] = i
	}
	predictions, err := b.Predict(ctx, runner, Query{all, edit})
	if err != nil {
		return nil, err
	}
	r := &Result{Columns: map[string][]string{}}
	var ran []*Row
	for i, p := range predictions[0] {
		r.Rows = append(r.Rows, Row{b.Rows[i], p})
	}
	for i := range r.Rows {
		if r.Rows[i].Ran() {
			ran = append(ran, &r.Rows[i])
		}
	}
	for _, file := range b.files {
		r.Columns[file.Name] = file.Columns
		r.Warnings = append(r.Warnings, file.Warnings...)
	}
	r.warn(ran)
	r.Choices = choices(ran)
	r.Overall = summarise(ran, r.Choices)
	for _, ofOp := range result.GroupBy(ran, func(row *Row) string { return string(row.Op) }) {
		op := ofOp[0].Op
		s := summarise(ofOp, slices.DeleteFunc(slices.Clone(r.Choices), func(c Choice) bool { return c.Op != op }))
		s.Op = string(op)
		r.Ops = append(r.Ops, s)
		for _, rows := range result.GroupBy(ofOp, (*Row).Variant) {
			s := summarise(rows, nil)
			s.Algorithm = rows[0].Variant()
			s.Op = string(op)
			r.Algorithms = append(r.Algorithms, s)
		}
	}
	return r, nil
}

func summarise(rows []*Row, choices []Choice) Summary {
	s := Summary{Rows: len(rows), Choices: len(choices)}
	if len(rows) == 0 {
		return s
	}
	var signed, sizes []float64
	for _, row := range rows {
		signed = append(signed, row.Deviation())
		sizes = append(sizes, math.Abs(row.Deviation()))
	}
	slices.Sort(sizes)
	s.Median, s.Bias = median(sizes), median(signed)
	s.P90 = stat.Quantile(0.9, stat.Empirical, sizes, nil)
	s.Worst = sizes[len(sizes)-1]
	for _, c := range choices {
		s.Regret += c.Regret / float64(len(choices))
	}
	return s
}

func median(values []float64) float64 {
	slices.SortFunc(values, cmp.Compare)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
