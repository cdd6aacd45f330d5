package explain

import (
	"io"
	"slices"

	"github.com/simrun/simrun/internal/scenario/result"
	"github.com/simrun/simrun/internal/words/table"
)

// Study is the explanation of each point of a scenario, or of one beside another.
type Study struct {
	Points []*Explanation
	// Versus, if set, is the only point once more, with the settings in Change.
	Versus *Explanation
	Change string
	// Objective picks the point of a sweep that is shown in full.
	Objective result.Objective
}

// Merge joins the runs of some points. Rows that are not explained become warnings.
func Merge(points []*Explanation) *result.Run {
	runs := make([]*result.Run, len(points))
	for i, point := range points {
		runs[i] = new(*point.Run)
		runs[i].Warnings = slices.Concat(point.Run.Warnings, point.Gaps())
	}
	return result.Merge(runs)
}

// WriteTable writes the study for people to read. With color it uses a terminal's escape sequences.
func (s *Study) WriteTable(w io.Writer, color bool) error {
	out := &printer{table.Writer{Color: color}}
	if s.Versus != nil {
		out.sideBySide(s.Points[0].Rows, s.Versus.Rows, s.Change)
	} else {
		for _, sameWork := range s.sameWork() {
			out.sweep(sameWork, s.Objective)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// sameWork deals the rows by their work, so that a row which no sweep varies stands alone.
func (s *Study) sameWork() (groups [][]*Row) {
	places := map[result.Work]int{}
	for _, point := range s.Points {
		for i := range point.Rows {
			row := &point.Rows[i]
			at, known := places[row.Work()]
			if !known || len(s.Points) == 1 {
				at = len(groups)
				places[row.Work()] = len(groups)
				groups = append(groups, nil)
			}
			groups[at] = append(groups[at], row)
		}
	}
	return groups
}
