package calibrate

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/simrun/simrun/internal/study/compare"
)

// observation is a row that the fit uses.
type observation struct {
	row      int
	measured float64 // the logarithm of its time
	weight   float64
	// replay is what the fit runs for it: the row, or its miniature. Offset is the logarithm of
	// the row's predicted time over the replay's, as last seen.
	replay       int
	offset, work float64
	exposures    []exposure
}

const (
	// workPerPass bounds the messages simulated for one set of values.
	workPerPass = 150_000
	// workPerRow is the most for which a row is run as it is at each of them.
	workPerRow = 10_000
	// fewestRows are kept however much work they are.
	fewestRows = 40
	// mostEvidence is how many independent rows any data is worth. The model's errors
	// repeat from row to row, so more rows do not make a figure more certain.
	mostEvidence = 150
	// unknownAlgorithm is the weight of a row that may have been run in quite another way.
	unknownAlgorithm = 0.1
)

// sample weighs the rows that ran and, if they are too much work, draws from them,
// cheap ones more often. A kind of benchmark counts as the root of its number of rows,
// so that none drowns the others. The draw does not depend on the order of the rows.
func sample(bench *compare.Bench, rows []compare.Row) []observation {
	kind := func(r *compare.Row) string { return fmt.Sprint(r.Op, r.Algorithm, r.Bidirectional) }
	var all []observation
	counts, names := map[string]float64{}, make([]string, len(rows))
	for i := range rows {
		if r := &rows[i]; r.Ran() {
			o := observation{row: i, measured: math.Log(r.Micros)}
			o.replay, o.work = bench.Miniature(i, r.Predicted, workPerRow)
			all = append(all, o)
			names[i] = fmt.Sprint(kind(r), r.Radix, r.Segment, r.Layout, r.Swept, r.Bytes, r.Statistic, r.Micros)
			counts[kind(r)]++
		}
	}
	slices.SortStableFunc(all, func(a, b observation) int { return cmp.Compare(names[a.row], names[b.row]) })
	var total, evidence float64
	for i := range all {
		r, trust := &rows[all[i].row], 1.0
		if compare.AlgorithmUnknown(&r.Row) {
			trust = unknownAlgorithm
		}
		all[i].weight = trust / math.Sqrt(counts[kind(r)])
		total, evidence = total+all[i].weight, evidence+trust
	}

	chance := func(o observation, scale float64) float64 {
		return min(scale*o.weight/math.Sqrt(o.work), 1)
	}
	scale := 1e9
	for ; ; scale *= 0.9 {
		var work, kept float64
		for _, o := range all {
			work += chance(o, scale) * o.work
			kept += chance(o, scale)
		}
		if work <= workPerPass || kept <= fewestRows {
			break
		}
	}
	var drawn []observation
	random := rand.New(rand.NewPCG(1, 1))
	for _, o := range all {
		if p := chance(o, scale); random.Float64() < p {
			o.weight *= min(evidence, mostEvidence) / total / p
			drawn = append(drawn, o)
		}
	}
	return drawn
}
