package confirm

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/simrun/simrun/internal/words/table"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/runtime/param"
)

// Write writes each call's times, and the gain over all of them.
func (r *Result) Write(w io.Writer) error {
	micros := func(t result.Time) string { return fmt.Sprintf("%.3f", t.Micros()) }
	rows := [][]table.Cell{table.Row(table.Left, "op", "nodes", "ranks", "bytes", "without_us", "with_us", "gain", "predicted_us", "")}
	for _, c := range r.Calls {
		predicted, remark := micros(c.Predicted), ""
		if c.Tuned {
			remark = "tuned"
		}
		if c.Dropped {
			predicted, remark = "-", "rule dropped"
		}
		if c.Own {
			remark = "the library's own choice"
		}
		rows = append(rows, table.Row(table.Left, c.Op.String(), strconv.Itoa(c.Nodes), strconv.Itoa(c.Ranks), param.FormatSize(c.Bytes),
			micros(c.Without), micros(c.With), fmt.Sprintf("%.2fx", c.Gain()), predicted, remark))
	}
	var text table.Writer
	fmt.Fprintf(&text, "\n%s under simrun mpirun, without and with the export:\n\n", r.Library)
	text.Table("", rows...)
	if len(r.Calls) > 0 {
		least := slices.MinFunc(r.Calls, func(a, b Call) int { return cmp.Compare(a.Gain(), b.Gain()) })
		fmt.Fprintf(&text, "\nThe gain is %.2fx in the geometric mean, and at least %.2fx. Rules kept: %d.\n", meanGain(r.Calls), least.Gain(), len(r.Rules))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
