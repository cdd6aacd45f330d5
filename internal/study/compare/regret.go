package compare

import (
	"fmt"
	"math"

	"github.com/simrun/simrun/internal/scenario"
	"github.com/simrun/simrun/internal/scenario/result"
)

// Choice is the model's pick among the algorithms that were measured in one case.
type Choice struct {
	Op     scenario.Op    `json:"op"`
	Nodes  int            `json:"nodes"`
	Ranks  int            `json:"ranks"`
	MapBy  scenario.MapBy `json:"map_by"`
	Bytes  int64          `json:"bytes"`
	Picked string         `json:"picked"`
	Best   string         `json:"best"`
	// Regret is the measured time of Picked over that of Best.
	Regret float64 `json:"regret"`
}

// choices finds the cases with several candidates. A candidate that was measured more
// than once counts with its median, and of two that the model ties, the slower is picked.
func choices(ran []*Row) []Choice {
	var list []Choice
	for _, rows := range result.GroupBy(ran, func(r *Row) string { return fmt.Sprint(r.Op, r.Layout, r.Bytes, r.Statistic) }) {
		first := rows[0]
		candidates := result.GroupBy(rows, candidate)
		if first.PointToPoint() || len(candidates) < 2 {
			continue
		}
		c := Choice{Op: first.Op, Nodes: first.Nodes, Ranks: first.Ranks, MapBy: first.MapBy, Bytes: first.Bytes}
		best, predicted, picked, named := math.Inf(1), math.Inf(1), 0.0, 0
		for _, repeats := range candidates {
			if AlgorithmUnknown(&repeats[0].Row) {
				continue
			}
			named++
			var times []float64
			for _, row := range repeats {
				times = append(times, row.Micros)
			}
			measured, p := median(times), repeats[0].Predicted.Micros
			if measured < best {
				best = measured
				c.Best = candidate(repeats[0])
			}
			if p < predicted || p == predicted && measured > picked {
				predicted = p
				picked = measured
				c.Picked = candidate(repeats[0])
			}
		}
		c.Regret = picked / best
		if named > 1 {
			list = append(list, c)
		}
	}
	return list
}

// candidate names what a user could choose to run a row's case.
func candidate(r *Row) string {
	name := r.Variant()
	if r.Step != nil {
		name += fmt.Sprint(" step ", *r.Step)
	}
	for _, setting := range r.Swept {
		name += " " + setting.Key + "=" + setting.Value
	}
	return name
}
