package calibrate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/study/compare"
)

// ErrUnexplained says that no figures bring the model near the measurements.
var ErrUnexplained = errors.New("the fit does not explain the measurements, so it gives no figures")

// A fit fails if half of its evidence is off by more than the first factor, or a quarter by more than
// the second. The fits of docs/accuracy.md stay far within both.
const worstMedian, worstQuartile = 1.3, 2.0

// verdict returns [ErrUnexplained], with the likely causes, if the fit has failed.
func (f *fit) verdict(r *Result) error {
	median := math.Exp(f.quantile(0.5, math.Abs))
	quartile := math.Exp(f.quantile(0.75, math.Abs))
	if median <= worstMedian && quartile <= worstQuartile {
		return nil
	}
	causes := r.implausible()
	if slow, fast := worstInversion(r.Before.Rows); slow != nil {
		causes = []string{fmt.Sprintf("%s:%d took %.4g us for %d B, but line %d only %.4g us for %d B, so the run was probably disturbed; measure again on a quiet machine.",
			slow.File, slow.Line, slow.Micros, slow.Bytes, fast.Line, fast.Micros, fast.Bytes)}
	}
	if causes == nil {
		causes = []string{"Check the scenario's preset and link rate, and each file's layout, algorithm and units."}
	}
	return fmt.Errorf("%w: half of the rows are still off by a factor of %.2f or more, and a quarter by %.1f.\n%s",
		ErrUnexplained, median, quartile, strings.Join(causes, "\n"))
}

// worstInversion returns two rows of one series of which the smaller took far longer, if there are any.
// A change of protocol can make a larger message faster, but not by so much.
func worstInversion(rows []compare.Row) (slow, fast *compare.Row) {
	worst := 5.0
	for _, series := range result.GroupBy(rows, func(r compare.Row) string { return fmt.Sprint(r.File, r.Op, r.Variant(), r.Layout, r.Swept) }) {
		slices.SortStableFunc(series, func(a, b compare.Row) int { return cmp.Compare(a.Bytes, b.Bytes) })
		slowest := &series[0]
		for i := range series {
			row := &series[i]
			if ratio := slowest.Micros / row.Micros; row.Ran() && slowest.Ran() && ratio > worst {
				worst, slow, fast = ratio, slowest, row
			}
			if row.Ran() && (row.Micros > slowest.Micros || !slowest.Ran()) {
				slowest = row
			}
		}
	}
	return slow, fast
}
