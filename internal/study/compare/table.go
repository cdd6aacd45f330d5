package compare

import (
	"cmp"
	"fmt"
	"io"

	"github.com/simrun/simrun/internal/words/table"
)

// WriteTable writes each row, and then the summary.
func (r *Result) WriteTable(w io.Writer) error {
	rows := [][]table.Cell{table.Row(table.Right, "op", "algorithm", "nodes", "ranks", "map_by", "bytes", "statistic", "usec", "predicted_us", "error")}
	for i := range r.Rows {
		row := &r.Rows[i]
		predicted, deviation := "-", "not run"
		if row.Ran() {
			predicted = fmt.Sprintf("%.2f", row.Predicted.Micros)
			deviation = fmt.Sprintf("%+.1f%%", 100*row.Deviation())
		}
		rows = append(rows, table.Row(table.Right, string(row.Op), cmp.Or(row.Variant(), "-"), fmt.Sprint(row.Nodes), fmt.Sprint(row.Ranks),
			string(row.MapBy), fmt.Sprint(row.Bytes), string(row.Statistic), fmt.Sprintf("%.2f", row.Micros), predicted, deviation))
	}
	var out table.Writer
	out.Table("  ", rows...)
	if _, err := fmt.Fprintln(w, out.String()); err != nil {
		return err
	}
	return r.WriteSummary(w)
}

// WriteSummary writes the errors by op and algorithm, and the regret.
func (r *Result) WriteSummary(w io.Writer) error {
	rows := [][]table.Cell{table.Row(table.Right, "op", "algorithm", "rows", "median error", "90th percentile", "worst", "bias", "mean regret")}
	percent := func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
	line := func(op, algorithm string, s Summary) {
		regret := "-"
		if s.Choices > 0 {
			regret = fmt.Sprintf("%.3f", s.Regret)
		}
		rows = append(rows, table.Row(table.Right, op, cmp.Or(algorithm, "-"), fmt.Sprint(s.Rows),
			percent(s.Median), percent(s.P90), percent(s.Worst), fmt.Sprintf("%+.1f%%", 100*s.Bias), regret))
	}
	for _, op := range r.Ops {
		variants := 0
		for _, s := range r.Algorithms {
			if s.Op == op.Op {
				line(s.Op, s.Algorithm, s)
				variants++
			}
		}
		if variants > 1 || op.Choices > 0 {
			line(op.Op, "all", op)
		}
	}
	line("all", "all", r.Overall)
	var out table.Writer
	out.Table("  ", rows...)
	if refused := len(r.Rows) - r.Overall.Rows; refused > 0 {
		fmt.Fprintf(&out, "\n%d of %d rows could not be run.\n", refused, len(r.Rows))
	}
	if r.Overall.Choices > 0 {
		fmt.Fprintf(&out, "\nRegret is the measured time of the model's pick over the measured best, in %d cases with several algorithms.\n", r.Overall.Choices)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
