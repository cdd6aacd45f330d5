package compare

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// WriteTable writes each row, and then the summary.
func (r *Result) WriteTable(w io.Writer) error {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "op\talgorithm\tnodes\tranks\tmap_by\tbytes\tstatistic\tusec\tpredicted_us\terror\t")
	for i := range r.Rows {
		row := &r.Rows[i]
		predicted := "-\tnot run"
		if row.Ran() {
			predicted = fmt.Sprintf("%.2f\t%+.1f%%", row.Predicted.Micros, 100*row.Deviation())
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%d\t%s\t%.2f\t%s\t\n",
			row.Op, cmp.Or(row.Variant(), "-"), row.Nodes, row.Ranks, row.MapBy, row.Bytes, row.Statistic, row.Micros, predicted)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if _, err := fmt.Fprintln(w, text.String()); err != nil {
		return err
	}
	return r.WriteSummary(w)
}

// WriteSummary writes the errors by op and algorithm, and the regret.
func (r *Result) WriteSummary(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	line := func(op, algorithm string, s Summary) {
		regret := "-"
		if s.Choices > 0 {
			regret = fmt.Sprintf("%.3f", s.Regret)
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%.1f%%\t%.1f%%\t%.1f%%\t%+.1f%%\t%s\t\n",
			op, cmp.Or(algorithm, "-"), s.Rows, 100*s.Median, 100*s.P90, 100*s.Worst, 100*s.Bias, regret)
	}
	fmt.Fprintln(table, "op\talgorithm\trows\tmedian error\t90th percentile\tworst\tbias\tmean regret\t")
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
	if refused := len(r.Rows) - r.Overall.Rows; refused > 0 {
		fmt.Fprintf(table, "\n%d of %d rows could not be run.\n", refused, len(r.Rows))
	}
	if r.Overall.Choices > 0 {
		fmt.Fprintf(table, "\nRegret is the measured time of the model's pick over the measured best, in %d cases with several algorithms.\n", r.Overall.Choices)
	}
	return table.Flush()
}
