package result

import (
	"cmp"
	"slices"

	"github.com/simrun/simrun/internal/words"
)

// Sweep holds the points of a sweep, to be compared with each other.
type Sweep struct {
	// Points are labelled, and all have the same keys.
	Points []*Run
	// Defaults are the rows of the same work with the swept settings left alone.
	Defaults  []Row
	Objective Objective
}

// Work is what a row measured. Only rows of the same work compete: a barrier on
// 8 nodes is not a better setting than one on 16.
type Work struct {
	Step         int
	Op           string
	Bytes        int64
	Nodes, Ranks int
}

// Work returns what the row measured.
func (r *Row) Work() Work { return Work{r.Step, r.Op, r.Bytes, r.Nodes, r.Ranks} }

// String describes the work, as in "bcast of 8 B on 64 ranks".
func (w Work) String() string {
	if w.Bytes == 0 {
		return w.Op + " on " + words.Count(w.Ranks, "rank")
	}
	return w.Op + " of " + Size(w.Bytes) + " on " + words.Count(w.Ranks, "rank")
}

// Verdict names the best of the rows that did the same work.
type Verdict struct {
	Best *Row
	// Ties are the other rows that cannot be told from the best: see [Objective.Ties].
	Ties []*Row
	// Default is nil if the defaults did not do this work.
	Default *Row
}

// GroupBy returns the items of each key, in order of first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}

// Verdicts judges all of a sweep's work, by its means over seeds.
func (s *Sweep) Verdicts() []Verdict {
	means := s.Means()
	return Judge(Merge(means.Points).Rows, means.Defaults, s.Objective)
}

// Judge returns a verdict for each work that at least two of rows did, in order
// of first appearance. The verdicts point into rows and defaults.
func Judge(rows, defaults []Row, objective Objective) []Verdict {
	all := make([]*Row, len(rows))
	for i := range rows {
		all[i] = &rows[i]
	}
	var verdicts []Verdict
	for _, rivals := range GroupBy(all, (*Row).Work) {
		if len(rivals) < 2 {
			continue
		}
		v := Verdict{Best: slices.MinFunc(rivals, func(a, b *Row) int {
			return cmp.Compare(objective.Of(a), objective.Of(b))
		})}
		for _, row := range rivals {
			if row != v.Best && objective.Ties(row, v.Best) {
				v.Ties = append(v.Ties, row)
			}
		}
		if i := slices.IndexFunc(defaults, func(r Row) bool { return r.Work() == v.Best.Work() }); i >= 0 {
			v.Default = &defaults[i]
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// Panels deals the rows by step, and by the place of their size within the step.
func (s *Sweep) Panels() [][]Row {
	type place struct{ step, size int }
	var order []place
	rows := map[place][]Row{}
	for _, point := range s.Points {
		at := place{step: -1}
		for _, row := range point.Rows {
			if row.Step == at.step {
				at.size++
			} else {
				at = place{step: row.Step}
			}
			if rows[at] == nil {
				order = append(order, at)
			}
			rows[at] = append(rows[at], row)
		}
	}
	slices.SortFunc(order, func(a, b place) int { return cmp.Or(a.step-b.step, a.size-b.size) })
	panels := make([][]Row, len(order))
	for i, at := range order {
		panels[i] = rows[at]
	}
	return panels
}

// Axis returns the values that the i-th key took, failed points included.
func (s *Sweep) Axis(i int) []string {
	var values []string
	seen := map[string]bool{}
	for _, point := range s.Points {
		if value := point.Swept[i].Value; !seen[value] {
			seen[value] = true
			values = append(values, value)
		}
	}
	return values
}
