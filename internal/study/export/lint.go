package export

import (
	"fmt"
	"slices"

	"github.com/simrun/simrun/internal/scenario/ompirules"
)

// Lint returns a remark on each row of an Open MPI rules file under which a legal call goes wrong.
func Lint(f *ompirules.File, assumed ...Assumption) (remarks []ompirules.Remark) {
	t := openMPI4()
	t.assumed = assumed
	for _, s := range f.Sections {
		var bySize *hazard
		if op, ok := s.Collective.Op(); ok {
			bySize = t.sizeHazards[op]
		}
		for _, b := range s.Blocks {
			for _, r := range b.Rows {
				if h := ompiHazard(s.Collective.String(), r.Algorithm, r.Segment); t.fears(h) {
					remarks = append(remarks, ompirules.Remark{Line: r.Line, Text: h.String()})
				}
			}
			second := slices.IndexFunc(b.Rows, func(r ompirules.Row) bool { return r.Algorithm != b.Rows[0].Algorithm })
			if second > 0 && t.fears(bySize) {
				remarks = append(remarks, ompirules.Remark{Line: b.Rows[second].Line, Text: fmt.Sprintf("this is a second algorithm for %s: %s", s.Collective, bySize)})
			}
		}
	}
	return append(remarks, f.Leftover()...)
}
