package compare

import (
	"fmt"
	"math"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words"
	"github.com/simrun/simrun/runtime/coll"
)

// warn tells of the rows that may have been replayed otherwise than they were measured.
func (r *Result) warn(ran []*Row) {
	cause := func(row *Row) string {
		switch {
		case AlgorithmUnknown(&row.Row):
			standIn := "simrun's own choice"
			if row.Predicted.requested == coll.OpenMPI {
				standIn = "the choice of " + coll.OpenMPI
			}
			return fmt.Sprintf("the algorithm of %s is not stated, so %s stands in for the library's; name it with --layout", row.Op, standIn)
		case row.PointToPoint() && row.JobRanks > 0 && row.Order == nil:
			return fmt.Sprintf("this is taken as the first %d ranks of a job of %d, on %s; "+
				"if they were placed otherwise, state the job's layout, as in --layout %s:map_by=node", row.Ranks, row.JobRanks, words.Count(row.Nodes, "node"), row.File)
		case row.Algorithm != "" && row.Algorithm != coll.OpenMPI && !row.PointToPoint() && row.Algorithm != row.Predicted.Algorithm:
			return fmt.Sprintf("%s %s falls back to %s", row.Op, row.Algorithm, row.Predicted.Algorithm)
		}
		return ""
	}
	for _, rows := range result.GroupBy(ran, func(row *Row) string { return row.File + "\n" + cause(row) }) {
		if text := cause(rows[0]); text != "" {
			r.Warnings = append(r.Warnings, place(rows)+": "+text)
		}
	}
}

// Refusals tells of the rows that could not be run, with a line for each cause in each file.
func (r *Result) Refusals() []string {
	var refused []*Row
	for i := range r.Rows {
		if !r.Rows[i].Ran() {
			refused = append(refused, &r.Rows[i])
		}
	}
	var lines []string
	for _, rows := range result.GroupBy(refused, func(row *Row) string { return row.File + "\n" + row.Predicted.Refusal }) {
		lines = append(lines, place(rows)+": not run: "+rows[0].Predicted.Refusal)
	}
	return lines
}

// Outliers names, for each file, the rows whose prediction is off by more than a factor.
func (r *Result) Outliers(factor float64) []string {
	var far []*Row
	for i := range r.Rows {
		if row := &r.Rows[i]; row.Ran() && math.Abs(math.Log1p(row.Deviation())) > math.Log(factor) {
			far = append(far, row)
		}
	}
	var places []string
	for _, rows := range result.GroupBy(far, func(row *Row) string { return row.File }) {
		places = append(places, place(rows))
	}
	return places
}

// place names rows of one file, as in "a.csv:2-9,14".
func place(rows []*Row) string {
	text := rows[0].File + ":"
	for i, row := range rows {
		switch follows := i > 0 && row.Line == rows[i-1].Line+1; {
		case i == 0:
			text += fmt.Sprint(row.Line)
		case !follows:
			text += fmt.Sprint(",", row.Line)
		case i == len(rows)-1 || rows[i+1].Line != row.Line+1:
			text += fmt.Sprint("-", row.Line)
		}
		if len(text) > len(row.File)+200 && i < len(rows)-1 {
			return fmt.Sprintf("%s and more, %d rows in all", text, len(rows))
		}
	}
	return text
}
